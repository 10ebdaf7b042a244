import { eventually, firingOf, MESSAGES_ONLY, onEachDatabase, RULE, useTables } from './harness';

onEachDatabase((env) => {
  const shop = useTables(env);
  let service, config;

  beforeAll(async () => {
    await env.sql(`ALTER TABLE orders ADD COLUMN paid_at ${env.instant} NULL`);
    await env.sql(
      `ALTER TABLE orders ADD CONSTRAINT frozen_stays_open CHECK (status <> 4 OR coalesce(note, '') <> 'frozen')`,
    );
    await env.sql(
      `CREATE TABLE refunds (id bigint PRIMARY KEY, state varchar(9), asked_at ${env.instant} NOT NULL)`,
    );
    config = {
      ...MESSAGES_ONLY,
      defaultTable: 'orders',
      rules: {
        close: {
          ...RULE,
          data: { note: 'note', big: 'id + 9007199254740992' },
          latePayment: { when: 'status = 1', within: '20s' },
        },
        refund: {
          table: 'refunds',
          due: { column: 'asked_at', after: '1d' },
          when: "state = 'asked'",
          set: "state = 'done'",
        },
      },
    };
    service = await env.serve({ config });
  });

  const get = (path: string) => service.request('GET', `/v1/${path}`);
  const close = async (id: string) => {
    await env.publish({ orderId: id });
    await firingOf(env, id);
    return id;
  };

  async function listAll(query: string, limit = 7) {
    const rows = [];
    for (let cursor = ''; ;) {
      const { status, body } = await get(`rules/close?${query}&limit=${limit}${cursor}`);
      expect({ status, body }).toMatchObject({ status: 200 });
      expect(body.rows.length).toBeLessThanOrEqual(limit);
      rows.push(...body.rows);
      if (body.next === null) return rows;
      cursor = `&cursor=${body.next}`;
    }
  }
  const idsIn = async (query: string) => (await listAll(query)).map(({ id }) => id);

  test('the rows that are about to close come in pages, earliest first, and looking fires nothing', async () => {
    const overdue = await shop.order({ note: '<b>"é' });
    const soon = await shop.orders(20, { age: 25 * 60 });
    const [later, paid] = [await shop.order({ age: 60 }), await shop.order({ age: 25 * 60, status: 1 })];
    await service.request('POST', `/v1/rules/close/${soon[0]}/postpone`, { by: '20m', reason: 'asked' });
    await service.request('POST', `/v1/rules/close/${soon[1]}/postpone`, { forever: true });

    const rows = await listAll('dueWithin=10m');

    expect(rows.map(({ id }) => id)).toEqual([overdue, ...soon.slice(2)]);
    expect(rows[0]).toMatchObject({
      state: 'overdue',
      firedAt: null,
      data: { note: '<b>"é', big: String(BigInt(overdue) + 2n ** 53n) },
    });
    expect(rows[1].state).toBe('waiting');
    expect(await idsIn('dueWithin=1h')).toEqual([overdue, soon[0], ...soon.slice(2), later]);
    expect(await listAll('state=postponed')).toMatchObject([
      { id: soon[0], state: 'waiting', postponed: true, reason: 'asked' },
      { id: soon[1], state: 'skipped', postponed: true },
    ]);
    expect([await shop.status(overdue), await shop.status(paid)]).toEqual([0, 1]);
    await close(overdue);
  });

  test('the rows that just closed come newest first, with their data', async () => {
    const earlier = await idsIn('firedWithin=1h');
    const ids = [];
    for (let count = 0; count < 9; count++) ids.unshift(await close(await shop.order({ note: 'n' })));
    await env.sql(`UPDATE ${env.own('history')} SET fired_at = ${env.ago(7200)} WHERE row_id = $1`, [ids[8]]);

    const rows = await listAll('firedWithin=1h');

    expect(rows.map(({ id }) => id)).toEqual([...ids.slice(0, 8), ...earlier]);
    expect(rows[0]).toMatchObject({ state: 'fired', firedAt: expect.any(String), data: { note: 'n' } });
    expect(await idsIn('firedWithin=1d')).toEqual([...ids, ...earlier]);
  });

  test('stuck rows are those that failed, then those that nothing has got to', async () => {
    const ids = await shop.orders(60);
    await env.sql(`UPDATE orders SET note = 'frozen' WHERE id IN (${ids})`);
    await env.publish({ orderIds: ids });
    await eventually(async () => expect(await idsIn('state=failed')).toEqual(ids));
    const forgotten = await shop.order();
    await env.sql('UPDATE orders SET status = 1 WHERE id = $1', [ids[0]]);

    const rows = await listAll('state=stuck');

    expect(rows.map(({ id }) => id)).toEqual([...ids.slice(1), forgotten]);
    expect(rows[0]).toMatchObject({ state: 'failed', reason: expect.stringContaining('frozen_stays_open') });
    expect((await env.cli(['status'], { config })).stdout).toMatch('close: these are 5 of 59.');
    expect((await env.cli(['list', '--state', 'failed', '--limit', '2'], { config })).stdout).toMatch(
      new RegExp(`${ids[1]} +failed.*frozen_stays_open[^]*add --cursor \\S+`),
    );

    await env.sql('UPDATE orders SET note = NULL');
    const retried = await service.request('POST', '/v1/retry/rows', {
      rule: 'close',
      ids: [ids[1]],
      reason: 'mended',
    });
    expect(retried.status).toBe(200);
    await firingOf(env, ids[1]);
  });

  test("a look-up is grouped by table, and tells each row's story", async () => {
    const story = async (id: string) => (await get(`explain?id=${id}`)).body.tables[0].story;
    const [paid, cash, closed, late] = [
      await shop.order({ status: 1 }),
      await shop.order({ method: 'cash' }),
      await close(await shop.order()),
      await close(await shop.order()),
    ];
    await env.sql(
      `UPDATE orders SET status = 1, paid_at = '2026-12-01 10:00:00' WHERE id IN (${paid}, ${late})`,
    );
    await env.sql(`INSERT INTO refunds VALUES ($1, 'asked', ${env.ago(0)})`, [closed]);

    expect(await story(paid)).toMatchObject({
      code: 'paid',
      message: expect.stringMatching(/^Paid at 2026-12-01T/),
    });
    expect((await story(cash)).message).toBe('Left alone: its status is 0, its method is cash.');
    expect((await story(late)).message).toMatch(/^Paid after it closed/);
    expect((await get(`explain?id=${closed}`)).body.tables).toMatchObject([
      {
        table: expect.stringMatching(/orders$/),
        story: { message: expect.stringMatching(/^Not paid by .*, so it was closed at/) },
        values: { status: '4' },
        history: [{ rule: 'close' }],
      },
      {
        table: expect.stringMatching(/refunds$/),
        story: { unpaid: false, message: expect.stringMatching(/^Waiting: refund fires at/) },
        history: [],
      },
    ]);
    await eventually(async () =>
      expect(await listAll('state=paid_after_close')).toMatchObject([
        { id: late, noticedAt: expect.any(String) },
      ]),
    );
  });

  test.each([
    'dueWithin=10',
    'dueWithin=1m&firedWithin=1m',
    'state=failed&dueWithin=1m',
    'state=nope',
    'limit=0',
    'limit=1001',
    'duewithin=1m',
    'cursor=nope',
    `cursor=${Buffer.from(`[0,"'; --","x"]`).toString('base64url')}`,
    `firedWithin=1h&cursor=${Buffer.from('[0,"1 OR 1"]').toString('base64url')}`,
  ])('?%s is refused', async (query) => {
    expect((await get(`rules/close?${query}`)).body).toMatchObject({ status: 400, code: 'invalid_request' });
  });
});
