import { once } from 'node:events';
import { createService } from '../../dist';
import { eventually, historyOf, useEnvironment } from '../support';

// First, so that the service stops before its database is dropped.
afterAll(() => service?.stop());
const env = useEnvironment();
const behaviours = new Map<string, (call) => unknown>();
const calls = [];
let service;

beforeAll(async () => {
  await env.sql(
    `CREATE TABLE orders (id bigint PRIMARY KEY, open boolean DEFAULT true, due_at timestamptz DEFAULT now())`,
  );
  const handler = (call) => (calls.push(call), behaviours.get(call.id)(call));
  const data = { small: '12.5', large: 'id + 9007199254740992' };
  // `when` alone would go on holding for a closed row.
  const close = {
    table: 'orders',
    due: 'due_at',
    when: 'id > 0',
    done: 'NOT open',
    handler,
    data,
    timeout: '2s',
  };
  const settings = { sweep: '300ms', rules: { close } };
  service = createService({
    databaseUrl: env.databaseUrl,
    amqpUrl: env.amqpUrl,
    settings,
    logger: { info() {}, warn() {}, error() {} },
  });
  await service.start();
});

const close = ({ id }) => env.sql('UPDATE orders SET open = false WHERE id = $1', [id]);
async function order(id: string, behaviour: (call) => unknown) {
  behaviours.set(id, behaviour);
  await env.sql('INSERT INTO orders (id) VALUES ($1)', [id]);
}
const fired = (id: string) => eventually(async () => expect(await historyOf(env, id)).toHaveLength(1));
const holdOf = (id: string) =>
  eventually(async () => {
    const text = `SELECT reason, extract(epoch FROM until - updated_at)::float8 AS "waitS" FROM order_timeout.holds
                  WHERE row_id = $1 AND state = 'unconfirmed'`;
    return (await env.sql(text, [id]))[0] ?? false;
  });

test.concurrent('a handler is given the row, with no number rounded', async () => {
  await order('1', close);

  await fired('1');

  const [call, ...more] = calls.filter(({ id }) => id === '1');
  expect(call).toMatchObject({ rule: 'close', data: { small: 12.5, large: '9007199254740993' } });
  expect([call.dueAt.getTime(), more]).toEqual([(await historyOf(env, '1'))[0].due_at.getTime(), []]);
});

test.concurrent('what it throws is the reason, and it is called again', async () => {
  await order('2', () => {
    throw new Error('no\nconnection');
  });
  expect(await holdOf('2')).toMatchObject({ reason: 'the handler threw "no connection"' });

  behaviours.set('2', close);

  await fired('2');
});

test.concurrent('its signal ends at the time-out', async () => {
  await order('3', ({ signal }) => once(signal, 'abort'));

  const { reason, waitS } = await holdOf('3');

  expect([reason, waitS < 10]).toEqual(['the handler did not finish within 2000 ms', true]);
  await close({ id: '3' });
});

test.concurrent('one that ignores its signal keeps its row, and still leads to one firing', async () => {
  await order('4', () => new Promise(() => {}));
  expect((await holdOf('4')).waitS).toBeGreaterThanOrEqual(20);

  await close({ id: '4' });

  await fired('4');
  expect(calls.filter(({ id }) => id === '4')).toHaveLength(1);
});
