import { mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inCheckout } from '../../scripts/checkout';
import { eventually, MESSAGES_ONLY, startHttpMock, useEnvironment, watchEvents } from '../support';

const [TRACE_ID, SPAN_ID] = ['4bf92f3577b34da6a3ce929d0e0e4736', '00f067aa0ba902b7'];
const HEADERS = { traceparent: `00-${TRACE_ID}-${SPAN_ID}-01`, tracestate: 'shop=a b,vendor=7' };

describe('the recipe in docs/tracing.md', () => {
  const env = useEnvironment();
  const folder = mkdtempSync(join(tmpdir(), 'order-timeout-tracing-'));
  afterAll(() => rmSync(folder, { recursive: true }));

  test("exports the firing in the caller's trace, at the latest when the service stops", async () => {
    const page = readFileSync(inCheckout('docs/tracing.md'), 'utf8');
    writeFileSync(join(folder, 'tracing.cjs'), /```js\n(.*?)```/s.exec(page)[1]);
    symlinkSync(inCheckout('node_modules'), join(folder, 'node_modules'));
    const collector = await startHttpMock(() => ({ body: {} }));
    const exported = [...page.matchAll(/^export (\w+)="?(.*?)"?$/gm)].map(([, name, value]) => [
      name,
      value.replace('http://localhost:4318', collector.url),
    ]);
    const service = await env.serve({
      cwd: folder,
      config: MESSAGES_ONLY,
      env: { ...Object.fromEntries(exported), OTEL_BSP_SCHEDULE_DELAY: '600000' },
    });
    const events = await watchEvents(env);

    await service.request('PUT', '/v1/stock/teapot', { available: 1 });
    await service.request(
      'POST',
      '/v1/orders',
      { items: [{ sku: 'teapot', quantity: 1 }], timeout: '1s' },
      HEADERS,
    );
    const event = await eventually(() => events[0] ?? false);
    expect(await service.stop()).toBe(0);
    await collector.close();

    const [{ resource, scopeSpans }] = JSON.parse(collector.requests[0].body).resourceSpans;
    expect(resource.attributes).toContainEqual({
      key: 'service.name',
      value: { stringValue: 'order-timeout' },
    });
    const firing = scopeSpans[0].spans.find(({ name }) => name.startsWith('fire '));
    expect(firing).toMatchObject({
      traceId: TRACE_ID,
      parentSpanId: SPAN_ID,
      traceState: HEADERS.tracestate,
    });
    expect(event).toMatchObject({ ...HEADERS, traceparent: `00-${TRACE_ID}-${firing.spanId}-01` });
  });
});

describe('with no SDK', () => {
  const env = useEnvironment();
  const rule = {
    table: 'orders',
    due: { column: 'due_at' },
    when: 'open',
    set: 'open = false',
    event: 'closed',
  };
  const config = { ...MESSAGES_ONLY, rules: { close: rule } };
  let service, events;
  let lastId = 0;

  async function order(dueIn = '0s') {
    const id = String(++lastId);
    await env.sql('INSERT INTO orders VALUES ($1, true, now() + $2::interval)', [id, dueIn]);
    return id;
  }
  const eventOf = (id: string) => eventually(() => events.of(id)[0] ?? false);

  beforeAll(async () => {
    await env.sql('CREATE TABLE orders (id int PRIMARY KEY, open boolean, due_at timestamptz)');
    service = await env.serve({ config });
    events = await watchEvents(env);
  });

  test('a message that waits again has the headers, and the event gets them unchanged', async () => {
    await env.publish({ orderId: await order('31 minutes') }, '', { headers: HEADERS });
    const waiting = await eventually(() => env.channel.get('order-timeout.wait.30m', { noAck: true }));
    expect(waiting.properties.headers).toMatchObject(HEADERS);

    const id = await order();
    await env.publish({ orderId: id }, '', { headers: HEADERS });
    expect(await eventOf(id)).toMatchObject({ ...HEADERS, properties: { headers: HEADERS } });
  });

  test('a message that beats its row keeps its trace', async () => {
    await env.publish({ orderId: lastId + 1 }, '', { headers: HEADERS });
    await eventually(async () =>
      /outcome="not_found"\} [1-9]/.test((await service.request('GET', '/metrics')).body),
    );
    expect(await eventOf(await order())).toMatchObject(HEADERS);
  });

  test.each([
    ['no header', undefined],
    ['a short one', '00-abc-def-01'],
    ['a trace id of zeros', `00-${'0'.repeat(32)}-${SPAN_ID}-01`],
    ['a line break', `${HEADERS.traceparent}\r\nx-other: 1`],
    ['a number', 7],
    ['a table', { toString: 'x' }],
  ])('with %s the order closes, and no trace is stored or sent', async (_, traceparent) => {
    const id = await order();
    await env.publish({ orderId: id }, '', { headers: { ...HEADERS, traceparent } });

    expect((await eventOf(id)).text).not.toMatch(/trace/);
    expect((await eventOf(id)).properties.headers ?? {}).toEqual({});
    const stored = await env.sql('SELECT trace_context FROM order_timeout.history WHERE row_id = $1', [id]);
    expect(stored).toEqual([{ trace_context: null }]);
  });

  test('a trace that came as bytes survives parking and replay', async () => {
    const id = await order();
    const headers = {
      traceparent: Buffer.from(HEADERS.traceparent),
      tracestate: Buffer.from(HEADERS.tracestate),
    };
    await env.publish({ orderId: id, rule: 'renamed' }, '', { headers });
    await eventually(async () => (await env.depth('order-timeout.parked')) === 1);
    await service.stop();
    const renamed = { ...config, rules: { renamed: rule } };
    await env.serve({ config: renamed });
    await env.cli(['parked', 'replay'], { config: renamed });

    expect(await eventOf(id)).toMatchObject(HEADERS);
  });
});
