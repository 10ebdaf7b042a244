import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Random } from '../../random';
import type { Database } from '../../stage/database';
import { closing, CLOSED, hasCoupon, linesOf, returningCoupons, UNPAID } from './tables';

export const CALL_TIMEOUT_MS = 3000;
const SLOW_MS = 1500;

export interface Call {
  id: number;
  atMs: number;
  /** Another call for the order was under way, and its caller was still waiting for it. */
  overlaps: boolean;
}

/** The shop's own code for closing an order. It does what docs/calls.md asks of it, and answers unreliably. */
export class Endpoint {
  readonly calls: Call[] = [];
  private readonly underWay = new Map<number, { atMs: number }>();
  private readonly server = createServer(({ url = '' }, response) => {
    const [, id, inSale] = url.split('/');
    void this.answer(Number(id), inSale === '1', response);
  });

  constructor(
    private readonly database: Database,
    private readonly random: Random,
  ) {}

  /** Resolves to its part of the rule. */
  async start(): Promise<object> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    const url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}/{id}/{inSale}`;
    return {
      done: `status = ${CLOSED}`,
      data: { inSale: 'in_sale' },
      call: { url, timeout: `${CALL_TIMEOUT_MS}ms` },
    };
  }

  close(): void {
    this.server.close().closeAllConnections();
  }

  private async answer(id: number, inSale: boolean, response: ServerResponse): Promise<void> {
    const atMs = Date.now();
    const call = { id, atMs, overlaps: atMs < (this.underWay.get(id)?.atMs ?? 0) + CALL_TIMEOUT_MS };
    const number = this.calls.push(call);
    this.underWay.set(id, call);
    // Of a hundred calls, three are slow, and two each are answered 200 in vain, answered 500, and not answered.
    const share = this.random.between(1, 100);
    if (share <= 3) await sleep(SLOW_MS);
    const failed = share < 99 && (await this.closeOrder(id, inSale, number).catch(() => true));
    if (this.underWay.get(id) === call) this.underWay.delete(id);
    if (share === 4 || share === 5) response.destroy();
    else response.writeHead(failed || share === 6 || share === 7 ? 500 : 200).end();
  }

  private async closeOrder(id: number, inSale: boolean, number: number): Promise<false> {
    const closedHere = `SELECT id FROM orders WHERE id = ${id} AND closed_by_call = ${number}`;
    const statements = [
      `UPDATE orders SET ${closing(this.database)}, closed_by_call = ${number} WHERE id = ${id} AND status = ${UNPAID}`,
      ...(hasCoupon(id) ? [`${returningCoupons(String(id))} AND EXISTS (${closedHere})`] : []),
      ...linesOf(id, inSale).map(
        ({
          sku,
          quantity,
        }) => `UPDATE stock SET available = available + ${quantity}, reserved = reserved - ${quantity}
                                WHERE sku = ${sku} AND EXISTS (${closedHere})`,
      ),
    ];
    await this.database.sql(['BEGIN', ...statements, 'COMMIT'].join(';'));
    return false;
  }
}
