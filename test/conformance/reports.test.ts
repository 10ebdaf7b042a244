import { onEachDatabase, RULE, useTables } from './harness';

// Firing is paused throughout, so that the rows written here stay as they are.
onEachDatabase((env) => {
  const shop = useTables(env);
  const config = {
    sweep: false,
    defaultTable: 'orders',
    rules: {
      close: RULE,
      remind: {
        table: 'orders',
        due: { column: 'created_at', after: '2h' },
        when: 'status = 0',
        event: 'order.reminded',
      },
    },
  };
  const json = async (...args: string[]) =>
    JSON.parse((await env.cli([...args, '--json'], { config })).stdout);
  const get = async (path: string) => (await service.request('GET', path)).body;
  const seconds = env.pick({
    postgres: 'extract(epoch FROM created_at)',
    mysql: 'UNIX_TIMESTAMP(created_at)',
  });
  const hold = (id: string, state: string, shift = 0) =>
    env.sql(
      `INSERT INTO ${env.own('holds')} (rule, row_id, due_value, state, reason, attempts)
       SELECT 'close', '${id}', ${seconds} + ${shift}, '${state}', 'the reason', 2 FROM orders WHERE id = ${id}`,
    );
  const EVENT_ID = `'00000000-0000-0000-0000-000000000000'`;
  const LINES = [{ to: 'stock', lines: [{ sku: 'tea', quantity: 2 }] }];
  const ids = {} as Record<string, string>;
  let service;

  beforeAll(async () => {
    for (const command of ['migrate', 'pause'])
      expect((await env.cli([command], { config })).stderr).toBe('');
    ids.oldest = await shop.order({ age: 3600 });
    ids.waiting = await shop.order({ age: 0 });
    ids.closed = await shop.order({ status: 4 });
    for (const name of ['failed', 'locked', 'skipped', 'moved']) ids[name] = await shop.order();
    for (const state of ['failed', 'locked', 'skipped']) await hold(ids[state], state);
    await hold(ids.moved, 'failed', 60);
    await hold(ids.closed, 'failed');

    // Firings from yesterday, more in one minute than a report reads, and the closed order's.
    const history = `${env.own('history')} (id, event_id, rule, row_id, source, due_at, fired_at)`;
    const many = (first: number, count: number, source: string, age: number) =>
      `INSERT INTO ${history} SELECT n, ${EVENT_ID}, 'close', 'other', '${source}', ${env.ago(age + 2)}, ${env.ago(age)}
       FROM ${env.numbers(first, count)}`;
    await env.sql(
      `${many(1, 500, 'sweep', 86_400)}; ${many(501, 16_000, 'message', 600)}; ${many(16_501, 1, 'read', 120)}`,
    );
    const batch = env.pick({ postgres: '{7,16501}', mysql: '[7,16501]' });
    const last = `FROM ${env.own('history')} WHERE id = 16501`;
    await env.sql(`
      UPDATE ${env.own('history')} SET row_id = '${ids.closed}', event = 'order.closed', released = '${JSON.stringify(LINES)}' WHERE id = 16501;
      INSERT INTO ${env.own('outbox')} (event, history_ids, created_at, relay_at) SELECT 'order.closed', '${batch}', fired_at, ${env.ago(-3600)} ${last};
      INSERT INTO ${env.own('release_warnings')} (history_id, kind, rule, fired_at, ${env.pick({ postgres: 'lines', mysql: '`lines`' })})
        SELECT id, 'below_zero', rule, fired_at, released ${last};
      INSERT INTO ${env.own('deliveries')} (history_id, webhook, attempts, retry_at, reason)
        VALUES (16501, 'crm', 3, ${env.ago(-3600)}, 'HTTP 500'), (16501, 'erp', 9, NULL, 'HTTP 404');
      INSERT INTO ${env.own('parked_messages')} (body, properties, reason) VALUES ('no id', '{}', 'unreadable')`);
    service = await env.serve({ config });
  }, 120_000);

  test('status counts what is overdue, set aside and undelivered', async () => {
    for (const status of [await json('status'), await get('/v1/status')]) {
      expect(Math.abs(Date.parse(status.serverTime) - Date.now())).toBeLessThan(600_000);
      expect(status).toMatchObject({
        onTime: false,
        pausedSince: expect.any(String),
        events: { pending: 2, unrouted: 0, oldestPendingMs: expect.closeTo(400_000, -6) },
        releaseWarnings: [{ rule: 'close', kind: 'below_zero', count: 1, ids: [ids.closed] }],
        webhooks: [
          {
            name: 'crm',
            configured: false,
            pending: 1,
            oldestPendingMs: expect.any(Number),
            failed: 0,
            reason: 'HTTP 500',
          },
          {
            name: 'erp',
            configured: false,
            pending: 0,
            oldestPendingMs: null,
            failed: 1,
            reason: 'HTTP 404',
          },
        ],
      });
      expect(status.rules.filter(({ error }) => error !== null)).toEqual([]);
      expect(status.rules.find(({ rule }) => rule === 'close')).toMatchObject({
        overdue: 4,
        oldestOverdue: { id: ids.oldest, overdueMs: expect.closeTo(2_100_000, -6) },
        failed: 1,
        blocked: 1,
        skipped: 1,
        held: [
          { id: ids.failed, state: 'failed', reason: 'the reason', attempts: 2 },
          { id: ids.locked, state: 'blocked' },
          { id: ids.skipped, state: 'skipped' },
        ],
      });
    }
  });

  test('the last hour leaves out older firings, and estimates a busy minute', async () => {
    const { estimated, totals, minutes } = (await get('/v1/status')).lastHour;

    expect(estimated).toBe(true);
    expect(totals).toEqual([
      { rule: 'close', source: 'message', event: null, count: 16_000 },
      { rule: 'close', source: 'read', event: 'order.closed', count: 1 },
    ]);
    expect(minutes).toHaveLength(60);
    expect(minutes.filter(({ medianLatenessMs }) => medianLatenessMs !== null)).toMatchObject([
      { firings: { message: 16_000, sweep: 0 }, medianLatenessMs: 2000, p99LatenessMs: 2000 },
      { firings: { read: 1 } },
    ]);
  });

  test('explain says why each row stays open', async () => {
    const standing = async (id: string) => (await get(`/v1/explain?id=${id}`)).rules;

    expect(await standing(ids.waiting)).toMatchObject([
      { rule: 'close', code: 'waiting', whenHolds: true, stuck: false, failure: null },
      { rule: 'remind', code: 'waiting' },
    ]);
    expect((await standing(ids.skipped))[0].code).toBe('skipped');
    expect((await standing(ids.failed))[0]).toMatchObject({
      code: 'paused',
      failure: { reason: 'the reason', attempts: 2, retryAt: null },
    });
    expect((await standing(ids.moved))[0].failure).toBeNull();
    // MySQL would read this as the number that it starts with.
    expect((await json('explain', `${ids.waiting}abc`)).rules).toEqual([]);
  });

  test('explain follows a firing to its stock and its event', async () => {
    const { rules, history } = await json('explain', ids.closed);

    expect(rules[0]).toMatchObject({ code: 'fired', whenHolds: false });
    expect(history).toMatchObject([
      {
        source: 'read',
        latenessMs: 2000,
        released: LINES,
        unmatched: [],
        warnings: [{ kind: 'below_zero', lines: LINES }],
        event: {
          relay: 'pending',
          webhooks: [
            { name: 'crm', attempts: 3, retryAt: expect.any(String) },
            { name: 'erp', attempts: 9, retryAt: null },
          ],
        },
      },
    ]);
  });

  test('parked messages, metrics and readiness are reported', async () => {
    for (const parked of [await json('parked', 'list'), await get('/v1/parked')])
      expect(parked).toMatchObject({ total: 1, messages: [{ body: 'no id', reason: 'unreadable' }] });
    const metrics = await get('/metrics');
    expect(metrics).toMatch(/connection_up\{to="postgres"\} 1\n/);
    expect(metrics).toMatch(/overdue\w*\{rule="close"\} 4\n/);
    expect(await get('/readyz')).toMatchObject({ degraded: [{ part: 'firing' }] });
  });
});
