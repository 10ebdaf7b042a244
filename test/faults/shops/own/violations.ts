import type { Entry } from '../../check/history';
import { percentile, tally } from '../../check/report';
import type { Database } from '../../stage/database';
import type { Findings, Period } from '../shop';
import { CALL_TIMEOUT_MS } from './endpoint';
import type { OwnShop } from './own-shop';
import type { Wait } from './storefront';
import { CLOSED, UNITS, UNPAID } from './tables';

/** A checkout that waits longer for its stock has stalled. */
const STALL_MS = 3000;
/** A replica that is cut off keeps its locks for 3 s, and so may each of its transactions that was next in line. */
const STALL_WHILE_CUT_OFF_MS = 10_000;

interface Order {
  id: number;
  status: number;
  paid: number;
  closes: number;
  dueAtMs: number;
  closedAtMs: number | null;
  couponReturns: number | null;
}

export async function checkOwnShop(shop: OwnShop, history: Entry[], cutOff: Period[]): Promise<Findings> {
  const { database, storefront, operator, endpoint } = shop;
  const { sql, epochMs } = database;
  const orders = await sql<Order>(
    `SELECT id, status, paid, closes, ${epochMs('due_at')} AS "dueAtMs", ${epochMs('closed_at')} AS "closedAtMs",
            returns AS "couponReturns"
     FROM orders LEFT JOIN coupons ON order_id = id`,
  );
  const records = new Map<string, number>();
  for (const { orderId } of history) records.set(orderId, (records.get(orderId) ?? 0) + 1);
  const recordsOf = ({ id }: Order) => records.get(String(id)) ?? 0;
  const where = (broken: (order: Order) => boolean) => orders.filter(broken).map(({ id }) => String(id));
  const notBeforeMs = ({ id, dueAtMs }: Order) =>
    operator.firedEarly.has(id) ? 0 : Math.max(dueAtMs, operator.postponedUntilMs.get(id) ?? 0);
  const closed = orders.filter(({ status }) => status === CLOSED).length;
  const waitsMs = storefront.waits.map(({ waitedMs }) => waitedMs);

  return {
    violations: {
      'closed early': where((order) => (order.closedAtMs ?? Infinity) < notBeforeMs(order)),
      'paid and closed': where(({ paid, closes }) => paid > 0 && closes > 0),
      'released twice': where(({ closes, couponReturns }) => Math.max(closes, couponReturns ?? 0) > 1),
      'coupon kept': where(({ closes, couponReturns }) => closes > (couponReturns ?? closes)),
      'never closed': where(({ status }) => status === UNPAID),
      'order lost': orders.length === shop.placed ? [] : [`${orders.length} of ${shop.placed} are there`],
      'stock out of balance': await findUnbalancedStock(database),
      'close recorded twice': where((order) => recordsOf(order) > Math.min(order.closes, 1)),
      'close never recorded': where((order) => order.closes > 0 && recordsOf(order) === 0),
      'checkout killed': storefront.killed,
      'checkout stalled': storefront.waits
        .filter((wait) => hasStalled(wait, cutOff))
        .map(({ id, waitedMs }) => `${id} waited ${Math.round(waitedMs)} ms`),
      'closed while paused': endpoint
        ? // A call that was claimed before the pause may still start, but not after its time-out.
          endpoint.calls
            .filter(({ atMs }) => isWithin(operator.pauses, atMs, CALL_TIMEOUT_MS))
            .map(({ id }) => String(id))
        : where(({ closedAtMs }) => isWithin(operator.pauses, closedAtMs ?? 0)),
      'closed past the brake': [...operator.closedAtBrake, closed]
        .filter((count, resumes) => count > (resumes + 1) * shop.brakeOver)
        .map((count) => `${count} had closed`),
      ...(endpoint && {
        'called twice at once': endpoint.calls.filter(({ overlaps }) => overlaps).map(({ id }) => String(id)),
      }),
    },
    summary: [
      `${orders.length} orders: ${tally(orders.map(({ status }) => ['unpaid', 'paid', 'closed'][status] ?? ''))}`,
      `${waitsMs.length} checkouts waited for stock: p99 ${Math.round(percentile(waitsMs, 0.99))} ms, longest ${Math.round(percentile(waitsMs, 1))} ms`,
      `Acts: ${operator.postponedUntilMs.size} postponed, ${operator.firedEarly.size} fired, ${operator.pauses.length} pauses, ${operator.closedAtBrake.length} brakes released`,
      ...(endpoint ? [`${endpoint.calls.length} calls`] : []),
    ],
  };
}

function isWithin(periods: Period[], atMs: number, graceMs = 0): boolean {
  return periods.some(({ fromMs, toMs }) => atMs > fromMs + graceMs && atMs < toMs);
}

function hasStalled(wait: Wait, cutOff: Period[]): boolean {
  const excused = cutOff.some(({ fromMs, toMs }) => wait.toMs > fromMs && wait.fromMs < toMs);
  return wait.waitedMs > (excused ? STALL_WHILE_CUT_OFF_MS : STALL_MS);
}

/** What checkouts took and closed orders gave back comes from the lines, which the service never writes. */
async function findUnbalancedStock({ sql }: Database): Promise<string[]> {
  const rows = await sql<{ sku: number; available: number; reserved: number; taken: unknown }>(
    `SELECT stock.sku, available, reserved, coalesce(taken, 0) AS taken FROM stock LEFT JOIN (
       SELECT sku, sum(quantity * (1 - in_sale - CASE status WHEN ${CLOSED} THEN 1 ELSE 0 END)) AS taken
       FROM order_lines JOIN orders ON id = order_id GROUP BY sku) sums ON sums.sku = stock.sku`,
  );
  return rows
    .filter(
      ({ available, reserved, taken }) =>
        available !== UNITS - Number(taken) || reserved !== UNITS + Number(taken),
    )
    .map(
      ({ sku, available, reserved, taken }) =>
        `${sku} has ${available} and ${reserved}, with ${String(taken)} taken`,
    );
}
