import { PARKED_ID_HEADER } from '../../broker/names';
import { parkedIdIn, portable, withHeader, type Parked } from '../../broker/parked';
import type { Content } from '../../broker/wake-up';
import type { Database } from '../../database/database';
import { storeParked } from '../../database/parked-messages';

/** A body can be a mebibyte. */
const PAGE = 20;

export interface ParkedRow extends Parked {
  remove(): Promise<void>;
}

export interface ParkedTable {
  /** At the start. Rows that are added meanwhile are not visited. */
  count: number;
  rows: AsyncIterable<ParkedRow>;
}

/** The table holds the parked messages that the queue could not take. */
export async function openParkedTable(db: Database): Promise<ParkedTable> {
  const { _count: count, _max: last } = await db.transaction(({ models }) =>
    models.parkedMessage.aggregate({ _count: true, _max: { id: true } }),
  );
  return { count, rows: readRows(db, last.id ?? 0n) };
}

/** The message keeps its id. */
export function moveToTable(db: Database, { id, content, reason }: Parked): Promise<void> {
  const { body, properties } = withHeader(content, PARKED_ID_HEADER, id);
  return storeParked(db, body, JSON.stringify(properties), reason);
}

async function* readRows(db: Database, last: bigint): AsyncGenerator<ParkedRow> {
  for (let after = 0n; after < last;) {
    const page = { where: { id: { gt: after, lte: last } }, orderBy: { id: 'asc' }, take: PAGE } as const;
    const rows = await db.transaction(({ models }) => models.parkedMessage.findMany(page));
    for (const { id, body, properties: json, reason } of rows) {
      const properties = JSON.parse(json) as Content['properties'];
      const remove = async (): Promise<void> => {
        await db.transaction(({ models }) => models.parkedMessage.deleteMany({ where: { id } }));
      };
      const content = portable(Buffer.from(body), properties);
      yield { id: parkedIdIn(properties.headers) ?? `row-${id}`, content, reason, remove };
    }
    after = rows.at(-1)?.id ?? last;
  }
}
