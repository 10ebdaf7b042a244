import fc from 'fast-check';
import { readMessage } from '../../src/broker/message/read-message';

/** `columns` is one rule's key; `numeric` makes it refuse other ids, as a bigint column does. */
function read(body, { columns = ['id'], paths = [], numeric = false } = {}) {
  const key = {
    columns,
    accepts: (id) => (columns.length > 1 ? id.startsWith('[') : !numeric || /^\d+$/.test(id)),
  };
  const bytes = Buffer.from(typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body));
  return readMessage(bytes, { paths: paths.map((path) => path.split('.')), keysOf: () => [key] });
}

const cloudEvent = (data) => ({ specversion: '1.0', id: '900', source: '/shop', type: 'order.placed', data });
const laravel = (data) => ({
  uuid: 'job-uuid',
  job: 'Illuminate\\Queue\\CallQueuedHandler@call',
  data,
  id: '900',
});
const laravelJob = (count, properties) =>
  laravel({
    commandName: 'App\\Jobs\\CloseOrder',
    command: `O:19:"App\\Jobs\\CloseOrder":${count}:{${properties}}`,
  });
const model = (name) =>
  `O:45:"Illuminate\\Contracts\\Database\\ModelIdentifier":4:{s:5:"class";s:${name.length}:"${name}";` +
  's:2:"id";i:121;s:9:"relations";a:0:{}s:10:"connection";s:5:"pgsql";}';
const debezium = (after) => ({ before: { id: 900 }, after, source: { table: 'orders' }, op: 'u', ts_ms: 1 });

test.each([
  ['a payload', { id: 900, payload: { orderId: 121 } }],
  ['a payload with a plain id', { id: 900, payload: { id: 121 } }],
  ['data with a plain id', { id: 900, data: { id: 121 } }],
  ['an answer with a status', { status: 'ok', data: { id: 121 } }],
  ['a CloudEvent', cloudEvent({ orderId: 121 })],
  ['a CloudEvent with a plain id', cloudEvent({ id: 121, status: 'unpaid' })],
  ['a CloudEvent whose data is the id', cloudEvent('121')],
  ['a NestJS request', { pattern: { cmd: 'close' }, data: { order_id: 121 }, id: '900' }],
  ['a NestJS event whose data is the id', { pattern: 'placed', data: 121 }],
  ['MassTransit', { messageId: '900', messageType: ['urn:message:Placed'], message: { orderId: 121 } }],
  ['Debezium', debezium({ id: 121 })],
  [
    'Debezium with its schema',
    { schema: { type: 'struct' }, payload: debezium({ id: 121, data: '{"id":5}', status: 0 }) },
  ],
  ['an outbox row', { id: 900, status: 'NEW', aggregate_type: 'order', payload: '{"id":121}' }],
  ['SNS', { Type: 'Notification', MessageId: '900', Message: JSON.stringify(cloudEvent({ orderId: 121 })) }],
  ['a Laravel job with plain data', laravel({ orderId: 121 })],
  ['a Laravel job', laravelJob(2, 's:7:"orderId";i:121;s:5:"queue";s:6:"订单";')],
  ['a Laravel job with a protected property', laravelJob(1, 's:11:"\0*\0order_id";s:3:"121";')],
  ['a Laravel job with a model', laravelJob(1, `s:5:"order";${model('App\\Models\\Order')}`)],
  ['an id beside a payload', { orderId: 121, data: { orderId: 5, rule: 'promotion' } }],
  ['an order with a customer', { id: 121, customer: { id: 5 }, items: [{ id: 6, orderId: 121 }] }],
  ['an order with a JSON column', { id: 121, data: { gift: true, rule: 'promotion' } }],
  ['an order with a type and a JSON column', { id: 121, type: 'web', status: 0, data: { gift: true } }],
  ['an order with a message', { id: 121, type: 'web', message: 'Leave it at the door' }],
  ["an order with a gateway's order id", { id: 121, status: 0, payment: { order_id: 'gw-1' } }],
  ["an order with a gateway's data", { id: 121, status: 0, data: { order_id: 'gw-1' } }],
  ['an id that the inside agrees with', { id: 121, order: { id: 121 } }],
  ['an event with nothing inside', { id: 121, event: 'order.placed' }],
])('%s names order 121', (_, body) => {
  expect(read(body, { numeric: true })).toEqual({ id: '121' });
});

test.each([
  ['a CloudEvent with no data', cloudEvent(undefined)],
  ['a CloudEvent with another field', cloudEvent({ ref: 121 })],
  ['a payload with another field', { id: 900, payload: { ref: 121 } }],
  ['a typed event with another field', { id: 900, type: 'placed', data: { ref: 121 } }],
  ['a null id in the payload', { id: 900, payload: { orderId: null, id: 901 } }],
  ['an unknown wrapper', { id: 900, tenant: 'acme', stuff: { orderId: 121 } }],
  ['a body', { id: 900, body: { id: 121 } }],
  ['a payment with its order', { id: 900, status: 'new', order: { id: 121 } }],
  ['an outbox row with a nested order', { id: 900, status: 'NEW', payload: { order: { id: 121 } } }],
  ['a domain event', { id: 900, aggregateId: 121 }],
  ['EventBridge', { id: '900', 'detail-type': 'placed', detail: {} }],
  ['JSON-RPC', { jsonrpc: '2.0', id: 900, params: [121] }],
  ['a Debezium delete', debezium(null)],
  ['a Laravel job with another model', laravelJob(1, `s:4:"user";${model('App\\Models\\User')}`)],
  ['an encrypted Laravel job', laravel({ commandName: 'CloseOrder', command: 'eyJpdiI6IjEyMSJ9' })],
  ['a damaged Laravel job', laravelJob(999_999_999, 's:1:"a";s:-9:"";')],
  ['a Celery task', [[121], {}, {}]],
])('%s is parked with the name of the setting that reaches it', (_, body) => {
  expect(read(body)).toEqual({ unreadable: expect.stringMatching(/^[ -~]*"messageId"[ -~]*$/) });
});

test('an envelope or its payload may name the rule, in any script', () => {
  expect(read({ rule: '关单', data: { id: 1 } })).toEqual({ id: '1', rule: '关单' });
  expect(read({ pattern: 'p', data: { orderId: 1, rule: '关单' } })).toEqual({ id: '1', rule: '关单' });
});

test.each([
  ['order_sn', { id: 140, orderSn: 'SN140' }],
  ['order_sn', { order_sn: 'SN140' }],
  ['order_sn', { orderId: '140', OrderSN: 'SN140' }],
  ['order_sn', { orderId: 'SN140' }],
  ['order_sn', { id: 'SN140', orderSn: null }],
  ['order_sn', debezium({ id: 140, order_sn: 'SN140' })],
  ['number', { id: 140, number: 'SN140' }],
  ['number', { orderId: 140, number: 'SN140' }],
  ['code', { orderId: 'SN140', code: 'ORDER_PLACED' }],
  ['uuid', laravel({ uuid: 'SN140' })],
  ['uuid', { uuid: 'event-1', data: { uuid: 'SN140' } }],
  ['订单号', { id: 140, 订单号: 'SN140' }],
])('with the id column %s, %j names SN140', (column, body) => {
  expect(read(body, { columns: [column] })).toEqual({ id: 'SN140' });
});

test('rules that know a row by different columns each get their id', () => {
  const keysOf = () => ['id', 'order_sn'].map((column) => ({ columns: [column], accepts: () => true }));
  expect(readMessage(Buffer.from('{"id":140,"orderSn":"SN140"}'), { paths: [], keysOf })).toEqual({
    ids: ['140', 'SN140'],
    bad: [],
  });
});

describe('a key of several columns', () => {
  const columns = ['tenant_id', 'id'];

  test.each([
    [{ orderId: ['acme', 7] }],
    [{ orderId: '["acme", "7"]' }],
    [{ orderId: { id: 7, tenantId: 'acme' } }],
    [{ id: 7, tenant_id: 'acme' }],
    [{ id: 900, orderId: 7, tenantId: 'acme' }],
    [{ id: 900, tenantId: 'other', payload: { id: 7, tenantId: 'acme' } }],
    [['acme', '7']],
  ])('is read from %j', (body) => {
    expect(read(body, { columns })).toEqual({ id: '["acme","7"]' });
  });

  test.each([
    [{ orderId: ['acme'] }, /one for each column/],
    [{ orderId: ['acme', null] }, /neither a string nor a number/],
    [{ id: 900, tenantId: 'acme', payload: { ref: 7 } }, /each column of the key/],
  ])('is not read from %j', (body, reason) => {
    expect(read(body, { columns }).unreadable).toMatch(reason);
  });

  test('may be longer than one id, in a list and in the message that waits again', () => {
    const id = JSON.stringify(['a'.repeat(255), '7']);
    expect(read({ orderId: id }, { columns })).toEqual({ id });
    expect(read({ orderIds: [id, ['b', 8]] }, { columns })).toEqual({ ids: [id, '["b","8"]'], bad: [] });
  });
});

describe('messageId', () => {
  test.each([
    ['detail.ref', { id: 900, orderId: 901, detail: { ref: 121 } }],
    ['0.0', [[121], {}, {}]],
    ['body.ref', { body: '{"ref":121}' }],
    ['subject', { ...cloudEvent({ id: 901 }), subject: '121' }],
    ['data.command.ref', laravelJob(1, 's:3:"ref";i:121;')],
    ['detail.ref', { orderId: 121 }],
    ['detail.ref', '121'],
  ])('%s finds 121 in %j', (path, body) => {
    expect(read(body, { paths: ['missing.path', path] })).toEqual({ id: '121' });
  });

  test('may point at a list, or at a key', () => {
    const paths = ['refs'];
    expect(read({ refs: [1, 2] }, { paths })).toEqual({ ids: ['1', '2'], bad: [] });
    expect(read({ refs: [1, 2] }, { paths, columns: ['a', 'b'] })).toEqual({ id: '["1","2"]' });
  });

  test.each(['ref', 'constructor', 'id.text'])('%s never falls back on a plain id', (path) => {
    expect(read({ id: 900 }, { paths: [path] }).unreadable).toMatch(/nothing where "messageId" points/);
  });
});

describe('orderIds', () => {
  const upTo = (count) => Array.from({ length: count }, (_, index) => String(index));

  test('keeps every digit, drops repeats, and sets apart what is no id', () => {
    expect(read('{"id":900,"data":{"order_ids":[9007199254740993,"7",7,1.50,null],"rule":"r"}}')).toEqual({
      ids: ['9007199254740993', '7'],
      bad: [
        { json: '1.50', reason: expect.stringMatching(/not a whole number/) },
        { json: 'null', reason: expect.stringMatching(/neither a string/) },
      ],
      rule: 'r',
    });
  });

  test('holds up to 1,000', () => {
    expect(read({ orderIds: [] })).toEqual({ ids: [], bad: [] });
    expect(read({ orderIds: upTo(1000) }).ids).toEqual(upTo(1000));
    expect(read({ orderIds: upTo(1001) }).unreadable).toMatch(/1001 ids; the limit is 1,000/);
  });

  test('is not confused with one id', () => {
    expect(read({ orderId: 1, orderIds: [2] }).ids).toEqual(['1', '2']);
    expect(read({ orderIds: '1,2' }).unreadable).toMatch(/not one list/);
    expect(read({ orderId: [1, 2] }).unreadable).toMatch(/"orderIds"/);
  });
});

describe('as java.io.ObjectOutputStream writes it', () => {
  const NUMBER = '000576616c7565787200106a6176612e6c616e672e4e756d62657286ac951d0b94e08b0200007870';
  const LONG = `aced00057372000e6a6176612e6c616e672e4c6f6e673b8be490cc8f23df0200014a${NUMBER}`;
  const INTEGER = `aced0005737200116a6176612e6c616e672e496e746567657212e2a0a4f781873802000149${NUMBER}`;
  const DOUBLE = `aced0005737200106a6176612e6c616e672e446f75626c6580b3c24a296bfb0402000144${NUMBER}`;

  test.each([
    ['9007199254740993', `${LONG}0020000000000001`],
    ['-2', `${LONG}fffffffffffffffe`],
    ['121', `${INTEGER}00000079`],
  ])('%s is read', (id, hex) => {
    expect(read(Buffer.from(hex, 'hex'))).toEqual({ id });
  });

  test.each([
    ['a Double', `${DOUBLE}3ff8000000000000`],
    ['a Long cut short', `${LONG}00000079`],
    ['a Long and more', `${LONG}000000000000007970`],
  ])('%s is parked', (_, hex) => {
    expect(read(Buffer.from(hex, 'hex')).unreadable).toMatch(/Java/);
  });
});

test("whatever else a payload holds, the envelope's id is not taken, and nothing throws", () => {
  const name = fc.constantFrom(
    ...'id orderId orderIds data payload order status type rule command x'.split(' '),
  );
  const { object } = fc.letrec((tie) => ({
    object: fc.dictionary(name, tie('value'), { maxKeys: 4 }),
    value: fc.oneof({ maxDepth: 3 }, fc.constantFrom(1, 'a', null, [], [1, {}], '{', 'O:1:"'), tie('object')),
  }));
  fc.assert(
    fc.property(object, fc.constantFrom(['id'], ['x'], ['x', 'id']), (payload, columns) => {
      expect(JSON.stringify(read({ id: 900, x: 900, payload }, { columns }))).not.toContain('900');
    }),
    { seed: 3003, numRuns: 3000 },
  );
});
