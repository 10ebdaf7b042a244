import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { MAX_ID_LENGTH } from '../../src/broker/message/read-id';
import { readMessage } from '../../src/broker/message/read-message';

const read = (body) => readMessage(Buffer.from(body));
const utf16 = (text) => Buffer.from(text, 'utf16le');
const padded = (bytes) => `{"orderId":"A-1","note":"${'x'.repeat(bytes - 27)}"}`;

test.each([
  ['clean JSON', '{"orderId":"A-1"}'],
  ['pretty JSON', '{\r\n  "note": [1, {}],\r\n  "orderId": "A-1"\r\n}\r\n'],
  ['order_id', '{"order_id":"A-1"}'],
  ['OrderID', '{"OrderID":"A-1"}'],
  ['ORDER-ID', '{"ORDER-ID":"A-1"}'],
  ['id', '{"id":"A-1"}'],
  ["orderId beside the event's id", '{"id":"event-7","orderId":"A-1"}'],
  ['the same id twice', '{"orderId":"A-1","order_id":"A-1","OrderId":null}'],
  ['another key twice', '{"a":1,"a":2,"orderId":"A-1"}'],
  ['no rule', '{"orderId":"A-1","rule":null,"Rule":""}'],
  ['escapes', '{"orderId":"\\u0041-1"}'],
  ['a bare id', 'A-1\n'],
  ['a quoted id', '"A-1"'],
  ['a single-quoted id', "'A-1'"],
  ['a BOM', '\ufeff{"orderId":"A-1"}'],
  ['a C string', '{"orderId":"A-1"}\0\0'],
  ['UTF-16LE', utf16('\ufeff{"orderId":"A-1"}')],
  ['UTF-16BE with no BOM', utf16('A-1').swap16()],
  ['JSON encoded twice', JSON.stringify('{"orderId":"A-1"}')],
  ['exactly 1 MiB', padded(1024 * 1024)],
])('%s', (_, body) => {
  expect(read(body)).toEqual({ id: 'A-1' });
});

test.each([
  ['{"orderId":9007199254740993}', '9007199254740993'],
  ['{"id":9007199254740993}', '9007199254740993'],
  ['9007199254740993', '9007199254740993'],
  ['{"orderId":-5}', '-5'],
  ['{"orderId":0}', '0'],
  ['{"orderId":0.0}', '0'],
  ['{"orderId":123.0}', '123'],
  ['{"orderId":1.2e3}', '1200'],
  ['{"orderId":1.2345678E7}', '12345678'],
  ['{"orderId":123456789012300.0}', '123456789012300'],
  ['{"orderId":"123.0"}', '123.0'],
  ['{"orderId":7,"order_id":"7"}', '7'],
  ['123.0', '123'],
  ['1.2345678E7', '12345678'],
  ['007', '007'],
  ['12e345', '12e345'],
  ['2026.10', '2026.10'],
  ['订单-1', '订单-1'],
  ['gid://shop/Order/1', 'gid://shop/Order/1'],
  ['{"orderId":" it\'s; {odd} "}', " it's; {odd} "],
  [`{"orderId":"${'😀'.repeat(MAX_ID_LENGTH)}"}`, '😀'.repeat(MAX_ID_LENGTH)],
])('%s names %s', (body, id) => {
  expect(read(body)).toEqual({ id });
});

test.each(['{"orderId": 1, "rule": "shop.close"}', '{"Rule":"shop.close","id":"1"}'])(
  '%s names a rule',
  (body) => {
    expect(read(body)).toEqual({ id: '1', rule: 'shop.close' });
  },
);

test.each([
  ['nothing', '', /empty/],
  ['an empty id', '{"orderId":" "}', /id is empty/],
  ['null', 'null', /not an id/],
  ['no id', '{"detail":{"orderId":1}}', /no "orderId".*"messageId"/],
  ["a null orderId beside the event's id", '{"orderId":null,"id":7}', /or it is null/],
  ['an inherited id', '{"__proto__":{"orderId":1}}', /no "orderId"/],
  ['an object as the id', '{"orderId":{"isLosslessNumber":true,"value":"1","text":"1"}}', /neither a string/],
  ['a list', '[{"orderId":1}]', /is a list/],
  ['two ids', '{"orderId":1,"order_id":2}', /several different ids/],
  ['one key with two ids', '{"orderId":1,"orderId":2,"orderId":1}', /several different ids/],
  ['a bad rule', '{"orderId":1,"rule":7}', /"rule"/],
  ['two rules', '{"orderId":1,"rule":"a","rule":"b"}', /"rule"/],
  ['a fraction', '{"orderId":1.5}', /not a whole number/],
  ['a rounded double', '{"orderId":9007199254740992.0}', /rounded/],
  ['a double as Java prints it', '{"orderId":1.2345678901234568E18}', /rounded/],
  ['a double as PHP prints it', '1.2345678901235E+14', /rounded/],
  ['a huge exponent', '{"orderId":1e999999999}', /rounded/],
  ['a long id', `{"orderId":"${'x'.repeat(MAX_ID_LENGTH + 1)}"}`, /longer than 255/],
  ['a NUL', '{"orderId":"a\\u0000b"}', /NUL/],
  ['a lone surrogate', '{"orderId":"a\\ud800"}', /surrogate/],
  ['Latin-1', Buffer.from('{"orderId":"é"}', 'latin1'), /not UTF-8/],
  ['one byte over 1 MiB', padded(1024 * 1024 + 1), /limit is 1 MiB/],
  ['deep nesting', `{"orderId":1,"a":${'['.repeat(200_000)}`, /nested too deeply/],
  ['cut-off JSON', '{"orderId":"A-1"', /not valid JSON at position 16/],
  ['JSON whose quotes a shell ate', '{orderId:A-1}', /not valid JSON/],
  ['JSON without its braces', 'orderId: 1', /neither JSON nor a bare id/],
  ['a form', 'orderId=1', /neither JSON nor a bare id/],
  ['two lines', '1\n2', /neither JSON nor a bare id/],
  ['a Java object', Buffer.from('aced0005740003412d31', 'hex'), /Java.*Send JSON/],
  ['a PHP array', 'a:1:{s:7:"orderId";i:1;}', /PHP.*Send JSON/],
  ['a PHP integer', 'i:1001;', /PHP/],
  ['a pickle', Buffer.from('80044b012e', 'hex'), /pickle.*Send JSON/],
  ['a printed dict', "{'orderId': 1}", /json\.dumps/],
  ['a JavaScript object', '[object Object]', /JSON\.stringify/],
  ['gzip', gzipSync('{"orderId":1}'), /gzip.*Send JSON/],
])('%s is unreadable', (_, body, reason) => {
  expect(read(body)).toEqual({ unreadable: expect.stringMatching(reason) });
});

describe('for generated messages', () => {
  const seeded = { seed: 3002, numRuns: 2000 };
  const textId = fc
    .oneof(fc.string({ maxLength: 40 }), fc.string({ unit: 'binary', maxLength: 40 }))
    .filter((id) => id.trim() !== '' && !id.includes('\0'));
  const key = fc.mixedCase(fc.constantFrom('orderId', 'order_id', 'order-id', 'id'));
  const encoding = fc.constantFrom(
    (json) => json,
    (json) => `\ufeff${json}\r\n`,
    (json) => `${json}\0`,
    (json) => JSON.stringify(json),
    (json) => utf16(json),
    (json) => utf16(`\ufeff${json}`).swap16(),
  );

  test('an id survives every key, encoding and neighbour', () => {
    fc.assert(
      fc.property(textId, key, fc.jsonValue(), encoding, (id, name, other, encode) => {
        expect(read(encode(JSON.stringify({ other, [name]: id })))).toEqual({ id });
      }),
      seeded,
    );
  });

  test('a number keeps every digit', () => {
    fc.assert(
      fc.property(fc.bigInt(), key, encoding, (id, name, encode) => {
        expect(read(encode(`{"${name}":${id}}`))).toEqual({ id: String(id) });
      }),
      seeded,
    );
  });

  test("an id that went through a double is never read as another row's", () => {
    const printed = fc.constantFrom(
      (double) => double.toExponential(),
      (double) => double.toFixed(1),
      (double) => Number(double.toPrecision(14)).toExponential(),
    );
    const ids = fc.integer({ min: 1, max: 19 }).chain((digits) => fc.bigInt(1n, 10n ** BigInt(digits)));
    fc.assert(
      fc.property(ids, printed, (id, print) => {
        const message = read(`{"orderId":${print(Number(id))}}`);
        if (id < 10n ** 14n || 'id' in message) expect(message).toEqual({ id: String(id) });
      }),
      seeded,
    );
  });

  test('the fast path agrees with the full reader', () => {
    const value = fc.oneof(
      textId.map((id) => `"${id}"`),
      fc.stringMatching(/^[\d.e-]{1,8}$/),
    );
    const rule = fc.option(
      fc.string({ maxLength: 3 }).map((name) => `,"rule":"${name}"`),
      { nil: '' },
    );
    fc.assert(
      fc.property(value, rule, (id, rest) => {
        expect(read(`{"orderId":${id}${rest}}`)).toEqual(read(` {"orderId":${id}${rest}}`));
      }),
      seeded,
    );
  });

  test('JSON that was cut short is never taken for an id', () => {
    fc.assert(
      fc.property(textId, fc.nat(), (id, cut) => {
        const body = Buffer.from(JSON.stringify({ orderId: id }));
        expect(read(body.subarray(0, cut % body.length))).toHaveProperty('unreadable');
      }),
      seeded,
    );
  });

  test('any bytes give an id that Postgres can take, or a reason that fits a header', () => {
    fc.assert(
      fc.property(fc.oneof(fc.uint8Array(), fc.json(), fc.string({ unit: 'binary' })), (body) => {
        const { id, unreadable } = read(body);
        if (id === undefined) expect(unreadable).toMatch(/^[ -~]{20,200}$/);
        else expect(id).toMatch(/^[^\0\p{Surrogate}]{1,255}$/u);
      }),
      { ...seeded, numRuns: 10_000 },
    );
  });
});
