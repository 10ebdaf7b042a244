import { cli, eventually, serve } from '../support';

export const RULE = {
  table: 'orders',
  due: { column: 'created_at', after: '30m' },
  when: 'status = 0',
  set: 'status = 4',
};
export const WITHOUT_BROKER = { broker: 'off', sweep: '1s', shop: {} };

/** Runs the bundled shop until an order has closed, and then `more` with the service still running. */
export async function closesAnOrder(env, more = async (_service) => {}) {
  const config = env.AMQP_URL ? { sweep: 'off', drain: 'off' } : WITHOUT_BROKER;
  const service = await serve({ env, config });
  try {
    await service.request('PUT', '/v1/stock/teapot', { available: 1 });
    const { body } = await service.request('POST', '/v1/orders', {
      items: [{ sku: 'teapot', quantity: 1 }],
      timeout: '1s',
    });
    await eventually(async () =>
      expect((await service.request('GET', `/v1/orders/${body.id}`)).body.status).toBe('closed'),
    );
    await more(service);
  } finally {
    await service.stop();
  }
}

/** Each command ends by itself, says why, and shows no password. */
export async function expectRefusal(url, said, commands = ['serve', 'doctor']) {
  const options = { env: { DATABASE_URL: url }, config: { broker: 'off', rules: { close: RULE } } };
  for (const command of commands) {
    const { code, stdout, stderr } = await cli([command], options);
    expect({ command, code, output: stdout + stderr }).toEqual({
      command,
      code: 1,
      output: expect.stringMatching(said),
    });
    expect(stdout + stderr).not.toContain(new URL(url).password || url);
  }
}
