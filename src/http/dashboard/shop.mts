import type { Explanation } from '../../admin/reports/explanation-schema.js';
import { call, Refused } from './api.mjs';
import { countdown } from './countdown.mjs';
import { details, figures, html, idLink, input, show, table, type Child } from './dom.mjs';
import { formatCount, t } from './language.mjs';
import { explain, itemsOf, statusTag } from './timeline.mjs';

const SHOWN_ORDERS = 5;

/** Only orders that this page placed can be paid from it. Newest first. */
let placedIds: string[] = [];
let isFirstLook = true;

export async function place(): Promise<void> {
  const items = [{ sku: input('sku').value.trim(), quantity: input('quantity').valueAsNumber }];
  const id = `try-${Date.now().toString(36)}${Math.random().toString(36).slice(2, 5)}`;
  const order = await send<{ id: string }>('orders', { id, items, timeout: input('timeout').value });
  if (order) placedIds = [order.id, ...placedIds].slice(0, SHOWN_ORDERS);
}

export async function pay(id: string): Promise<void> {
  await send(`orders/${id}/payments`, { paymentId: `dashboard-${id}` });
}

export async function showShop(): Promise<void> {
  const panel = details('shop');
  if (!panel.open && !isFirstLook) return;
  // Orders first: an order that shows as closed must not stand beside the stock from before it closed.
  const orders = await Promise.all(placedIds.map(explain));
  const stock = await readStock(input('sku').value.trim());
  // The demo stocks the SKU that the form starts with. Elsewhere the panel stays folded.
  if (isFirstLook && stock) panel.open = true;
  isFirstLook = false;
  show(
    'stock',
    figures([
      [t.available, formatCount(stock?.available ?? null)],
      [t.reserved, formatCount(stock?.reserved ?? null)],
    ]),
  );
  show('placed', table([t.order, t.items, t.state, t.timeLeft], orders.map(orderRow)));
}

function orderRow({ id, order, rules }: Explanation): Child[] {
  const pending = order?.status === 'pending';
  const dueAt = rules.find(({ rule }) => rule === 'shop.close')?.dueAt;
  return [
    idLink(id),
    order && itemsOf(order),
    order && statusTag(order),
    pending &&
      html('div', { class: 'heading' }, dueAt && countdown(dueAt), html('button', { 'data-pay': id }, t.pay)),
  ];
}

async function readStock(sku: string): Promise<{ available: number; reserved: number } | undefined> {
  try {
    return await call(`stock/${encodeURIComponent(sku)}`);
  } catch (error) {
    if (error instanceof Refused) return undefined;
    throw error;
  }
}

async function send<Answer>(path: string, body: object): Promise<Answer | undefined> {
  show('refusal');
  try {
    return await call<Answer>(path, body);
  } catch (error) {
    show('refusal', (error as Error).message);
    return undefined;
  }
}
