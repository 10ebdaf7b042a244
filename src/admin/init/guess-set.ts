import type { Entry } from './draft';
import { guessUnit } from './guess-due';
import type { Status } from './guess-when';
import { bestNamed } from './names';
import { describeLabels } from './read-labels';
import { isNumber, isTimestamp, type ShopColumn, type ShopTable } from './read-schema';
import type { Sampler } from './sample-rows';
import { CLOSED } from './status-words';

const VERSION = /^((lock|row)_)?version$|^opt_?lock$/;
const UPDATED = /^(last_)?(updated?|modified|modify)(_(at|on|time|date))?$|^gmt_modified$/;
const CLOSED_AT = /^(cancell?ed|cancel|closed?)_(at|on|time)$/;

/** The change that closes an order, with the upkeep that the shop's ORM would have done. */
export async function guessSet(
  sampler: Sampler,
  orders: ShopTable,
  status: Status | undefined,
): Promise<Entry> {
  const [closed] = bestNamed(status?.labels ?? [], ...CLOSED);
  const upkeep = bestNamed(orders.columns.filter(isNumber), VERSION).map(
    ({ sql, nullable }) => `${sql} = ${nullable ? `coalesce(${sql}, 0)` : sql} + 1`,
  );
  for (const column of [UPDATED, CLOSED_AT].flatMap((pattern) =>
    bestNamed(orders.columns, pattern).slice(0, 1),
  )) {
    const now = await nowFor(sampler, orders, column);
    if (now) upkeep.push(`${column.sql} = ${now}`);
  }

  const changes = [`${status?.column.sql ?? 'status'} = ${closed?.sql ?? '…'}`, ...upkeep];
  if (closed) {
    return {
      key: 'set',
      value: changes.join(',\n'),
      advice: 'Should match what the shop writes when it cancels an order.',
    };
  }
  const values = status ? describeLabels(status.column, status.labels) : '';
  return { key: 'set', advice: `SQL that closes an order, such as ${changes.join(', ')}. ${values}`.trim() };
}

async function nowFor(sampler: Sampler, orders: ShopTable, column: ShopColumn): Promise<string | undefined> {
  if (isTimestamp(column)) return 'now()';
  const unit = isNumber(column) ? (await guessUnit(sampler, orders, column)).value : undefined;
  return unit && `floor(extract(epoch FROM now())${unit === 'ms' ? ' * 1000' : ''})`;
}
