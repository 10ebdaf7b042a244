import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { startCloser } from '../contenders/closer';
import { fail } from '../contenders/contender';
import { orderTimeout } from '../contenders/order-timeout';
import type { Figures } from '../report/results';
import { selectNumber, waitUntil } from '../stage/observe';
import { onStage, type Stage } from '../stage/stage';
import { interleave, type Bench } from './workload';

const ANSWER_MS = 200;
export const CALL_CONCURRENCIES = [16, 64];

export const callLabel = (concurrency: number): string => `concurrency ${concurrency}`;

/** A backlog that the shop's own endpoint closes, taking 200 ms for each order. */
export function call(bench: Bench): Promise<void> {
  return interleave(
    bench,
    CALL_CONCURRENCIES.map((concurrency) => ({
      label: callLabel(concurrency),
      measure: () => onStage(bench.servers, (stage) => measure(stage, concurrency, bench.sizes.callRounds)),
    })),
  );
}

async function measure(stage: Stage, concurrency: number, rounds: number): Promise<Figures> {
  const { pool } = stage;
  const count = concurrency * rounds;
  await pool.query(`
    CREATE TABLE public.sales (id int PRIMARY KEY, status text NOT NULL, due_at timestamptz NOT NULL);
    CREATE INDEX ON public.sales (due_at) WHERE status = 'unpaid'`);
  const endpoint = await startEndpoint(stage);
  const closer = await startCloser(stage, {
    ...orderTimeout,
    settings: settings(endpoint.server, concurrency),
  });
  try {
    await pool.query(
      `INSERT INTO public.sales SELECT n, 'unpaid', now() FROM generate_series(1, ${count}) n`,
    );
    await waitUntil(
      'all were closed',
      async () => (await selectNumber(pool, 'SELECT count(*) FROM history')) >= count,
    );
  } finally {
    await closer.kill();
    endpoint.server.close();
  }
  const { calls, most, firstAtMs } = endpoint.seen;
  if (calls !== count || most > concurrency)
    throw new Error(`${calls} calls for ${count} orders, ${most} at once`);
  const lastAtMs = await selectNumber(
    pool,
    'SELECT extract(epoch FROM max(pg_xact_commit_timestamp(xmin))) * 1000 FROM history',
  );
  const perSecond = (count / (lastAtMs - firstAtMs)) * 1000;
  return { orders: count, perSecond, allowedPerSecond: (concurrency / ANSWER_MS) * 1000 };
}

async function startEndpoint({ pool }: Stage) {
  const seen = { calls: 0, now: 0, most: 0, firstAtMs: Infinity };
  const server = createServer((request, response) => {
    seen.calls++;
    seen.most = Math.max(seen.most, ++seen.now);
    seen.firstAtMs = Math.min(seen.firstAtMs, Date.now());
    const closed = pool.query(`UPDATE public.sales SET status = 'cancelled' WHERE id = $1`, [
      request.url?.slice(1),
    ]);
    Promise.all([closed, sleep(ANSWER_MS)]).then(() => {
      seen.now--;
      response.end();
    }, fail);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { server, seen };
}

function settings(server: Server, concurrency: number): string {
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/{id}`;
  const rule = {
    table: 'public.sales',
    due: 'due_at',
    when: `status = 'unpaid'`,
    done: `status = 'cancelled'`,
  };
  return JSON.stringify({
    rules: { cancel: { ...rule, call: { url, concurrency }, event: 'order.closed' } },
  });
}
