import { readdirSync, readFileSync } from 'node:fs';
import Ajv from 'ajv';
import { parse } from 'yaml';
import { inCheckout } from '../../scripts/checkout';
import { settingsJsonSchema } from '../../scripts/settings-json-schema';
import { parseSettings } from '../../src/config/load-settings';

const read = (path) => readFileSync(inCheckout(path), 'utf8');
const shipped = JSON.parse(read('src/config/settings.schema.json'));
const validate = new Ajv({ allowUnionTypes: true, strictTypes: false }).compile(shipped);
const problems = (yaml) => (validate(parse(yaml, { merge: true })) ? [] : validate.errors);
const rule = (keys) => `rules: { close: { table: orders, ${keys} } }`;
const closing = (keys) => rule(`due: at, when: open, set: open = false, ${keys}`);
const calling = (keys) =>
  rule(`due: at, when: open, done: closed, call: { url: "http://shop/{id}", ${keys} }`);
const LINES = 'from: lines, order: order_id, to: stock, add: free';

test('the shipped schema is up to date; "npm run schema" writes it', () => {
  expect(shipped).toEqual(JSON.parse(JSON.stringify(settingsJsonSchema())));
});

test('every key has a description and a type', () => {
  const keys = [];
  JSON.stringify(shipped, (name, value) => {
    if (name === 'properties') keys.push(...Object.entries(value));
    return value;
  });

  expect(keys.map(([key]) => key)).toEqual(expect.arrayContaining(['rules', 'unit', 'stockWhere', 'form']));
  expect(keys.filter(([, { description, type, anyOf }]) => !description || !(type ?? anyOf))).toEqual([]);
});

test.each([
  ...['examples', 'test/upgrade'].flatMap((folder) =>
    readdirSync(inCheckout(folder), { recursive: true })
      .filter((path) => path.endsWith('order-timeout.yml'))
      .map((path) => `${folder}/${path}`),
  ),
  'test/config/every-key.yml',
])('it accepts %s', (path) => {
  expect(problems(read(path))).toEqual([]);
});

test.each([
  '{ namespace: "${NAME}", sweep: "${EVERY}", broker: "${SWITCH}" }',
  '{ shop: , sweep: false, drain: true, timeouts: 45m }',
  'timeouts: [PT30M, "00:30:00", 1.5 hours, 30分钟]',
  'shop: { remindBefore: off }',
  rule('id: [tenant, id], due: { sql: at, after: { sql: minutes, unit: m } }, when: true'),
  closing(`release: { ${LINES}, quantity: 1, match: { sku: sku } }, then: DELETE FROM carts`),
  calling('method: put, concurrency: 4, json: { id: "{id}", restock: true }'),
  rule('due: at, when: open, done: closed, call: "http://shop/{id}"'),
  'rules: { 关闭: &base { table: orders, due: at }, remind: { <<: *base, event: order.due } }',
])('like the service, it accepts %s', (yaml) => {
  parseSettings(yaml, { variables: { NAME: 'staging', EVERY: '2s', SWITCH: 'on' } });
  expect(problems(yaml)).toEqual([]);
});

test.each([
  ['sweeep: 5s', ''],
  ['sweep: 5', '/sweep'],
  ['retention: "30"', '/retention'],
  ['broker: maybe', '/broker'],
  ['namespace: My-Shop', '/namespace'],
  ['shop: { latePayment: ignore }', '/shop/latePayment'],
  ['webhooks: [{ url: "http://erp" }]', '/webhooks/0'],
  ['rules: [{ table: orders, due: at }]', '/rules'],
  ['rules: { shop.close: { table: orders, due: at } }', '/rules'],
  [rule('when: open'), '/rules/close'],
  [rule('due: at, after: 30m'), '/rules/close'],
  [rule('due: at, set: open = false'), '/rules/close'],
  [rule('due: at, timeout: 30m'), '/rules/close'],
  [rule('due: at, when: [a, b]'), '/rules/close/when'],
  [rule('due: { column: at, after: 30 }'), '/rules/close/due/after'],
  [rule('due: { column: at, after: { sql: n, unit: weeks } }'), '/rules/close/due/after/unit'],
  [closing(`release: [{ ${LINES}, quantity: qty, match: sku }]`), '/rules/close/release/0/match'],
  [closing('latePayment: { within: 7d }'), '/rules/close/latePayment'],
  [calling('method: SEND'), '/rules/close/call/method'],
  [calling('json: "{}"'), '/rules/close/call/json'],
])('like the service, it refuses %s', (yaml, instancePath) => {
  expect(() => parseSettings(yaml)).toThrow('order-timeout.yml:1');
  expect(problems(yaml)).toContainEqual(expect.objectContaining({ instancePath }));
});
