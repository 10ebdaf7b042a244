import { ACTIONS, useActions } from './actions';
import { eventually, metric, onEachDatabase, RULE, useTables } from './harness';

onEachDatabase((env) => {
  const shop = useTables(env);
  const world = useActions(env, { brake: { over: 50, per: '10m' } });
  let replicas;

  beforeAll(async () => {
    // A row that waits for a slot may be given back after the pause, which leaves the count short of the limit.
    world.config.rules.call.call.concurrency = 200;
    replicas = [await env.serve({ config: world.config }), await env.serve({ config: world.config })];
  });

  const status = async () => (await replicas[1].request('GET', '/v1/status')).body;
  const cli = (...args: string[]) => env.cli(args, { config: world.config });

  test.each(ACTIONS)(
    'with %s, two replicas fire exactly the limit, and go on only when told',
    async (rule) => {
      const fired = async () =>
        (await env.sql(`SELECT row_id FROM ${env.own('history')} WHERE rule = $1`, [rule])).length;
      const stopsAt = async (count: number) => {
        await eventually(
          async () =>
            expect((await status()).verdict).toMatchObject({ level: 'bad', code: 'braked', rules: [rule] }),
          40_000,
        );
        await eventually(async () => expect(await fired()).toBe(count), 40_000);
      };
      const ids = await shop.orders(180, { sku: rule });

      await env.sql('UPDATE orders SET method = $1 WHERE id BETWEEN $2 AND $3', [rule, ids[0], ids.at(-1)]);
      await env.publish({ orderIds: ids, rule });

      await stopsAt(50);
      expect(await metric(replicas[0], 'rule_paused', `rule="${rule}",by="brake"`)).toBe(1);
      expect(await cli('status')).toMatchObject({
        code: 1,
        stdout: expect.stringMatching(`^The brake has stopped the rule "${rule}"`),
      });
      const waiting = await replicas[0].request('GET', `/v1/rules/${rule}?state=overdue&limit=1000`);
      expect(waiting.body.rows.map(({ state }) => state)).toEqual(Array(130).fill('paused'));
      await replicas[0].request('POST', '/v1/resume');
      await stopsAt(50);

      await replicas[0].request('POST', '/v1/resume', { rule });
      await stopsAt(100);

      expect((await cli('resume', '--rule', rule, '--allow', '80')).code).toBe(0);
      await eventually(async () => expect(await fired()).toBe(180), 40_000);
      expect((await status()).rules.find((each) => each.rule === rule).pause).toBeNull();
      if (rule === 'set') expect(await shop.stock(rule)).toEqual({ locked: 0, available: 180 });
    },
  );
});

onEachDatabase((env) => {
  const shop = useTables(env);

  test('a batch that holds stock queues for the count, which other replicas never leave free', async () => {
    await env.serve({ config: { rules: { close: { ...RULE, brake: { over: 50, per: '10m' } } } } });
    let mostAttempts = 0;
    const closes = async (sku: string) => {
      await env.publish({ orderIds: await shop.orders(1, { sku }) });
      await eventually(async () => {
        for (const { attempts } of await env.sql(`SELECT attempts FROM ${env.own('holds')}`))
          mostAttempts = Math.max(mostAttempts, attempts);
        expect((await shop.stock(sku)).available).toBe(1);
      }, 40_000);
    };
    await closes('alone');
    let counting = true;
    const others = [1, 2, 3].map(async () => {
      const client = await env.connect();
      const pause = env.pick({ postgres: 'pg_sleep', mysql: 'sleep' });
      while (counting)
        await client.query(
          `BEGIN; SELECT rule FROM ${env.own('rule_states')} FOR UPDATE; SELECT ${pause}(0.015); COMMIT`,
        );
    });

    try {
      for (const sku of ['first', 'second', 'third']) await closes(sku);
    } finally {
      counting = false;
      await Promise.all(others);
    }

    // A busy machine may stretch a wait or two past the limit.
    expect(mostAttempts).toBeLessThan(3);
  });
});
