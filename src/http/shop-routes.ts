import { z } from 'zod';
import { quote } from '../config/error';
import { duration } from '../config/fields';
import { OrderStatus, PaymentOutcome } from '../database/generated/enums';
import { timestampOf } from '../admin/reports/timestamp';
import { cancelOrder } from '../presets/shop/cancel-order';
import { moveDeadline } from '../presets/shop/move-deadline';
import { payOrder } from '../presets/shop/pay-order';
import { placeOrder } from '../presets/shop/place-order';
import { readOrder, type Order } from '../presets/shop/read-order';
import type { RefusalCode, Shop } from '../presets/shop/shop';
import { readStock, setStock } from '../presets/shop/stock';
import type { App } from './app';
import {
  body,
  countdown,
  countdownOf,
  deadlineTime,
  givenDeadline,
  id,
  timestamp,
  wholeNumber,
} from './fields';
import { MAX_ITEMS, MAX_QUANTITY, MAX_STOCK } from './limits';
import { HttpProblem } from './problem';

const ITEMS_REMEDY = `Must be a list of 1 to ${MAX_ITEMS} items, each {sku, quantity}.`;
const item = body({ sku: id, quantity: wholeNumber(1, MAX_QUANTITY) });
// The length first, so that a huge list is refused without a look at its items.
const items = z.preprocess((value, context) => {
  if (Array.isArray(value) && value.length > MAX_ITEMS)
    context.addIssue({ code: 'custom', message: ITEMS_REMEDY });
  return value;
}, z.array(item, ITEMS_REMEDY).min(1, ITEMS_REMEDY).max(MAX_ITEMS));

const deadline = { timeout: duration.nullish(), expiresAt: deadlineTime.nullish() };
const notBoth = ({ timeout, expiresAt }: { timeout?: number | null; expiresAt?: Date | null }): boolean =>
  typeof timeout !== 'number' || !expiresAt;
const NOT_BOTH = 'Give timeout or expiresAt, not both.';

const newOrder = body({ id: id.nullish(), items, ...deadline }).refine(notBoth, NOT_BOTH);
const newDeadline = body(deadline)
  .refine(notBoth, NOT_BOTH)
  .refine((given) => Object.keys(given).length > 0, 'Give timeout or expiresAt; null clears the deadline.');

const stock = z.object({ sku: z.string(), available: z.int(), reserved: z.int() });
const order = z.object({
  id: z.string(),
  status: z.enum(OrderStatus),
  items: z.array(z.object({ sku: z.string(), quantity: z.int() })),
  expiresAt: timestamp.nullable(),
  closedAt: timestamp.nullable(),
  ...countdown,
});

function present({ id, status, items, expiresAtMs, closedAtMs, nowMs }: Order): z.input<typeof order> {
  const times = { expiresAt: timestampOf(expiresAtMs), closedAt: timestampOf(closedAtMs) };
  return { id, status, items, ...times, ...countdownOf(expiresAtMs, nowMs, status === 'pending') };
}

export function addShopRoutes(app: App, shop: () => Shop): void {
  const bySku = { params: z.object({ sku: id }), response: { 200: stock }, refusals: { 404: ['shop_off'] } };
  const byId = {
    params: z.object({ id }),
    response: { 200: order },
    refusals: { 404: ['shop_off', 'order_not_found'] },
  };
  const orConflict = (...codes: RefusalCode[]) => ({ refusals: { ...byId.refusals, 409: codes } });

  app.put(
    '/v1/stock/:sku',
    {
      schema: {
        summary: 'Set the available stock',
        ...bySku,
        body: body({ available: wholeNumber(0, MAX_STOCK) }),
      },
    },
    ({ params, body }) => setStock(shop().engine.db, params.sku, body.available),
  );

  app.get(
    '/v1/stock/:sku',
    { schema: { summary: 'Read the stock', ...bySku, refusals: { 404: ['shop_off', 'stock_not_found'] } } },
    async ({ params }) => {
      const level = await readStock(shop().engine.db, params.sku);
      if (level) return level;
      throw new HttpProblem(404, 'stock_not_found', `${quote(params.sku)} has no stock. Set some with PUT.`);
    },
  );

  app.post(
    '/v1/orders',
    {
      schema: {
        summary: 'Place an order',
        body: newOrder,
        response: { 200: order, 201: order },
        refusals: { 404: ['shop_off'], 409: ['unknown_sku', 'insufficient_stock', 'order_conflict'] },
      },
    },
    async ({ body }, reply) => {
      const deadline = givenDeadline(body.timeout, body.expiresAt);
      const placed = await placeOrder(shop(), { id: body.id ?? undefined, items: body.items, deadline });
      return reply.status(placed.created ? 201 : 200).send(present(placed.order));
    },
  );

  app.get(
    '/v1/orders/:id',
    { schema: { summary: 'Read an order, closing it first if it is overdue', ...byId } },
    async ({ params }) => present(await readOrder(shop(), params.id)),
  );

  app.patch(
    '/v1/orders/:id',
    {
      schema: {
        summary: "Move or clear an order's deadline",
        ...byId,
        ...orConflict('order_not_pending'),
        body: newDeadline,
      },
    },
    async ({ params, body }) =>
      present(await moveDeadline(shop(), params.id, givenDeadline(body.timeout, body.expiresAt) ?? null)),
  );

  app.post(
    '/v1/orders/:id/payments',
    {
      schema: {
        summary: 'Report a payment',
        params: byId.params,
        ...orConflict('payment_conflict'),
        body: body({ paymentId: id }),
        response: { 200: z.object({ outcome: z.enum(PaymentOutcome) }) },
      },
    },
    async ({ params, body }) => ({ outcome: await payOrder(shop(), params.id, body.paymentId) }),
  );

  app.post(
    '/v1/orders/:id/cancel',
    { schema: { summary: 'Cancel an order', ...byId, ...orConflict('order_paid') } },
    async ({ params }) => present(await cancelOrder(shop(), params.id)),
  );
}
