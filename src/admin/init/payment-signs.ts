import { settleLinks } from './find-children';
import { isFlag, isOff } from './flags';
import { type Link, linkTo, type Pair } from './links';
import { bestNamed, nounOf, tableName } from './names';
import { isIn, readStatus } from './read-labels';
import type { Shop } from './shop';
import { isNumber, isTimestamp, type ShopTable } from './shop-schema';
import { NO_MONEY, STATUS_COLUMN } from './status-words';

const PAYMENTS_TABLE =
  /(^|_)(payment|pay)(_(record|transaction|log|attempt|intent))?$|(^|order_)transaction$|^charge$/;
const PAID_AT = /^(paid|pay|payment|captured)_(at|on|time|date)$|^date_paid$/;

/** Conditions that are false once money has come, and what the user should know of them. */
export async function findPaymentSigns(shop: Shop): Promise<{ conditions: string[]; notes: string[] }> {
  const { sampler, orders } = shop;
  const conditions = paidColumnsAreEmpty(orders);
  const notes: string[] = [];
  for (const { from: table, pairs } of await findPayments(shop)) {
    const status = await readStatus(sampler, table, STATUS_COLUMN);
    const harmless = bestNamed(status?.labels ?? [], NO_MONEY);
    const join = pairs.map(([held, key]) => {
      const [left, right] = [`p.${held.sql}`, `${orders.nameSql}.${key.sql}`];
      if (held.kind === key.kind) return `${left} = ${right}`;
      return `${held.spelling.asText(left)} = ${key.spelling.asText(right)}`;
    });
    // Listing the harmless states, not the paid ones, lets a state that was never seen keep the order open.
    const mayBePaid =
      status && harmless.length > 0 ? [`(${isIn(`p.${status.column.sql}`, harmless)}) IS NOT TRUE`] : [];
    conditions.push(
      `NOT EXISTS (SELECT 1 FROM ${table.sql} p WHERE ${[...join, ...mayBePaid].join(' AND ')})`,
    );
    if (mayBePaid.length === 0) {
      notes.push(
        `Any row of ${tableName(table)} keeps its order open. If unpaid orders have one too, narrow that test.`,
      );
    }
  }
  return { conditions, notes: [...new Set(notes)] };
}

/** Where two links fit, both are kept: a payment that either finds keeps the order open. */
async function findPayments({ sampler, tables, orders, children }: Shop): Promise<Link[]> {
  const links: Link[] = [];
  for (const table of tables.filter((other) => other !== orders && PAYMENTS_TABLE.test(nounOf(other)))) {
    const child = children.find((candidate) => candidate.table === table);
    const fromOrder = linkTo(orders, table);
    if (child) {
      const settled = await settleLinks(sampler, child);
      links.push(...(settled.length > 0 ? settled : child.links.filter(({ named }) => named)));
    } else if (fromOrder) {
      links.push({
        ...fromOrder,
        from: table,
        to: orders,
        pairs: fromOrder.pairs.map(([a, b]): Pair => [b, a]),
      });
    }
  }
  return links;
}

function paidColumnsAreEmpty({ columns }: ShopTable): string[] {
  const times = columns.filter(
    (column) => isNumber(column) || (isTimestamp(column) && column.nullable && !column.hasDefault),
  );
  const booleans = columns.filter(({ kind }) => kind === 'boolean');
  return [
    ...bestNamed(times, PAID_AT),
    ...bestNamed(columns.filter(isFlag), /^(is_)?(paid|payed)$|^is_pay$/),
    ...bestNamed(booleans, /^(pay|payment)_(status|state)$/),
  ].map(isOff);
}
