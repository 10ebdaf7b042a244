import { setTimeout as sleep } from 'node:timers/promises';
import type { Action, Order } from './order';
import type { ShopClient } from '../client';

const EXTENSION_MS = 2500;

/** Resolves to the deadline that the shop answered. */
export async function placeOrder(shop: ShopClient, order: Order): Promise<number> {
  const { id, items, timeoutMs } = order;
  order.notBeforeMs = Date.now() + timeoutMs;
  const request = { id, items, timeout: `${timeoutMs}ms` };
  const { body } = await shop.call<{ expiresAt: string }>('POST', '/v1/orders', request, [200, 201]);
  order.placed = true;
  return Date.parse(body.expiresAt);
}

/** Does what was planned for the order, each action at its own time, so that they race the close and each other. */
export async function actOn(shop: ShopClient, order: Order, deadlineMs: number): Promise<void> {
  const path = `/v1/orders/${order.id}`;
  const steps: Record<Action['kind'], () => Promise<void>> = {
    async pay() {
      const payment: Order['payments'][number] = { id: `${order.id}-payment-${order.payments.length}` };
      order.payments.push(payment);
      const request = { paymentId: payment.id };
      const { body } = await shop.call<{ outcome: string }>('POST', `${path}/payments`, request, [200]);
      payment.outcome = body.outcome;
    },
    async cancel() {
      order.cancelRequested = true;
      await shop.call('POST', `${path}/cancel`, undefined, [200, 409]);
    },
    async extend() {
      const expiresAt = new Date(deadlineMs + EXTENSION_MS);
      const { status } = await shop.call('PATCH', path, { expiresAt }, [200, 409]);
      if (status === 200) order.notBeforeMs = expiresAt.getTime();
    },
  };
  await Promise.all(
    order.actions.map(async ({ kind, offsetMs }) => {
      await sleep(Math.max(0, Math.min(deadlineMs - Date.now(), order.timeoutMs) + offsetMs));
      await steps[kind]();
    }),
  );
}
