import { isUtf8 } from 'node:buffer';
import type { Link } from '../../broker/link';
import { withParkedQueue, type Parked, type ParkedStore } from '../../broker/parked-queue';
import type { Content } from '../../broker/wake-up';
import type { Sql } from '../../database/database';
import type { ParkedList } from './parked-schema';

export const LISTED_BY_DEFAULT = 20;
/** A body can be a mebibyte. */
const PAGE = 20;

/** Both places where messages are parked: the queue, and Postgres for what the queue could not take. */
export async function withParked<T>(
  sql: Sql,
  link: Link | undefined,
  work: (stores: Record<'queue' | 'postgres', ParkedStore>) => Promise<T>,
): Promise<T> {
  const postgres = await openOverflow(sql);
  if (!link) return work({ queue: { count: 0, messages: [] }, postgres });
  return withParkedQueue(link, (queue) => work({ queue, postgres }));
}

/** The oldest messages. All of them stay parked. */
export function listParked(sql: Sql, link: Link | undefined, limit: number): Promise<ParkedList> {
  return withParked(sql, link, async (stores) => {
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

async function openOverflow(sql: Sql): Promise<ParkedStore> {
  const [extent] = await sql.rows<{ count: number; last: bigint | null }>(
    'SELECT count(*)::int, max(id) AS last FROM order_timeout.parked_messages',
  );
  return { count: extent?.count ?? 0, messages: readOverflow(sql, extent?.last ?? 0n) };
}

async function* readOverflow(sql: Sql, last: bigint): AsyncGenerator<Parked> {
  for (let after = 0n; after < last;) {
    const rows = await sql.rows<{ id: bigint; body: Uint8Array; properties: string; reason: string }>(
      `SELECT id, body, properties, reason FROM order_timeout.parked_messages
       WHERE id > $1 AND id <= $2 ORDER BY id LIMIT ${PAGE}`,
      after,
      last,
    );
    for (const { id, body, properties, reason } of rows) {
      const content = {
        body: Buffer.from(body),
        properties: JSON.parse(properties) as Content['properties'],
      };
      const remove = async (): Promise<void> => {
        await sql.run('DELETE FROM order_timeout.parked_messages WHERE id = $1', id);
      };
      yield { content, reason, remove };
    }
    after = rows.at(-1)?.id ?? last;
  }
}
