import type { Explanation } from '../../admin/reports/explanation-schema.js';
import { get, randomKey, Refused, send } from './api.mjs';
import { countdown } from './countdown.mjs';
import { byId, code, details, figures, group, html, input, show, table, tag, type Row } from './dom.mjs';
import { formatCount, t } from './language.mjs';
import { refusal } from './refusal.mjs';
import { idLink } from './route.mjs';

type Order = NonNullable<Explanation['order']>;

const PLACED = 'order-timeout.placed';
const SHOWN_ORDERS = 5;
const TONES = { pending: 'info', paid: 'good', closed: 'plain', cancelled: 'plain' } as const;

/** Kept until an order has been placed under it, so that sending the form again cannot place two. */
let nextId: string | undefined;
let isFirstLook = true;

/** Only orders that this tab placed can be paid from it. Newest first. */
function placedIds(): string[] {
  return JSON.parse(sessionStorage.getItem(PLACED) ?? '[]') as string[];
}

export async function place(): Promise<void> {
  const id = (nextId ??= `try-${randomKey(4)}`);
  const items = [{ sku: input('sku').value.trim(), quantity: input('quantity').valueAsNumber }];
  show('shop-answer');
  try {
    await send({ path: 'orders', body: { id, items, timeout: input('timeout').value } });
    sessionStorage.setItem(PLACED, JSON.stringify([id, ...placedIds()].slice(0, SHOWN_ORDERS)));
    await showShop();
    nextId = undefined;
    byId('placed').querySelector('tbody tr')?.scrollIntoView({ block: 'nearest' });
  } catch (error) {
    if (error instanceof Refused || placedIds().includes(id)) nextId = undefined;
    show('shop-answer', refusal(error));
  }
}

export async function pay(id: string): Promise<void> {
  try {
    const request = { path: `orders/${id}/payments`, body: { paymentId: `dashboard-${id}` } };
    const { outcome } = await send<{ outcome: keyof typeof t.payment }>(request);
    show('shop-answer', html('p', { class: outcome === 'paid' ? 'good' : 'warn' }, t.payment[outcome](id)));
  } catch (error) {
    show('shop-answer', refusal(error));
  }
}

export async function showShop(signal?: AbortSignal): Promise<void> {
  const panel = details('shop');
  if (panel.hidden || (!panel.open && !isFirstLook)) return;
  const ids = placedIds();
  // Orders first: an order that shows as closed must not stand beside the stock from before it closed.
  const orders = await Promise.all(ids.map((id) => get<Explanation>('explain', { id }, signal)));
  const stock = await readStock(input('sku').value.trim(), signal);
  if (ids[0] !== placedIds()[0]) return;
  // The demo stocks the SKU that the form starts with. Elsewhere the panel stays folded.
  if (isFirstLook && (stock || ids.length > 0)) panel.open = true;
  isFirstLook = false;
  show(
    'stock',
    figures([
      [t.available, formatCount(stock?.available ?? null)],
      [t.reserved, formatCount(stock?.reserved ?? null)],
    ]),
  );
  show('placed', table([t.order, t.items, t.state, t.timeLeft, ''], orders.map(orderRow)));
}

function statusTag({ status }: Order): HTMLElement {
  return tag(TONES[status], t.status[status]);
}

export function itemsOf({ items }: Order): HTMLElement {
  return code(items.map(({ sku, quantity }) => `${quantity} × ${sku}`).join(', '));
}

function orderRow({ id, order, rules }: Explanation): Row {
  const pending = order?.status === 'pending';
  const dueAt = rules.find(({ rule }) => rule === 'shop.close')?.dueAt;
  return {
    key: id,
    cells: [
      idLink(id),
      order && itemsOf(order),
      order && statusTag(order),
      pending && dueAt && countdown(dueAt),
      pending && group(html('button', { 'data-pay': id }, t.pay)),
    ],
  };
}

async function readStock(
  sku: string,
  signal?: AbortSignal,
): Promise<{ available: number; reserved: number } | undefined> {
  try {
    return await get(`stock/${encodeURIComponent(sku)}`, {}, signal);
  } catch (error) {
    if (error instanceof Refused && error.problem.code !== 'database_unavailable') return undefined;
    throw error;
  }
}
