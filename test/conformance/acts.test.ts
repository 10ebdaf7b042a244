import { ACTIONS, useActions } from './actions';
import { eventually, firingOf, historyOf, onEachDatabase, useTables } from './harness';

const HOSTILE = `'); DROP TABLE orders; -- \\ <b> 银行 $1 ?`;

onEachDatabase((env) => {
  const shop = useTables(env);
  const world = useActions(env);
  let service, other;

  beforeAll(async () => {
    service = await env.serve({ config: world.config });
    other = await env.serve({ config: world.config });
  });

  const act = (path: string, body?: object, headers?: object) =>
    service.request('POST', `/v1/${path}`, body, headers);
  const cli = (...args: string[]) => env.cli(args, { config: world.config });
  const explain = async (id: string) => (await other.request('GET', `/v1/explain?id=${id}`)).body.tables[0];
  const makeOverdue = (id: string) =>
    env.sql(`UPDATE orders SET created_at = ${env.ago(1860)} WHERE id = $1`, [id]);
  /** Once a later order has closed, the rule has had its chance at all earlier ones. */
  const rulePasses = async (rule: string) => firingOf(env, await shop.order({ method: rule }), rule);

  describe.each(ACTIONS)('with %s', (rule) => {
    const waiting = () => shop.order({ method: rule, age: 60 });

    test('a postponement outlasts the deadline, a wake-up and a read, and the row fires when it ends', async () => {
      const id = await waiting();
      const before = await env.sql('SELECT * FROM orders WHERE id = $1', [id]);
      const own = (await service.request('GET', `/v1/rules/${rule}/${id}`)).body.dueAt;

      const { status, body } = await act(`rules/${rule}/${id}/postpone`, { by: '10m', reason: HOSTILE });

      expect([status, body.state]).toEqual([200, 'waiting']);
      expect(Date.parse(body.dueAt) - Date.parse(own) - 600_000).toBeLessThanOrEqual(1);
      expect(Date.parse(body.dueAt) - Date.parse(own)).toBeGreaterThanOrEqual(600_000);
      expect(await env.sql('SELECT * FROM orders WHERE id = $1', [id])).toEqual(before);
      await makeOverdue(id);
      await env.publish({ orderId: id, rule });
      await rulePasses(rule);
      expect((await other.request('GET', `/v1/rules/${rule}/${id}`)).body).toMatchObject({
        state: 'waiting',
        dueAt: body.dueAt,
      });
      expect(await historyOf(env, id)).toEqual([]);
      expect((await explain(id)).acts).toMatchObject([
        { kind: 'postpone', rule, reason: HOSTILE, until: body.dueAt },
      ]);

      const until = new Date(Date.now() + 3000).toISOString();
      expect((await act(`rules/${rule}/${id}/postpone`, { until })).body.dueAt).toBe(until);
      await firingOf(env, id, rule);
      const [step] = (await explain(id)).history;
      expect(step.firedAt >= until).toBe(true);
      expect(Date.parse(step.firedAt) - step.latenessMs).toBeGreaterThanOrEqual(Date.parse(until) - 1);
    });

    test('an exempt row stays until that is taken back, even through "retry rows --skipped"', async () => {
      const id = await waiting();
      expect((await act(`rules/${rule}/${id}/postpone`, { forever: true })).body.state).toBe('skipped');
      await makeOverdue(id);
      expect((await act('retry/rows', { skipped: true })).body).toEqual({ retried: 0 });
      await rulePasses(rule);
      expect(await historyOf(env, id)).toEqual([]);
      expect(
        (await service.request('GET', '/v1/status')).body.rules.find((each) => each.rule === rule).overdue,
      ).toBe(0);

      expect((await service.request('DELETE', `/v1/rules/${rule}/${id}/postpone`)).status).toBe(200);

      await firingOf(env, id, rule);
    });

    test('firing now acts once, ahead of the deadline, and never on a paid order', async () => {
      const [id, paid] = [await waiting(), await shop.order({ method: rule, age: 60, status: 1 })];

      const answers = await Promise.all(
        [1, 2, 3].map(() => act(`rules/${rule}/${id}/fire`, { reason: 'asked' })),
      );
      const refused = await act(`rules/${rule}/${paid}/fire`);

      expect(answers.map(({ status }) => status)).toContain(200);
      expect(await historyOf(env, id)).toMatchObject([{ rule, source: 'request' }]);
      expect(await shop.status(id)).toBe(rule === 'notify' ? 0 : 4);
      expect([refused.status, refused.body.code, await shop.status(paid)]).toEqual([409, 'not_eligible', 1]);
      expect(await shop.stock(`sku-${paid}`)).toEqual({ locked: 2, available: 0 });
      expect((await act(`rules/${rule}/${id}/postpone`, { by: '1m' })).body.code).toBe('not_eligible');
    });

    test('of a postponement and the close that race, exactly the one that was answered happens', async () => {
      const ids = [];
      for (let count = 0; count < 12; count++) ids.push(await waiting());

      await env.sql(`UPDATE orders SET created_at = ${env.ago(1860)} WHERE id IN (${ids})`);
      const answers = await Promise.all(
        ids.map(async (id, index) => {
          if (index % 3) void other.request('GET', `/v1/rules/${rule}/${id}`);
          if (index % 2) await env.publish({ orderId: id, rule });
          return act(`rules/${rule}/${id}/postpone`, { by: '1h' });
        }),
      );

      for (const [index, { status }] of answers.entries())
        if (status !== 200) await firingOf(env, ids[index], rule);
      await rulePasses(rule);
      for (const [index, { status }] of answers.entries()) {
        expect([200, 409]).toContain(status);
        expect(await historyOf(env, ids[index])).toHaveLength(status === 200 ? 0 : 1);
        if (status === 200) expect(await shop.status(ids[index])).toBe(0);
      }
    });

    test('a pause stops that rule on every replica, and no other', async () => {
      expect((await act('pause', { rule, reason: 'gateway down' })).body).toMatchObject({ paused: true });
      const id = await shop.order({ method: rule });
      await env.publish({ orderId: id, rule });
      await rulePasses(rule === 'set' ? 'call' : 'set');

      expect((await act(`rules/${rule}/${id}/fire`)).body.code).toBe('paused');
      expect((await other.request('GET', `/v1/rules/${rule}/${id}`)).body.state).toBe('paused');
      const { verdict, rules } = (await other.request('GET', '/v1/status')).body;
      expect(verdict).toMatchObject({ code: 'rule_paused', rules: [rule] });
      expect(rules.find((each) => each.rule === rule).pause).toMatchObject({
        reason: 'gateway down',
        byBrake: false,
      });
      expect(await historyOf(env, id)).toEqual([]);

      await act('resume', { rule });
      await firingOf(env, id, rule);
    });
  });

  test('firing now waits for a payment that is under way, and then leaves the order alone', async () => {
    const id = await shop.order({ method: 'set', age: 60 });
    const payment = await env.connect();
    await payment.query('BEGIN');
    await payment.query('UPDATE orders SET status = 1 WHERE id = $1', [id]);

    const firing = act(`rules/set/${id}/fire`);
    await rulePasses('set');
    await payment.query('COMMIT');

    expect((await firing).status).not.toBe(200);
    expect([await shop.status(id), await historyOf(env, id)]).toEqual([1, []]);
  });

  test('while the shop is being called, a postponement is refused, and a 202 is passed on', async () => {
    const id = await shop.order({ method: 'call', age: 60 });
    world.behaviours.set(id, () => ({ status: 202 }));

    expect((await act(`rules/call/${id}/fire`)).status).toBe(202);
    expect((await act(`rules/call/${id}/postpone`, { by: '1h' })).body.code).toBe('call_under_way');

    await env.sql('UPDATE orders SET status = 4 WHERE id = $1', [id]);
    await firingOf(env, id, 'call', 60_000);
  });

  test('a postponement beats a "proceed" that arrives after it', async () => {
    const id = await shop.order({ method: 'confirm', age: 60 });
    let answered;
    world.behaviours.set(id, async () => {
      answered = await act(`rules/confirm/${id}/postpone`, { by: '1h' });
      return { body: { decision: 'proceed' } };
    });
    await makeOverdue(id);

    await eventually(() => expect(answered.status).toBe(200));
    await rulePasses('confirm');
    expect(await shop.status(id)).toBe(0);
  });

  test('requests with one Idempotency-Key act once, and the key serves for nothing else', async () => {
    const id = await shop.order({ method: 'set', age: 60 });
    const send = (by: string) => act(`rules/set/${id}/postpone`, { by }, { 'idempotency-key': `key-${id}` });

    const answers = await Promise.all([send('10m'), send('10m'), send('10m')]);

    expect(new Set(answers.map(({ status, body }) => `${status} ${body.dueAt}`)).size).toBe(1);
    expect((await explain(id)).acts).toHaveLength(1);
    expect((await send('20m')).body.code).toBe('idempotency_conflict');
  });

  test.each([
    [{}, 400],
    [{ by: '10m', forever: true }, 400],
    [{ by: '10' }, 400],
    [{ by: '0s' }, 400],
    [{ by: '10m', reason: 'x'.repeat(1001) }, 400],
    [{ until: '2020-01-01T00:00:00Z' }, 409],
  ])('the postponement %j is refused', async (body, status) => {
    const id = await shop.order({ method: 'set', age: 60 });
    expect((await act(`rules/set/${id}/postpone`, body)).status).toBe(status);
    expect((await explain(id)).acts).toEqual([]);
  });

  test('the commands do the same, and "explain" shows each act with its reason', async () => {
    const id = await shop.order({ method: 'call', age: 60 });

    expect(await cli('postpone', id, '--by', '10m')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('--rule'),
    });
    expect(
      (await cli('postpone', id, '--rule', 'call', '--by', '10m', '--reason', 'slow \u001b[2J bank')).stdout,
    ).toMatch(/^call fires for "\d+" at .*, in 3\dm/);
    expect((await cli('pause', '--rule', 'cal')).stderr).toMatch('There is no rule "cal"');
    expect((await cli('fire', id, '--rule', 'call', '--reason', 'changed their mind')).code).toBe(0);

    expect((await cli('explain', id)).stdout).toMatch(
      /On request, it was closed[^]*postpone call[^]*slow \\u\{1b\}\[2J bank[^]*fire call[^]*changed their mind/,
    );
  });
});
