import { eventually, useEnvironment } from '../support';

const env = useEnvironment();

beforeAll(async () => {
  expect((await env.cli(['migrate'])).code).toBe(0);
  // Unlogged, to spare the other tests' commits. Autovacuum is off, because its reads would be counted too.
  for (const table of [
    'deliveries',
    'release_warnings',
    'order_items',
    'payments',
    'history',
    'orders',
    'outbox',
  ])
    await env.sql(`ALTER TABLE order_timeout.${table} SET UNLOGGED, SET (autovacuum_enabled = off)`);
  const loader = await env.connect();
  await loader.query(`
    SET session_replication_role = replica;
    SET search_path = order_timeout;
    INSERT INTO orders (id, expires_at)
    SELECT 1000000 + n, now() + CASE WHEN n <= 300000 THEN interval '-1 hour' ELSE interval '1 day' END + n * interval '1 ms'
    FROM generate_series(1, 1000000) n;
    -- 300,000 firings from yesterday, 700,000 over half an hour of which a quarter are the sweep's, and a quiet minute.
    INSERT INTO history (event_id, rule, row_id, source, due_at, fired_at)
    SELECT '00000000-0000-0000-0000-000000000000', 'shop.close', 3000000 + n,
           CASE WHEN hashint4(n) % 4 = 0 THEN 'sweep' ELSE 'message' END, at - interval '40 ms', at
    FROM generate_series(1, 1000000) n,
      LATERAL (SELECT now() - CASE WHEN n <= 300000 THEN interval '1 day'
                                   ELSE interval '10 minutes' + (1000000 - n) * interval '2.5 ms' END AS at) fired;
    INSERT INTO history (id, rule, row_id, source, due_at, fired_at)
    SELECT 1000000 + 3 * n, 'shop.close', n, 'read', now(), now() FROM generate_series(1, 7) n;
    INSERT INTO outbox (event, history_ids, created_at) SELECT 'order.closed', ARRAY[n], now() - n * interval '1 ms'
    FROM generate_series(1, 100000) n;
    INSERT INTO deliveries (history_id, webhook) SELECT n, 'gone' FROM generate_series(1, 100000) n`);
  await loader.end();
});

/** Runs a command, and gives the rows that Postgres read for it: the sum of what EXPLAIN ANALYZE shows for each scan. */
async function measure(...args: string[]) {
  const rowsRead = async () => {
    // A connection reports its counts at the latest as it ends.
    await eventually(async () => {
      const others = `SELECT FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'order-timeout%'`;
      expect(await env.sql(others)).toEqual([]);
    });
    const [{ rows }] = await env.sql(`
      SELECT ((SELECT sum(seq_tup_read) FROM pg_stat_user_tables) + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes))::int AS rows`);
    return rows;
  };
  const before = await rowsRead();
  const report = JSON.parse((await env.cli([...args, '--json'])).stdout);
  return { report, rows: (await rowsRead()) - before };
}

test.each(['no statistics', 'statistics'])(
  'with a million orders and %s, the reports read few rows',
  async (state) => {
    if (state === 'statistics') await env.sql('SET default_statistics_target = 10; ANALYZE');

    const status = await measure('status');
    const explanation = await measure('explain', '3500000');

    for (const filter of [
      ['--due-within', '2d'],
      ['--fired-within', '1h'],
      ['--state', 'stuck'],
    ]) {
      const first = await measure('list', ...filter);
      const second = await measure('list', ...filter, '--cursor', first.report.next);
      expect(new Set([...first.report.rows, ...second.report.rows].map(({ id }) => id)).size).toBe(100);
      expect({ filter, few: first.rows + second.rows < 2000 }).toEqual({ filter, few: true });
    }
    expect(status.rows).toBeGreaterThan(10_000);
    expect(status.rows).toBeLessThan(60_000);
    expect(explanation.report.history).toHaveLength(1);
    expect(explanation.rows).toBeLessThan(100);
    const { rules, events, webhooks, lastHour, countLimit } = status.report;
    expect([rules[0].overdue, events.unrouted, webhooks[0].failed]).toEqual([
      countLimit,
      countLimit,
      countLimit,
    ]);
    const total = (wanted: string) => lastHour.totals.find(({ source }) => source === wanted).count;
    expect(lastHour.estimated).toBe(true);
    expect(total('read')).toBe(7);
    expect((total('message') + total('sweep')) / 700_000).toBeCloseTo(1, 3);
    expect(total('sweep') / 175_000).toBeCloseTo(1, 1);
    expect(lastHour.minutes).toHaveLength(60);
    expect(lastHour.minutes[35]).toMatchObject({ medianLatenessMs: 40, p99LatenessMs: 40 });
  },
);
