import type { Link } from '../../broker/link';
import type { Parked } from '../../broker/parked';
import { withParkedQueue } from '../../broker/parked-queue';
import { ConfigError } from '../../config/error';
import type { Database } from '../../database/database';
import { withKeeper } from '../parked/keeper';
import { openParkedTable, type ParkedRow, type ParkedTable } from '../parked/table';

const BATCH = 100;

/** With neither `match` nor `ids`, every message. With both, those that meet both. */
export interface Selection {
  db: Database;
  /** Absent with `broker: off`. */
  link: Link | undefined;
  /** Text that the reason or the body holds. */
  match?: string;
  /** As `listParked` gives them. One that is not parked is passed over. */
  ids?: string[];
}

type Handle = (parked: Parked) => Promise<void>;

const drop: Handle = () => Promise.resolve();

/** Sends parked messages to the close queue again. Each is removed only once the broker has confirmed its copy. */
export async function replayParked(selection: Selection): Promise<number> {
  const { link } = selection;
  if (!link) throw new ConfigError('The settings say "broker: off", so there is no queue to replay into.');
  return clearBoth(selection, link, 'replay');
}

export async function discardParked(selection: Selection): Promise<number> {
  const { db, link } = selection;
  return link
    ? clearBoth(selection, link, 'discard')
    : clearTable(selection, await openParkedTable(db), drop);
}

function clearBoth(selection: Selection, link: Link, action: 'replay' | 'discard'): Promise<number> {
  const { db } = selection;
  return withParkedQueue(link, (queue) =>
    withKeeper(db, link, async (keeper) => {
      const table = await openParkedTable(db);
      // A replay that cannot publish leaves the queue as it is.
      if (action === 'replay') await keeper.requirePublishing();
      const handle = action === 'replay' ? keeper.replay : drop;
      let count = 0;
      let failure: Error | undefined;
      await queue.take(queue.count, async (parked) => {
        try {
          if (!failure && isSelected(selection, parked)) {
            await handle(parked);
            count++;
            return;
          }
        } catch (error) {
          failure = error as Error;
        }
        await keeper.putBack(parked);
      });
      if (failure) throw failure;
      return count + (await clearTable(selection, table, handle));
    }),
  );
}

async function clearTable(selection: Selection, { rows }: ParkedTable, handle: Handle): Promise<number> {
  let count = 0;
  const batch: ParkedRow[] = [];
  const clear = (row: ParkedRow) => handle(row).then(() => row.remove());
  for await (const row of rows) {
    if (!isSelected(selection, row)) continue;
    count++;
    if (batch.push(row) === BATCH) await Promise.all(batch.splice(0).map(clear));
  }
  await Promise.all(batch.map(clear));
  return count;
}

function isSelected({ match = '', ids }: Selection, { id, reason, content }: Parked): boolean {
  return (ids?.includes(id) ?? true) && (reason.includes(match) || content.body.includes(match));
}
