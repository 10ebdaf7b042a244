import fc from 'fast-check';
import { checkIntent } from '../../src/admin/doctor/check-intent';
import { parseSettings } from '../../src/config/load-settings';
import { readSettings } from '../../src/config/settings-object';
import { buildRequest } from '../../src/events/calls/build-request';
import { waitAfter } from '../../src/events/http-client';
import { SECRET } from '../support/shop';

fc.configureGlobal({ seed: 1 });

const BASE = 'rules:\n  r:\n    table: orders\n    due: expires_at\n';
const parseRule = (keys: string, variables = {}) =>
  parseSettings(BASE + keys.replace(/^/gm, '    '), { file: 'f', variables }).rules[0];
const withCall = (call: string) => `when: a\ndone: b\ndata: { v: v }\ncall:\n${call.replace(/^/gm, '  ')}`;
const row = (id: string, data: string) => ({ rule: 'r', id, dueAtMs: 0, data, idempotencyKey: 'key' });
const build = (call: string, { id = '7', v = '"x"', variables = {} } = {}) =>
  buildRequest(parseRule(withCall(call), variables).call.request, row(id, `{"v" : ${v}}`));
const URL_LINE = 'url: https://shop.example/orders/{id}/cancel';

test('the defaults', () => {
  expect(parseRule(withCall(URL_LINE)).call).toMatchObject({ timeoutMs: 15_000, concurrency: 16 });
  expect(build(URL_LINE, { v: '9007199254740993' })).toEqual({
    url: 'https://shop.example/orders/7/cancel',
    method: 'POST',
    headers: { 'idempotency-key': 'key' },
    body: '{"rule":"r","id":"7","dueAt":"1970-01-01T00:00:00.000Z","data":{"v" : 9007199254740993}}',
    id: 'key',
  });
});

test('any value is one segment of the path, one value of the query and one of the body', () => {
  const { request } = parseRule(
    withCall('url: https://shop.example/a/{id}/b?q={v}&r=1\nform: { v: "{v}", w: 1 }'),
  ).call;
  const pieces = fc.constantFrom(
    '.',
    '..',
    '/',
    '\\',
    '?',
    '#',
    '&',
    '=',
    '@',
    '%2e',
    '{v}',
    '$&',
    ' ',
    '\n',
    '订',
    '"',
  );
  const value = fc.array(pieces, { minLength: 1 }).map((parts) => parts.join(''));
  fc.assert(
    fc.property(
      value.filter((id) => !/^\.\.?$/.test(id)),
      value,
      (id, v) => {
        const { url, body } = buildRequest(request, row(id, JSON.stringify({ v })));
        const { host, pathname, searchParams } = new URL(url);
        expect([host, ...pathname.split('/').map(decodeURIComponent)]).toEqual([
          'shop.example',
          '',
          'a',
          id,
          'b',
        ]);
        expect([...searchParams, ...new URLSearchParams(body)].flat()).toEqual([
          'q',
          v,
          'r',
          '1',
          'v',
          v,
          'w',
          '1',
        ]);
      },
    ),
  );
});

test.each([
  ['url: http://h/a/{v}/b', '".."', 'would change the URL'],
  ['url: http://h/a/{v}', '"."', 'would change the URL'],
  ['url: http://h/a/{v}', '""', 'would change the URL'],
  ['url: http://h/a/.{v}/b', '"."', 'would change the URL'],
  ['url: http://h/a/{v}{v}/b', '"."', 'would change the URL'],
  ['url: http://h/a/{v};x/b', '".."', 'would change the URL'],
  ['url: http://h/a/{v}', 'null', '{v} is NULL'],
  ['url: http://h/a?order={v}', 'null', '{v} is NULL'],
  ['url: http://h\nheaders: { x-note: "{v}" }', '"a\\r\\nx-other: 1"', 'control character'],
])('%j refuses the value %s', (call, v, message) => {
  expect(() => build(call, { v })).toThrow(message);
});

test('in a JSON body the values of the row are text, and what is written without quotes keeps its type', () => {
  const json =
    'json: { id: {id}, note: "a {v}", on: true, n: 12345678901234567890, s: "1", zip: 007, none: null, all: [{v}], o: {} }';
  expect(build(`${URL_LINE}\n${json}`, { v: '"\\", \\"x\\": {id}"' }).body).toBe(
    String.raw`{"id":"7","note":"a \", \"x\": {id}","on":true,"n":12345678901234567890,"s":"1","zip":"007","none":null,"all":["\", \"x\": {id}"],"o":{}}`,
  );
  expect(build(`${URL_LINE}\njson:\n  v: {v}`, { v: '1.10' }).body).toBe('{"v":"1.10"}');
  expect(build(`${URL_LINE}\njson:\n  v: {v}`, { v: 'null' }).body).toBe('{"v":null}');
});

test("a variable may hold the URL's placeholders, and anywhere else is plain text", () => {
  const call =
    'url: ${URL}\nmethod: get\nheaders: { Authorization: "Bearer ${TOKEN}", X-Order: "${TOKEN}{id}" }';
  expect(build(call, { variables: { URL: 'http://h/{id}', TOKEN: 'a{id}{b}' } })).toMatchObject({
    url: 'http://h/7',
    method: 'GET',
    headers: { authorization: 'Bearer a{id}{b}', 'x-order': 'a{id}{b}7' },
    body: undefined,
  });
});

test('settings given as an object keep the types of a JSON body, and may have a handler', () => {
  const rule = { table: 't', due: 'd', when: 'a', done: 'b' };
  const read = (keys: object) => readSettings({ rules: { r: { ...rule, ...keys } } }, {}).rules[0].call;
  const { request } = read({ call: { url: 'http://h', json: { a: 1, b: '1', c: false, d: '{id}' } } });
  expect(buildRequest(request, row('7', null)).body).toBe('{"a":1,"b":"1","c":false,"d":"7"}');
  const handler = () => {};
  expect(read({ handler, timeout: '2s', concurrency: 3 })).toEqual({
    handler,
    timeoutMs: 2000,
    concurrency: 3,
  });
});

test.each([
  [withCall('url: https://{v}.example/a'), 'fixed host'],
  [withCall('url: https://shop.example{v}/a'), 'fixed host'],
  [withCall('url: https://shop.example:{v}/a'), 'fixed host'],
  [withCall('url: https:///{v}/a'), 'fixed host'],
  [withCall('url: http://h/%2{v}'), 'stray %'],
  [withCall('url: http://u:p@h/a'), 'authorization'],
  [withCall('url: http://h/{customer}'), 'Uses "{customer}", but knows only {id}, {v}'],
  [withCall('url: http://h/{{id}}'), 'single braces'],
  [withCall('url: http://h\nheaders: { Host: x }'), 'sets this header itself'],
  [withCall('url: http://h\nmethod: GET\njson: { a: b }'), 'A GET has no body'],
  [withCall('url: http://h\njson: { a: b }\nform: { a: b }'), 'Keep one'],
  [withCall('url: http://h\nconcurrency: 0'), 'from 1 to 1000'],
  ['when: a\ndone: b\ncall: { url: http://h/{id}/cancel }', 'in quotes'],
  ['when: a\ncall: http://h', 'done: Is required'],
  ['done: a\ncall: http://h', 'when: Is required'],
  ['when: a\ndone: b\nset: c\ncall: http://h', 'set: Cannot stand beside'],
  ['when: a\ndone: b\ntimeout: 1s\ncall: http://h', 'Belongs under "call"'],
  ['when: a\ndone: b\nhandler: cancel', 'only createService'],
  ['done: b', 'Is only for a rule with "call"'],
])('%j is refused', (keys, message) => {
  expect(() => parseRule(keys)).toThrow(message);
});

test('a back-off has jitter, and is never shorter than Retry-After', () => {
  const waits = Array.from({ length: 50 }, () => waitAfter({ retryAfterMs: 120_000 }, 1000));
  expect(new Set(waits).size).toBeGreaterThan(10);
  expect(waits.filter((waitMs) => waitMs < 120_000 || waitMs > 144_000)).toEqual([]);
});

test('a short secret draws a warning, also beside a good one', () => {
  const secrets = [SECRET, 'whsec_YQ==', [SECRET, 'YQ==']];
  const webhooks = secrets.map((secret, index) => ({ url: `http://h/${index}`, secret }));
  expect(checkIntent(readSettings({ webhooks }, {}))).toMatchObject([
    { level: 'warning', subject: 'webhooks[1].secret' },
    { level: 'warning', subject: 'webhooks[2].secret' },
  ]);
});
