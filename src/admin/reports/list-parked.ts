import { isUtf8 } from 'node:buffer';
import type { Link } from '../../broker/link';
import type { Parked } from '../../broker/parked';
import { withParkedQueue, type ParkedQueue } from '../../broker/parked-queue';
import type { Database } from '../../database/database';
import { withKeeper, type Keeper } from '../parked/keeper';
import { moveToTable, openParkedTable } from '../parked/table';
import type { ParkedList } from './parked-schema';

export const LISTED_BY_DEFAULT = 20;
/** A queue keeps its order only if all of it is taken out and put back, which takes too long for a longer one. */
const SHORT_QUEUE = 200;

type Listed = ParkedList['messages'][number];

/** The oldest messages of the queue and the table. All of them stay parked, under the same ids. */
export async function listParked(db: Database, link: Link | undefined, limit: number): Promise<ParkedList> {
  if (!link) return listTable(db, limit);
  return withParkedQueue(link, async (queue) => {
    const table = await listTable(db, limit);
    const total = queue.count + table.total;
    if (queue.count === 0) return table;
    const messages = await withKeeper(db, link, async (keeper) =>
      queue.count <= Math.max(limit, SHORT_QUEUE)
        ? [...(await listWhole(queue, keeper, limit)), ...table.messages]
        : [...table.messages, ...(await listHead(db, queue, keeper, limit - table.messages.length))],
    );
    return { total, messages: messages.slice(0, limit) };
  });
}

async function listTable(db: Database, limit: number): Promise<ParkedList> {
  const { count, rows } = await openParkedTable(db);
  const messages: Listed[] = [];
  for await (const parked of rows) if (messages.push(describe(parked, 'postgres')) === limit) break;
  return { total: count, messages };
}

async function listWhole(queue: ParkedQueue, keeper: Keeper, limit: number): Promise<Listed[]> {
  const messages: Listed[] = [];
  let taken = 0;
  await queue.take(queue.count, async (parked) => {
    const index = taken++;
    const store = await keeper.putBack(parked);
    if (index < limit) messages[index] = describe(parked, store);
  });
  return messages;
}

/** The head of a long queue moves to the table, where the next look finds it first. */
async function listHead(db: Database, queue: ParkedQueue, keeper: Keeper, count: number): Promise<Listed[]> {
  const messages: Listed[] = [];
  const move = async (parked: Parked): Promise<void> => {
    const moved = moveToTable(db, parked).then(() => 'postgres' as const);
    messages.push(describe(parked, await moved.catch(() => keeper.putBack(parked))));
  };
  // One after the other, so that the rows have the queue's order.
  let last = Promise.resolve();
  await queue.take(count, (parked) => (last = last.then(() => move(parked))));
  return messages;
}

function describe({ id, content: { body, properties }, reason }: Parked, store: Listed['store']): Listed {
  const encoding = isUtf8(body) ? 'utf8' : 'base64';
  const contentType = properties.contentType ?? null;
  return { id, store, reason, contentType, bytes: body.length, encoding, body: body.toString(encoding) };
}
