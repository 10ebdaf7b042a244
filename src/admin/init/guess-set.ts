import { type Entry, sentences } from './draft';
import { readUnit } from './guess-due';
import type { Standing } from './guess-when';
import { bestNamed, listNames } from './names';
import { describeLabels } from './read-labels';
import { findVersion } from './revisions';
import type { Shop } from './shop';
import { isNumber, isTimestamp, type ShopColumn } from './shop-schema';
import { CLOSED } from './status-words';

const UPDATED =
  /^(last_)?(updated?|modified|modify)(_(at|on|time|date))?$|^(gmt|date)_(modified|upd|updated)$|^write_date$/;
const CLOSED_AT = /^(cancell?ed|cancel|closed?)_(at|on|time)$/;

/** The change that closes an order, with the upkeep that the shop's ORM would have done. */
export async function guessSet(shop: Shop, { status, closedFlag }: Standing): Promise<Entry> {
  const { tables, orders, children } = shop;
  const [closed] = bestNamed(status?.labels ?? [], ...CLOSED);
  const closing = closedFlag
    ? `${closedFlag.sql} = ${closedFlag.kind === 'boolean' ? 'true' : '1'}`
    : `${status?.column.sql ?? 'status'} = ${closed?.sql ?? '…'}`;
  const version = findVersion(tables, orders, children);
  const changes = [closing, ...(version?.sharedWith.length === 0 ? [raise(version.column)] : [])];
  const writable = orders.columns.filter(({ generated }) => !generated);
  for (const column of [UPDATED, CLOSED_AT].flatMap((pattern) => bestNamed(writable, pattern).slice(0, 1))) {
    const now = await nowFor(shop, column);
    if (now) changes.push(`${column.sql} = ${now}`);
  }

  const statuses = bestNamed(orders.columns, /(^|_)(status|state)$/).filter(
    (column) => column !== status?.column && !/delete/i.test(column.name),
  );
  const notes = [
    statuses.length > 0 && `It may also change ${listNames(statuses)}.`,
    version &&
      (version.sharedWith.length > 0
        ? `${version.column.sql} is left alone, as it may be a revision that ${listNames(version.sharedWith)} refer to. If it is an optimistic lock, add ${raise(version.column)}.`
        : `${version.column.sql} is taken for an optimistic lock.`),
  ];
  if (closed ?? closedFlag) {
    const advice = sentences('Should match what the shop writes when it cancels an order.', ...notes);
    return { key: 'set', value: changes.join(',\n'), advice };
  }
  const wanted = `SQL that closes an order as the shop does, such as ${changes.join(', ')}.`;
  return { key: 'set', advice: sentences(wanted, status && describeLabels(status), ...notes) };
}

function raise({ sql, nullable }: ShopColumn): string {
  return `${sql} = ${nullable ? `coalesce(${sql}, 0)` : sql} + 1`;
}

async function nowFor(shop: Shop, column: ShopColumn): Promise<string | undefined> {
  if (isTimestamp(column)) return 'now()';
  const unit = isNumber(column) ? await readUnit(shop, column) : undefined;
  return unit && column.spelling.epochNow(unit);
}
