import type { Link } from '../../broker/link';
import { republish } from '../../broker/parked';
import type { Parked } from '../../broker/parked-queue';
import { Publisher } from '../../broker/publisher';
import type { Content } from '../../broker/wake-up';
import { ConfigError } from '../../config/error';
import type { Database } from '../../database/database';
import { withParked } from '../reports/list-parked';

const CONFIRM_TIMEOUT_MS = 10_000;
const BATCH = 100;

export interface Selection {
  db: Database;
  /** Absent with `broker: off`. */
  link: Link | undefined;
  /** Text that the reason or the body holds. Without it, every message. */
  match?: string;
}

/** Sends parked messages to the close queue again. Each is removed only once the broker has confirmed its copy. */
export async function replayParked(selection: Selection): Promise<number> {
  if (!selection.link)
    throw new ConfigError('The settings say "broker: off", so there is no queue to replay into.');
  const publisher = new Publisher(selection.link);
  const { exchange } = selection.link.names;
  const publish = (content: Content): Promise<void> =>
    publisher.publish(() => ({ exchange, routingKey: '', ...content }), CONFIRM_TIMEOUT_MS);
  try {
    return await forEachSelected(selection, async (parked) => {
      await republish(parked.content, publish);
      await parked.remove();
    });
  } finally {
    await publisher.close(0);
  }
}

export function discardParked(selection: Selection): Promise<number> {
  return forEachSelected(selection, async (parked) => parked.remove());
}

function forEachSelected(
  { db, link, match = '' }: Selection,
  handle: (parked: Parked) => Promise<void>,
): Promise<number> {
  return withParked(db, link, async (stores) => {
    let count = 0;
    const batch: Parked[] = [];
    for (const { messages } of Object.values(stores)) {
      for await (const parked of messages) {
        if (!parked.reason.includes(match) && !parked.content.body.includes(match)) continue;
        count++;
        if (batch.push(parked) === BATCH) await Promise.all(batch.splice(0).map(handle));
      }
    }
    await Promise.all(batch.map(handle));
    return count;
  });
}
