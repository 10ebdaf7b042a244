import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { context, propagation, SpanStatusCode, trace } from '@opentelemetry/api';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { CloudEvent } from 'cloudevents';
import { createService } from '../../dist';
import {
  eventually,
  firingOf,
  onEachDatabase,
  RULE,
  SECRET,
  startHttpMock,
  useTables,
  watchEvents,
} from './harness';

const exporter = new InMemorySpanExporter();
const provider = new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
const tracer = provider.getTracer('shop');
const TIMEOUT_SECONDS = 30 * 60;

/** As the instrumentation of fetch does. */
const injectIntoFetch = ({ request }) =>
  propagation.inject(context.active(), request, { set: (to, name, value) => to.addHeader(name, value) });

beforeAll(() => {
  provider.register();
  subscribe('undici:request:create', injectIntoFetch);
});
afterAll(async () => {
  unsubscribe('undici:request:create', injectIntoFetch);
  for (const api of [trace, context, propagation]) api.disable();
  await provider.shutdown();
});

const headerOf = (span) => `00-${span.spanContext().traceId}-${span.spanContext().spanId}-01`;
const childrenOf = (parent, name: string) =>
  exporter
    .getFinishedSpans()
    .filter((span) => span.name === name && span.parentSpanContext?.spanId === parent.spanContext().spanId);
const childOf = (parent, name: string) => eventually(() => childrenOf(parent, name)[0] ?? false);
const spanFor = (id: string, name: string) =>
  eventually(
    () =>
      exporter
        .getFinishedSpans()
        .findLast((span) => span.name === name && span.attributes['order_timeout.ids'].includes(id)) ?? false,
  );

async function checkout(work: (span) => Promise<unknown>) {
  const span = tracer.startSpan('checkout');
  await context.with(trace.setSpan(context.active(), span), () => work(span));
  span.end();
  return span;
}

onEachDatabase((env) => {
  const shop = useTables(env);
  let mock, service, events;

  const cancel = (id: string) => env.sql('UPDATE orders SET status = 4 WHERE id = $1', [id]);
  const sent = (path: string, id: string) =>
    mock.requests.filter(
      ({ path: to, body }) => to === path && (JSON.parse(body).subject ?? JSON.parse(body).id) === id,
    );
  const eventOf = (id: string) => eventually(() => events.of(id)[0] ?? false);

  async function start(more: object) {
    const paidBy = (method: string) => ({
      table: 'orders',
      due: RULE.due,
      when: `status = 0 AND method = '${method}'`,
      event: 'order.closed',
    });
    const handler = ({ id }) =>
      tracer.startActiveSpan('cancel', (span) => cancel(id).finally(() => span.end()));
    const settings = {
      webhooks: [{ name: 'erp', url: `${mock.url}/hook`, secret: SECRET }],
      rules: {
        close: RULE,
        ask: { ...paidBy('ask'), set: 'status = 4', confirm: { url: `${mock.url}/confirm`, secret: SECRET } },
        remote: { ...paidBy('call'), done: 'status = 4', call: { url: `${mock.url}/cancel` } },
        local: { ...paidBy('handler'), done: 'status = 4', handler },
      },
      ...more,
    };
    const logger = { info() {}, warn() {}, error() {} };
    await service?.stop();
    service = createService({ databaseUrl: env.databaseUrl, amqpUrl: env.amqpUrl, settings, logger });
    // No span of the service may end up under this one.
    await tracer.startActiveSpan('boot', () => service.start());
  }

  beforeAll(async () => {
    exporter.reset();
    mock = await startHttpMock(({ path, body }) => {
      if (path !== '/cancel') return { body: { decision: 'proceed' } };
      return { status: sent(path, JSON.parse(body).id).length === 1 ? 500 : 202 };
    });
    await start({ sweep: 'off', drain: 'off' });
    await eventually(() => env.depth('order-timeout.wait.1s').then(() => true));
    events = await watchEvents(env);
  });
  afterAll(async () => {
    await service.stop();
    await mock.close();
  });

  test('a trace reaches the firing, the event and the webhook through the wait queues', async () => {
    const id = await shop.order({ age: TIMEOUT_SECONDS - 4 });
    const span = await checkout(() => service.schedule(id, { timeout: '1s', rule: 'close' }));

    const firing = await childOf(span, 'fire close');
    expect(firing.attributes).toMatchObject({ 'order_timeout.ids': [id], 'order_timeout.source': 'message' });
    const event = await eventOf(id);
    expect(event.properties.headers).toEqual({ traceparent: headerOf(firing) });
    expect(new CloudEvent(JSON.parse(event.text)).traceparent).toBe(headerOf(firing));
    const delivery = await childOf(firing, 'webhook erp');
    expect(sent('/hook', id)[0].headers.traceparent).toBe(headerOf(delivery));
    expect((await childOf(span, 'wake up')).links).toEqual([]);
  });

  test('a list keeps its trace when it is split, and rows of one batch keep their own', async () => {
    const due = await shop.orders(20);
    const later = await shop.order({ age: TIMEOUT_SECONDS - 3 });
    const others = await shop.orders(5);
    const [list, ...singles] = await Promise.all([
      checkout(() => service.scheduleMany([...due, later], { rule: 'close' })),
      ...others.map((id) => checkout(() => service.schedule(id, { rule: 'close' }))),
    ]);

    for (const [index, id] of others.entries())
      expect((await eventOf(id)).traceparent).toBe(headerOf(await childOf(singles[index], 'fire close')));
    for (const id of [...due, later])
      expect((await eventOf(id)).traceparent).toContain(list.spanContext().traceId);
    const counts = () => childrenOf(list, 'fire close').map((span) => span.attributes['order_timeout.count']);
    await eventually(() => expect(counts().reduce((sum, count) => sum + count)).toBe(21));
  });

  test('a handler runs in the trace', async () => {
    const id = await shop.order({ method: 'handler' });
    const claim = await childOf(await checkout(() => service.schedule(id)), 'claim local');

    await childOf(await childOf(claim, 'call local'), 'cancel');
    expect((await eventOf(id)).traceparent).toBe(headerOf(await childOf(claim, 'fire local')));
  });

  test('a confirm request and the firing that it allows are in the trace', async () => {
    const id = await shop.order({ method: 'ask' });
    const span = await checkout(() => service.schedule(id, { rule: 'ask' }));

    expect((await eventOf(id)).traceparent).toBe(headerOf(await childOf(span, 'fire ask')));
    expect(sent('/confirm', id)[0].headers.traceparent).toBe(headerOf(await childOf(span, 'confirm ask')));
  });

  test('each attempt of a call is in the trace, and so is an outcome that a later process records', async () => {
    const id = await shop.order({ method: 'call' });
    const claim = await childOf(
      await checkout(() => service.schedule(id, { rule: 'remote' })),
      'claim remote',
    );

    await eventually(() => childrenOf(claim, 'call remote').length >= 2);
    const attempts = childrenOf(claim, 'call remote').slice(0, 2);
    expect(attempts.map(({ status }) => status.code)).toEqual([SpanStatusCode.ERROR, SpanStatusCode.UNSET]);
    expect(
      sent('/cancel', id)
        .slice(0, 2)
        .map(({ headers }) => headers.traceparent),
    ).toEqual(attempts.map(headerOf));
    await service.stop();
    await cancel(id);
    await start({ sweep: 'off', drain: 'off' });
    expect((await eventOf(id)).traceparent).toBe(headerOf(await childOf(claim, 'fire remote')));
  });

  test('a trace that is not sampled is handed on, and nothing is recorded', async () => {
    const id = await shop.order();
    const traceId = 'ab'.repeat(16);
    await env.publish({ orderId: id }, '', {
      headers: { traceparent: `00-${traceId}-${'cd'.repeat(8)}-00` },
    });

    expect((await eventOf(id)).traceparent).toMatch(new RegExp(`^00-${traceId}-\\w{16}-00$`));
    expect(exporter.getFinishedSpans().filter((span) => span.spanContext().traceId === traceId)).toEqual([]);
  });

  describe('where the sweep fires a row before its wake-up comes', () => {
    beforeAll(() => start({ sweep: '200ms' }));

    test.each([
      ['close', 'card'],
      ['local', 'handler'],
    ])('the wake-up links the checkout to the firing of %s', async (rule, method) => {
      const id = await shop.order({ method });
      await firingOf(env, id, rule);
      const firing = await spanFor(id, `fire ${rule}`);
      const wakeUp = await childOf(await checkout(() => service.schedule(id)), 'wake up');

      expect(wakeUp.links.map((link) => headerOf({ spanContext: () => link.context }))).toEqual([
        headerOf(firing),
      ]);
      expect((await eventOf(id)).traceparent).toBe(headerOf(firing));
      const root = rule === 'close' ? firing : await spanFor(id, 'claim local');
      expect(root.parentSpanContext).toBeUndefined();
    });

    test('a paid order has a wake-up with no link', async () => {
      const id = await shop.order({ status: 1 });
      expect((await childOf(await checkout(() => service.schedule(id)), 'wake up')).links).toEqual([]);
    });
  });
});
