import Ajv from 'ajv/dist/2020';
import addFormats from 'ajv-formats';
import { eventually, MESSAGES_ONLY, useEnvironment } from '../support';

const TOKEN = 'right-token';
const BEARER = { authorization: `Bearer ${TOKEN}` };

const env = useEnvironment();
const ajv = addFormats(new Ajv({ allowUnionTypes: true }));
const answered = new Set<string>();
let service, document;

beforeAll(async () => {
  service = await env.serve({ config: MESSAGES_ONLY, env: { API_TOKEN: TOKEN } });
  document = (await service.request('GET', '/openapi.json')).body;
});

const operations = () =>
  Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ path, method: method.toUpperCase(), operation })),
  );

/** Makes the request, and holds the answer against the description. `{a}` stands for a parameter whose value is "a". */
async function expectDescribed(
  status: number,
  method: string,
  target: string,
  body?,
  headers: object = BEARER,
) {
  const shape = (path: string) => path.replace(/\{.*?\}/g, '{}').replace(/\?.*/, '');
  const { path, operation } = operations().find(
    (found) => found.method === method && shape(found.path) === shape(target),
  );
  const answer = await service.request(method, target.replace(/[{}]/g, ''), body, headers);
  expect({ target, ...answer }).toMatchObject({ target, status });
  answered.add(`${method} ${path} ${status}`);
  const { content } = operation.responses[status];
  if (status === 204) return expect([content, answer.body]).toEqual([undefined, '']);
  ajv.validate(content[answer.headers['content-type'].split(';')[0]].schema, answer.body);
  expect({ target, errors: ajv.errors }).toEqual({ target, errors: null });
  if (body && status < 300)
    expect(ajv.validate(operation.requestBody.content['application/json'].schema, body)).toBe(true);
  return answer.body;
}

test('every success that it describes is given, and is as described', async () => {
  const items = [{ sku: 'tea', quantity: 1 }];
  await env.publish('{unreadable');
  await expectDescribed(200, 'PUT', '/v1/stock/{tea}', { available: 9 });
  await expectDescribed(200, 'GET', '/v1/stock/{tea}');
  for (const id of ['paid', 'cancelled', 'closed'])
    await expectDescribed(201, 'POST', '/v1/orders', { id, items, timeout: '1h' });
  await expectDescribed(200, 'POST', '/v1/orders', { id: 'paid', items });
  await expectDescribed(200, 'POST', '/v1/orders/{paid}/payments', { paymentId: 'p' });
  await expectDescribed(200, 'POST', '/v1/orders/{cancelled}/cancel');
  await expectDescribed(200, 'PATCH', '/v1/orders/{closed}', { expiresAt: '2020-01-01T00:00:00Z' });
  await expectDescribed(200, 'GET', '/v1/orders/{closed}');
  await expectDescribed(200, 'GET', '/v1/rules/{shop.close}/{closed}');
  for (const status of [201, 200])
    await expectDescribed(status, 'PUT', '/v1/timers/{t}', { delay: '1h', event: 'rang', data: { a: 1 } });
  await expectDescribed(200, 'GET', '/v1/timers/{t}');
  await expectDescribed(204, 'DELETE', '/v1/timers/{t}');
  await eventually(async () => expect((await expectDescribed(200, 'GET', '/v1/parked')).total).toBe(1));
  await expectDescribed(201, 'POST', '/v1/orders', { id: 'open', items });
  await expectDescribed(200, 'POST', '/v1/rules/{shop.close}/{open}/postpone', {
    by: '10m',
    reason: 'asked',
  });
  await expectDescribed(200, 'GET', '/v1/rules/{shop.close}?state=postponed');
  await expectDescribed(200, 'DELETE', '/v1/rules/{shop.close}/{open}/postpone');
  await expectDescribed(200, 'POST', '/v1/rules/{shop.close}/{open}/fire', { reason: 'asked' });
  for (const path of ['pause', 'resume', 'retry/rows', 'retry/webhooks', 'retry/events'])
    await expectDescribed(200, 'POST', `/v1/${path}`, { reason: 'asked' });
  for (const path of ['replay', 'discard'])
    await expectDescribed(200, 'POST', `/v1/parked/${path}`, { all: true });
  for (const path of ['/v1/status', '/v1/explain?id=open', '/v1/explain?id=closed', '/v1/explain?id=paid'])
    await expectDescribed(200, 'GET', path);
  for (const path of ['/healthz', '/readyz', '/metrics', '/openapi.json'])
    await expectDescribed(200, 'GET', path, undefined, {});

  const successes = operations().flatMap(({ method, path, operation }) =>
    Object.keys(operation.responses).flatMap((status) =>
      // A 202 needs a rule with a call, and is tested with the acts.
      Number(status) < 300 && status !== '202' ? `${method} ${path} ${status}` : [],
    ),
  );
  expect([...answered].sort()).toEqual(successes.sort());
});

test('error answers are as described', async () => {
  const order = (id: string, sku: string, quantity: number) => ({ id, items: [{ sku, quantity }] });
  await expectDescribed(400, 'POST', '/v1/orders', { items: [] });
  await expectDescribed(400, 'GET', '/v1/explain');
  for (const path of [
    'stock/{no}',
    'orders/{no}',
    'timers/{no}',
    'rules/{no}/{no}',
    'rules/{shop.close}/{no}',
  ])
    await expectDescribed(404, 'GET', `/v1/${path}`);
  for (const body of [order('a', 'none', 1), order('a', 'tea', 99), order('paid', 'tea', 2)])
    await expectDescribed(409, 'POST', '/v1/orders', body);
  await expectDescribed(409, 'PATCH', '/v1/orders/{paid}', { timeout: '1h' });
  await expectDescribed(409, 'POST', '/v1/orders/{paid}/cancel');
  await expectDescribed(409, 'POST', '/v1/orders/{closed}/payments', { paymentId: 'p' });
  await expectDescribed(415, 'POST', '/v1/orders', 'id=1', { ...BEARER, 'content-type': 'text/plain' });
});

test('every route under /v1 asks for the token, and says so', async () => {
  expect(document.components.securitySchemes.apiToken).toMatchObject({ type: 'http', scheme: 'bearer' });
  for (const { method, path, operation } of operations()) {
    const guarded = path.startsWith('/v1/');
    expect(operation.security).toEqual(guarded ? [{ apiToken: [] }] : []);
    for (const token of guarded ? [undefined, 'wrong-token', TOKEN.slice(0, -1), `${TOKEN}x`] : [])
      await expectDescribed(401, method, path, undefined, token ? { authorization: `Bearer ${token}` } : {});
  }
});
