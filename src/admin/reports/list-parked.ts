import { isUtf8 } from 'node:buffer';
import type { Link } from '../../broker/link';
import { withParkedQueue, type Parked, type ParkedStore } from '../../broker/parked-queue';
import type { Content } from '../../broker/wake-up';
import type { Database } from '../../database/database';
import type { ParkedList } from './parked-schema';

export const LISTED_BY_DEFAULT = 20;
/** A body can be a mebibyte. */
const PAGE = 20;

/** Both places where messages are parked: the queue, and the database for what the queue could not take. */
export async function withParked<T>(
  db: Database,
  link: Link | undefined,
  work: (stores: Record<'queue' | 'postgres', ParkedStore>) => Promise<T>,
): Promise<T> {
  const postgres = await openOverflow(db);
  if (!link) return work({ queue: { count: 0, messages: [] }, postgres });
  return withParkedQueue(link, (queue) => work({ queue, postgres }));
}

/** The oldest messages. All of them stay parked. */
export function listParked(db: Database, link: Link | undefined, limit: number): Promise<ParkedList> {
  return withParked(db, link, async (stores) => {
    const messages: ParkedList['messages'] = [];
    for (const store of ['queue', 'postgres'] as const) {
      if (messages.length === limit) break;
      for await (const parked of stores[store].messages) {
        if (messages.push({ store, ...describe(parked) }) === limit) break;
      }
    }
    return { total: stores.queue.count + stores.postgres.count, messages };
  });
}

function describe({
  content: { body, properties },
  reason,
}: Parked): Omit<ParkedList['messages'][number], 'store'> {
  const encoding = isUtf8(body) ? 'utf8' : 'base64';
  const contentType = properties.contentType ?? null;
  return { reason, contentType, bytes: body.length, encoding, body: body.toString(encoding) };
}

async function openOverflow(db: Database): Promise<ParkedStore> {
  const { _count: count, _max: last } = await db.transaction(({ models }) =>
    models.parkedMessage.aggregate({ _count: true, _max: { id: true } }),
  );
  return { count, messages: readOverflow(db, last.id ?? 0n) };
}

async function* readOverflow(db: Database, last: bigint): AsyncGenerator<Parked> {
  for (let after = 0n; after < last;) {
    const page = { where: { id: { gt: after, lte: last } }, orderBy: { id: 'asc' }, take: PAGE } as const;
    const rows = await db.transaction(({ models }) => models.parkedMessage.findMany(page));
    for (const { id, body, properties, reason } of rows) {
      const content = {
        body: Buffer.from(body),
        properties: JSON.parse(properties) as Content['properties'],
      };
      const remove = async (): Promise<void> => {
        await db.transaction(({ models }) => models.parkedMessage.deleteMany({ where: { id } }));
      };
      yield { content, reason, remove };
    }
    after = rows.at(-1)?.id ?? last;
  }
}
