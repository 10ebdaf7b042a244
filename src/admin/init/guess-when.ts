import { type Entry, sentences } from './draft';
import { isFlag, isNotDeleted, isOff } from './flags';
import { bestNamed } from './names';
import { findPaymentSigns } from './payment-signs';
import { describeLabels, isIn, type Label, listLabels, readStatus, type Status } from './read-labels';
import type { Shop } from './shop';
import { isTimestamp, type ShopColumn, type ShopTable } from './shop-schema';
import * as words from './status-words';

/** The columns that say how an order stands. */
export interface Standing {
  status?: Status;
  /** A status of the payment, apart from the order's. */
  payment?: Status;
  method?: Status;
  /** What closes an order that has no status. */
  closedFlag?: ShopColumn;
}

export async function readStanding({ sampler, orders, tables }: Shop): Promise<Standing> {
  const read = (...patterns: RegExp[]) => readStatus(sampler, orders, patterns, tables);
  const status = await read(...words.STATUS_COLUMN);
  const payment = await read(words.PAYMENT_STATUS_COLUMN);
  const [closedFlag] = status ? [] : bestNamed(orders.columns.filter(isFlag), /^(is_)?(cancell?ed|closed)$/);
  return {
    status,
    payment: payment?.column === status?.column ? undefined : payment,
    method: await read(/^pay(ment)?_(method|type|mode|way)(_(id|code))?$/),
    closedFlag,
  };
}

export function slowMethods({ method }: Standing): Label[] {
  return bestNamed(method?.labels ?? [], words.PAID_SLOWLY);
}

/** The condition for "still unpaid", and the entry for it. Every sign of payment keeps an order open. */
export async function guessWhen(shop: Shop, standing: Standing): Promise<{ entry: Entry; sql?: string }> {
  const { status, payment, closedFlag } = standing;
  const signs = await findPaymentSigns(shop);
  const later = notPaidAfterDelivery(standing);
  const rest = [...signs.conditions, ...(later ? [later.sql] : []), ...isLive(shop.orders)];
  const values = [status, payment].flatMap((found) => (found ? describeLabels(found) : []));

  const labels = status?.labels ?? [];
  const showsPayment = signs.conditions.length > 0 || !!payment || bestNamed(labels, words.PAID).length > 0;
  const open = bestNamed(labels, words.UNPAID, ...(showsPayment ? words.PERHAPS_UNPAID : []));
  const unpaid = bestNamed(payment?.labels ?? [], words.UNPAID, words.NOTHING_PAID, ...words.PERHAPS_UNPAID);
  const test = ({ column }: Status, found: Label[]) =>
    found.length > 0 ? isIn(column.sql, found) : `${column.sql} = …`;
  const conditions = [
    status ? test(status, open) : closedFlag && showsPayment ? isOff(closedFlag) : 'status = …',
    ...(payment ? [test(payment, unpaid)] : []),
    ...rest,
  ];
  if (conditions.some((condition) => condition.endsWith('…'))) {
    const wanted = `SQL that is true of an unpaid order and of no other, such as ${conditions.join(' AND ')}.`;
    return { entry: { key: 'when', advice: sentences(wanted, ...values, later?.reason, ...signs.notes) } };
  }
  const sql = conditions.join('\nAND ');
  const isVague = open.length > 0 && bestNamed(open, words.UNPAID).length === 0 && !payment;
  const advice = sentences(
    'Must be true only of orders that may be closed.',
    ...values,
    isVague && `A paid order may be ${listLabels(open)} too, so make sure that this sees every payment.`,
    later?.reason ?? 'Leave out any that are paid on delivery.',
    !standing.method && 'A bank transfer needs days, and so a rule of its own.',
    ...signs.notes,
    await tryOnRows(shop, sql),
  );
  return { entry: { key: 'when', value: sql, advice }, sql };
}

function notPaidAfterDelivery({ method }: Standing): { sql: string; reason: string } | undefined {
  const later = bestNamed(method?.labels ?? [], words.PAID_AFTER_DELIVERY);
  if (!method || later.length === 0) return undefined;
  return {
    sql: `(${isIn(method.column.sql, later)}) IS NOT TRUE`,
    reason: `Orders with ${method.column.sql} ${listLabels(later)} are paid after delivery, so they are left out and never close.`,
  };
}

function isLive(orders: ShopTable): string[] {
  const drafts = bestNamed(orders.columns.filter(isFlag), /^(is_)?draft(_order)?$/);
  const cancelled = bestNamed(
    orders.columns.filter((column) => isTimestamp(column) && column.nullable && !column.hasDefault),
    /^cancell?ed_at$/,
  );
  return [...[...drafts, ...cancelled].map(isOff), ...isNotDeleted(orders)];
}

async function tryOnRows({ sampler, orders }: Shop, when: string): Promise<string | undefined> {
  const { length: all } = await sampler.latest(orders, orders.columns.slice(0, 1));
  if (all === 0) return 'There are no orders to try it on.';
  const meeting = await sampler.meeting(orders, [], when);
  if (!meeting) return 'It could not be tried on the rows.';
  const warning = meeting.length === all && all >= 20 && 'That suggests that it does not see payments.';
  return sentences(`It is true of ${meeting.length} of the latest ${all} orders.`, warning);
}
