import { parseSettings } from '../../src/config/load-settings';
import { stringify } from 'yaml';
import { sqlFromGuide } from '../examples/example';
import {
  eventually,
  firingOf,
  historyOf,
  metric,
  OWN_RULE,
  OWN_TABLES,
  ownTables,
  startHttpMock,
  useEnvironment,
  watchEvents,
} from '../support';

const LATE = 'close.late-payment';
const latePayment = { when: `status = 1 AND coalesce(note, '1')::int > 0` };
const config = { sweep: '200ms', rules: { close: { ...OWN_RULE, latePayment } } };

describe('a running service', () => {
  const env = useEnvironment();
  const shop = ownTables(env);
  let service, replica, events;

  const setStatus = (id: string, status: number) =>
    env.sql('UPDATE sales.orders SET status = $2 WHERE id = $1', [id, status]);
  const closed = async () => (await firingOf(env, await shop.order(), 'close')).row_id;
  const noticesOf = async (id: string) => (await historyOf(env, id)).filter(({ rule }) => rule === LATE);
  const problems = async () => (await service.request('GET', '/v1/status')).body.problems;

  /** Brings the next round forward, and waits for its end. */
  async function round(span = 'recent', rules = 1) {
    const [{ now }] = await env.sql('SELECT now()::text');
    const between = 'span = $1 AND after_id IS NULL';
    await eventually(async () => {
      const scans = 'order_timeout.late_payment_scans';
      await env.sql(`UPDATE ${scans} SET next_at = now() WHERE ${between} AND started_at < $2`, [span, now]);
      const ended = `SELECT FROM ${scans} WHERE ${between} AND started_at >= $2 AND next_at >= started_at + '20s'`;
      return (await env.sql(ended, [span, now])).length === rules;
    }, 60_000);
  }

  beforeAll(async () => {
    await env.sql(OWN_TABLES);
    await env.cli(['migrate']);
    // Ten days of closes, a minute apart, among another rule's.
    await env.sql(`
      INSERT INTO sales.orders (id, status) SELECT -age, 4 FROM generate_series(1, 14400) age;
      INSERT INTO order_timeout.history (rule, row_id, source, fired_at)
      SELECT rule, -age, 'sweep', now() - age * interval '1 minute'
      FROM generate_series(14400, 1, -1) age, unnest('{close, other}'::text[]) rule ORDER BY age DESC;
      UPDATE sales.orders SET status = 1 WHERE id IN (-14000, -10200, -10000, -5000, -30)`);
    [service, replica] = await Promise.all([env.serve({ config }), env.serve({ config })]);
    events = await watchEvents(env, 'order.paid_after_close');
  });

  test('finds payments for every close of the last week, once between two replicas', async () => {
    await round('all');

    const notices = await env.sql('SELECT row_id FROM order_timeout.history WHERE rule = $1 ORDER BY 1', [
      LATE,
    ]);
    expect(notices.map(({ row_id }) => row_id)).toEqual(['-10000', '-30', '-5000']);
    const pauses = `SELECT span, (next_at - started_at)::text AS every FROM order_timeout.late_payment_scans ORDER BY 1`;
    await eventually(async () =>
      expect(await env.sql(pauses)).toEqual([
        { span: 'all', every: '00:30:00' },
        { span: 'recent', every: '00:00:20' },
      ]),
    );
    await env.sql('UPDATE sales.orders SET status = 4 WHERE id < 0');
  });

  test('raises the event once, and shows it until the order is refunded', async () => {
    const [id, neverClosed, again] = [await closed(), await shop.order({ status: 1 }), await closed()];
    await env.sql('UPDATE sales.stock SET locked = 2 WHERE sku = $1', [`sku-${again}`]);
    await setStatus(again, 0);
    await eventually(async () => (await historyOf(env, again)).length === 2);
    await env.sql('UPDATE sales.orders SET status = 1 WHERE id IN ($1, $2)', [id, again]);

    await Promise.all([round(), round('all')]);

    await eventually(() => expect(events.of(id)).toHaveLength(1));
    const { fired_at, due_at } = await firingOf(env, id, 'close');
    expect(Object.keys(events.of(id)[0].data)).toEqual(['rule', 'dueAt', 'closedAt']);
    expect(events.of(id)[0].data).toMatchObject({ rule: 'close' });
    expect(Math.abs(Date.parse(events.of(id)[0].data.closedAt) - fired_at)).toBeLessThanOrEqual(1);
    expect(Math.abs(Date.parse(events.of(id)[0].data.dueAt) - due_at)).toBeLessThanOrEqual(1);
    const counts = await Promise.all(
      [id, again, neverClosed].map(async (each) => (await noticesOf(each)).length),
    );
    expect(counts).toEqual([1, 1, 0]);
    expect(await problems()).toContainEqual(
      expect.objectContaining({
        code: 'late_payment',
        subject: 'close',
        detail: expect.stringContaining(id),
      }),
    );
    expect(await metric(service, 'late_payments', 'rule="close"')).toBe(2);
    expect((await env.cli(['explain', `0${id}`], { config })).stdout).toContain(
      'paid after it had been closed',
    );

    await env.sql('UPDATE sales.orders SET status = 6 WHERE id IN ($1, $2)', [id, again]);
    await eventually(async () => !(await problems()).some(({ code }) => code === 'late_payment'));
  });

  test('a row on which the condition raises is named, and hides no other', async () => {
    const [bad, paid] = [await closed(), await closed()];
    await env.sql(`UPDATE sales.orders SET status = 1, note = 'x' WHERE id = $1`, [bad]);
    await setStatus(paid, 1);

    await round();

    expect(await noticesOf(paid)).toHaveLength(1);
    const unchecked = async () => (await problems()).find(({ code }) => code === 'late_payment_unchecked');
    await eventually(async () => expect((await unchecked()).detail).toContain(`row "${bad}": invalid input`));
    await env.sql('UPDATE sales.orders SET note = NULL');
    await Promise.all([round(), round('all')]);
    expect(await noticesOf(bad)).toHaveLength(1);
    await eventually(async () => (await unchecked()) === undefined);
  });

  test("the guide's trigger refuses a late payment, also one that waited for the close", async () => {
    await env.sql(sqlFromGuide('Refuse to mark a closed order paid'));
    await expect(setStatus(await closed(), 1)).rejects.toMatchObject({ code: '23514' });

    const [onTime, racing] = [await shop.order({ age: '0s' }), await shop.order({ age: '0s' })];
    await setStatus(onTime, 1);
    const closer = await env.connect();
    await closer.query(`BEGIN; UPDATE sales.orders SET status = 4 WHERE id = ${racing}`);
    const payment = setStatus(racing, 1).catch((error) => error);
    const waiting = `SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`;
    await eventually(async () => (await env.sql(waiting)).length > 0);
    await closer.query('COMMIT');

    expect(await payment).toMatchObject({ code: '23514' });
    expect([await shop.status(onTime), await shop.status(racing)]).toEqual([1, 4]);
  });

  test('a restart repeats no event, and a close by "call" is watched too', async () => {
    const notices = () =>
      env.sql(`SELECT rule, row_id FROM order_timeout.history WHERE source = 'scan' ORDER BY id`);
    const before = await notices();
    await Promise.all([service.stop(), replica.stop()]);
    const id = await shop.order({ status: 7 });
    const endpoint = await startHttpMock(async () => void (await setStatus(id, 8)));
    const { table, due } = OWN_RULE;
    const call = { url: endpoint.url };
    const cancel = {
      table,
      due,
      when: 'status = 7',
      done: 'status = 8',
      call,
      data: { method: 'method' },
      latePayment,
    };
    await env.serve({ config: { ...config, rules: { ...config.rules, cancel } } });
    await firingOf(env, id, 'cancel');
    await setStatus(id, 1);

    await round('all', 2);

    expect(await notices()).toEqual([...before, { rule: 'cancel.late-payment', row_id: id }]);
    await eventually(() =>
      expect(events.of(id)).toMatchObject([{ data: { rule: 'cancel', data: { method: 'card' } } }]),
    );
    await endpoint.close();
  });

  test('does not start on a condition that Postgres refuses', async () => {
    const rules = { close: { ...OWN_RULE, latePayment: { when: 'state = 1' } } };
    expect((await env.cli(['serve'], { config: { rules } })).stderr).toContain(
      'rules.close.latePayment.when',
    );
  });
});

test.each([
  [{ ...config, retention: '1d' }, /latePayment: Watches a close for 7d, but history keeps it for only 1d/],
  [{ rules: { remind: { table: 'orders', due: 'at', latePayment } } }, /Is only for a rule that closes rows/],
  [{ rules: { close: { ...OWN_RULE, latePayment: { within: '1d' } } } }, /latePayment.when: Is required/],
])('settings that could never notice one are refused: %#', (settings, message) => {
  expect(() => parseSettings(stringify(settings))).toThrow(message);
});
