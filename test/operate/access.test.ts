import { MESSAGES_ONLY, useEnvironment } from '../support';

const env = useEnvironment();
const bearer = (token: string) => ({ authorization: `Bearer ${token}` });
let service;

beforeAll(async () => {
  service = await env.serve({
    config: MESSAGES_ONLY,
    env: { API_TOKEN: 'to-act', API_READ_TOKEN: 'to-look' },
  });
});

test('API_READ_TOKEN is let into every route that reads, and into no other', async () => {
  const { paths } = (await service.request('GET', '/openapi.json')).body;
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => [method.toUpperCase(), path]),
  );
  expect(routes.filter(([method]) => method !== 'GET').length).toBeGreaterThan(10);

  for (const [method, path] of routes) {
    const { status, body } = await service.request(
      method,
      path.replace(/[{}]/g, ''),
      undefined,
      bearer('to-look'),
    );
    if (method === 'GET') expect([401, 403]).not.toContain(status);
    else expect([path, status, body.code]).toEqual([path, 403, 'read_only']);
  }
  expect((await service.request('GET', '/v1/status', undefined, bearer('to-look'))).body).toMatchObject({
    mayAct: false,
    pausedSince: null,
  });
});

test("where a proxy adds the token, another site's form still cannot act", async () => {
  const answer = await service.request('POST', '/v1/pause', undefined, {
    ...bearer('to-act'),
    'sec-fetch-site': 'cross-site',
  });

  expect([answer.status, answer.body.code]).toEqual([403, 'forbidden_origin']);
  expect(await env.sql('SELECT FROM order_timeout.pause')).toEqual([]);
});
