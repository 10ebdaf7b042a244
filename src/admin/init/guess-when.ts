import type { Entry } from './draft';
import type { Child } from './find-orders';
import { bestNamed } from './names';
import { describeLabels, isIn, type Label, readLabels } from './read-labels';
import { isTimestamp, type ShopColumn, type ShopTable } from './read-schema';
import type { Sampler } from './sample-rows';
import { NO_MONEY, PAID, PAID_LATER, PERHAPS_UNPAID, STATUS_COLUMN, UNPAID } from './status-words';

const PAYMENTS_TABLE = /(^|_)payments?(_(info|records?|transactions?))?$|^(order_)?transactions?$|^charges?$/;

export interface Status {
  column: ShopColumn;
  labels: Label[];
}

export async function readStatus(
  sampler: Sampler,
  table: ShopTable,
  ...patterns: RegExp[]
): Promise<Status | undefined> {
  const [column] = bestNamed(table.columns, ...patterns);
  return column && { column, labels: await readLabels(sampler, table, column) };
}

/** The condition for "still unpaid". Every sign of payment that the schema has keeps an order open. */
export async function guessWhen(
  sampler: Sampler,
  orders: ShopTable,
  status: Status | undefined,
  children: Child[],
): Promise<Entry> {
  const payment = await readStatus(sampler, orders, /^(pay|payment|financial)_(status|state)$/);
  const statuses = [status, payment?.column === status?.column ? undefined : payment].filter(
    (found) => !!found,
  );
  const values = statuses.map(({ column, labels }) => describeLabels(column, labels)).join(' ');
  const notPaid = [...paidColumnsAreEmpty(orders), ...(await hasNoPayment(sampler, orders, children))];
  const exceptions = [...(await isNotPaidLater(sampler, orders)), ...isNotDeleted(orders)];

  const showsPayment =
    notPaid.length > 0 || payment !== undefined || bestNamed(status?.labels ?? [], PAID).length > 0;
  const unpaid = statuses.map(({ column, labels }) => {
    const found = bestNamed(labels, UNPAID, ...(showsPayment ? PERHAPS_UNPAID : []));
    return found.length > 0 ? isIn(column.sql, found) : undefined;
  });
  if (!status || unpaid.includes(undefined)) {
    const example = [`${status?.column.sql ?? 'status'} = …`, ...notPaid, ...exceptions].join(' AND ');
    return {
      key: 'when',
      advice: `SQL that is true of an unpaid order and of no other, such as ${example}. ${values}`.trim(),
    };
  }
  return {
    key: 'when',
    value: [...unpaid, ...notPaid, ...exceptions].join('\nAND '),
    advice: `Must be true only of orders that may be closed: not of those paid on delivery, say. ${values}`,
  };
}

function paidColumnsAreEmpty({ columns }: ShopTable): string[] {
  const times = columns.filter((column) => isTimestamp(column) && column.nullable && column.default === null);
  const flags = columns.filter(({ type }) => type === 'boolean');
  return [
    ...bestNamed(times, /^(paid|pay|payment)_(at|on|time|date)$|^date_paid$/).map(
      ({ sql }) => `${sql} IS NULL`,
    ),
    ...bestNamed(flags, /^(is_)?paid$/).map(({ sql }) => `${sql} IS NOT TRUE`),
  ];
}

async function hasNoPayment(sampler: Sampler, orders: ShopTable, children: Child[]): Promise<string[]> {
  const conditions: string[] = [];
  for (const { table, column, target } of bestNamed(children, PAYMENTS_TABLE)) {
    const status = await readStatus(sampler, table, ...STATUS_COLUMN);
    const harmless = bestNamed(status?.labels ?? [], NO_MONEY);
    const name = table.visible ? table.nameSql : `${table.schemaSql}.${table.nameSql}`;
    // Listing the harmless states, not the paid ones, lets a state that was never seen keep the order open.
    const mayBePaid =
      status && harmless.length > 0 ? ` AND (${isIn(`p.${status.column.sql}`, harmless)}) IS NOT TRUE` : '';
    conditions.push(
      `NOT EXISTS (SELECT FROM ${name} p WHERE p.${column.sql} = ${orders.nameSql}.${target.sql}${mayBePaid})`,
    );
  }
  return conditions;
}

async function isNotPaidLater(sampler: Sampler, orders: ShopTable): Promise<string[]> {
  const method = await readStatus(sampler, orders, /^pay(ment)?_(method|type|mode)$/);
  const later = bestNamed(method?.labels ?? [], PAID_LATER);
  return method && later.length > 0 ? [`(${isIn(method.column.sql, later)}) IS NOT TRUE`] : [];
}

function isNotDeleted({ columns }: ShopTable): string[] {
  return bestNamed(columns.filter(isTimestamp), /^deleted_at$/).map(({ sql }) => `${sql} IS NULL`);
}
