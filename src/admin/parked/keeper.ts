import type { Link } from '../../broker/link';
import { PARKED_ID_HEADER } from '../../broker/names';
import { parkedMessage, republish, withHeader, type Parked } from '../../broker/parked';
import { PublishError } from '../../broker/publish-error';
import { Publisher, type Outgoing } from '../../broker/publisher';
import type { Database } from '../../database/database';
import { moveToTable } from './table';

const CONFIRM_TIMEOUT_MS = 10_000;

/** Where the reader of the parked queue puts what it has taken out. Each call resolves once the copy is safe. */
export interface Keeper {
  /** To the end of the queue or, if the queue does not take it, to the table. Resolves to which. */
  putBack(parked: Parked): Promise<'queue' | 'postgres'>;
  /** To the close queue. */
  replay: (parked: Parked) => Promise<void>;
  /** Rejects if the broker takes no messages. */
  requirePublishing(): Promise<void>;
}

/** It publishes on a connection of its own, because an alarm would block the reader's acknowledgements. */
export function withKeeper<T>(db: Database, link: Link, work: (keeper: Keeper) => Promise<T>): Promise<T> {
  return link.withAnother('parked writer', async (writing) => {
    const publisher = new Publisher(writing);
    const { names } = writing;
    let trial: Promise<void> | undefined;
    const requirePublishing = () => (trial ??= tryPublishing(writing, publisher));
    const publish = async (message: Outgoing): Promise<void> => {
      await requirePublishing();
      await publisher.publish(() => message, CONFIRM_TIMEOUT_MS);
    };
    const putBack = async (parked: Parked) => {
      try {
        await republish(parked.content, (content) =>
          publish(parkedMessage(names, withHeader(content, PARKED_ID_HEADER, parked.id), parked.reason)),
        );
        return 'queue' as const;
      } catch {
        await moveToTable(db, parked);
        return 'postgres' as const;
      }
    };
    const replay = (parked: Parked) =>
      republish(parked.content, (content) =>
        publish({ exchange: names.exchange, routingKey: '', ...content }),
      );
    try {
      return await work({ putBack, replay, requirePublishing });
    } finally {
      await publisher.close(0);
    }
  });
}

/**
 * A broker tells of its alarm only once something is published, and may deliver that much later. So the first
 * message is one that goes nowhere, and not a copy that would then be parked twice.
 */
async function tryPublishing(link: Link, publisher: Publisher): Promise<void> {
  const routingKey = `${link.names.parkedQueue}.nowhere`;
  const lost = new Promise<never>((_, reject) =>
    link.once('change', () => reject(new PublishError('refused', link.problem ?? 'the link was lost'))),
  );
  const message = { exchange: '', routingKey, body: Buffer.alloc(0), properties: {} };
  await Promise.race([publisher.publish(() => message, CONFIRM_TIMEOUT_MS), lost]).catch((error: unknown) => {
    if ((error as PublishError).code !== 'unroutable') throw error;
  });
}
