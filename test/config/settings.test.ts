import { parseSettings } from '../../src/config/load-settings';

const SECRET = `whsec_${Buffer.alloc(24, 7).toString('base64')}`;
const parse = (text, variables = {}) =>
  parseSettings(text, { file: 'f', variables: { SECRET, ...variables } });

/** A file whose one rule has `keys` from line 5 on. */
const withRule = (keys) =>
  `rules:\n  r:\n    table: orders\n    due: expires_at\n${keys.replace(/^/gm, '    ')}\n`;
const withRelease = (keys) =>
  withRule(`when: a\nset: b\nrelease: { from: l, order: o, to: s, match: { a: b }, ${keys} }`);
const onTables = (...tables) =>
  `rules:\n${tables.map((table, index) => `  r${index}: { table: ${table}, due: d }\n`).join('')}`;

describe('the bundled shop', () => {
  test.each([
    '',
    '---\n',
    'rules:',
    'rules: {}',
    `shop:\n${onTables('a')}`,
    `shop: on\n${onTables('a', 'b')}`,
  ])('runs with %j', (text) => expect(parse(text).shop).toMatchObject({ timeoutMs: 1_800_000 }));

  test.each([onTables('a'), `shop: off\n${onTables('a')}`])('is off with %j', (text) => {
    expect(parse(text).shop).toBeNull();
  });
});

test.each([
  ['off', null],
  ['false', null],
  ['"No"', null],
  ['on', 5000],
])('sweep: %s', (value, ms) => {
  expect(parse(`sweep: ${value}`).sweepMs).toBe(ms);
});

test('rules keep their order, and may share keys through an anchor', () => {
  const { rules } = parse(
    'rules:\n  2: &card { table: t, due: d }\n  1: { <<: *card, id: no }\n  __proto__: *card',
  );
  expect(rules.map(({ name, table, id }) => [name, table, id])).toEqual([
    ['2', 't', 'id'],
    ['1', 't', 'no'],
    ['__proto__', 't', 'id'],
  ]);
});

test('two spellings of one table need no defaultTable', () => {
  expect(parse(onTables('orders', 'public."orders"')).rules).toHaveLength(2);
  expect(parse(`defaultTable: public.b\n${onTables('a', 'b')}`).defaultTable).toBe('public.b');
});

test('a quantity may be a number, quoted or not', () => {
  expect(parse(withRelease('quantity: 2, add: x')).rules[0].release[0].quantity).toBe(2);
  expect(parse(withRelease('quantity: "2", add: x')).rules[0].release[0].quantity).toBe(2);
});

test("a webhook's default name shows its host, and nothing else of its URL", () => {
  const hook = (path) => `- { url: "https://hooks.example/${path}", secret: "\${SECRET}" }`;
  const names = parse(`webhooks:\n${hook('a')}\n${hook('b')}`).webhooks.map(({ name }) => name);
  expect(new Set(names).size).toBe(2);
  for (const name of names) expect(name).toMatch(/^hooks\.example-[0-9a-f]{8}$/);
});

describe('SQL', () => {
  test.each([
    ["when: status = 0 # 0 is unpaid, isn't it", 'status = 0'],
    [`when: |\n  "status" = 'a: b #1'`, `"status" = 'a: b #1'`],
    ["when: |\n  a = '--' -- why\n  AND b;", "a = '--' \nAND b"],
    ['when: a = 1\n  AND b = 2', 'a = 1 AND b = 2'],
    [String.raw`when: a = E'it\'s' AND b = 'C:\'`, String.raw`a = E'it\'s' AND b = 'C:\'`],
    ['when: tags = $${a;b}$$ AND c = $1', 'tags = $${a;b}$$ AND c = $1'],
    ['when: true', 'true'],
  ])('%j is read', (keys, sql) => {
    expect(parse(withRule(keys)).rules[0].when).toBe(sql);
  });

  test('a variable is never read as YAML, or expanded again', () => {
    const NOTE = 'a: b # ${SECRET} $& ]\nset: x';
    expect(parse(withRule("when: note = '${NOTE}'"), { NOTE }).rules[0].when).toBe(`note = '${NOTE}'`);
  });

  test.each([
    [`when: "status" = 'PENDING'`, /^f:5: rules\.r\.when: Starts with a quote.*Start the value with "\|"/],
    ["when: note <> 'a #1'", /^f:5: rules\.r\.when: YAML takes " #"/],
    ["when: a AND meta #>> '{kind}' = 'card'", /^f:5: rules\.r\.when: YAML takes " #"/],
    ["when: a\nset: meta = meta #- '{hold}'", /^f:6: rules\.r\.set: YAML takes " #"/],
    ["when: note <> 'a: b'", /^f:5: rules\.r\.when: YAML takes ": "/],
    ["then:\n  - UPDATE t SET note = 'a: b'", /^f:6: rules\.r\.then\[0\]: .*YAML takes ": "/],
    ['then: [UPDATE t SET a = 1, b = 2]', /^f:5: rules\.r\.then: .*splits SQL at every comma/],
    ['when: a -- unpaid\n  AND b', /^f:5: rules\.r\.when: YAML joins these lines/],
    ['when: >\n  a -- unpaid\n  AND b', /^f:5: rules\.r\.when: YAML joins these lines/],
    [String.raw`when: "code LIKE 'a\_%'"`, /^f:5: rules\.r\.when: .*backslash/],
    ['when: !paid', /^f:5: rules\.r\.when: YAML takes the "!"/],
    ["when: a\nset: [note = 'x,y']", /^f:6: rules\.r\.set: .*not a list/],
    ['when: a\nset: { status: 4 }', /^f:6: rules\.r\.set: Must be SQL text, such as status = 4/],
    ['when: |\n  a\n  # AND b', /Start the line with --/],
    ['when: a) OR (b', /parentheses do not pair up/],
    ["when: a = 'b", /quote that is never closed/],
    ['when: a = ‘b’', /curly quotes/],
    ['then: SELECT 1; SELECT 2', /several statements/],
    ['then: COMMIT', /whole statement/],
  ])('%j is refused', (keys, message) => {
    expect(() => parse(withRule(keys))).toThrow(message);
  });
});

test.each([
  [
    'sweeep: 5s\nretention: 30',
    /^f:1: Unknown key "sweeep". Did you mean "sweep"\?\nf:2: retention: "30" has no unit/,
  ],
  ['shop:\n  remind_before: 5m', /^f:2: shop: Unknown key "remind_before". Did you mean "remindBefore"\?$/],
  ['colour: red', /^f:1: Unknown key "colour". The keys here are .*timeouts, sweep/],
  ['shop:\ntimeout: 5m', /^f:2: "timeout" belongs under "shop"/],
  [withRule('after: 30m'), /^f:5: rules\.r: "after" belongs under "due"/],
  ['shop:\n\ttimeout: 5m', /^f:2: Is indented with a tab/],
  ['drain: on\nsweep:5s\nshop:', /^f:2: Write a colon and a space/],
  ['sweep：5s\ndrain: on', /^f:1: Has a full-width colon/],
  ['sweep: 5s\n\nsweep: 6s', /^f:3: sweep: Is also on line 1/],
  ['sweep: 5s\n---\ndrain: on', /^f:2: A second document/],
  ['shop: { timeout: 5m', /^f:1: shop: Is not valid YAML/],
  ['shop: *other', /^f:1: shop: .*no anchor above/],
  ['shop: { timeout: “5m” }', /^f:1: shop\.timeout: Starts with a curly quote/],
  ['shop: { timeout: 0s }', /^f:1: shop\.timeout: Must be longer than zero/],
  ['shop: { timeout: ${T} }', /^f:1: shop\.timeout: \$\{T\} is not set/],
  ['shop: { timeout: ${constructor} }', /is not set/],
  ['shop: { timeout: "${T:+5m}" }', /Write \$\{T\} or \$\{T:-default\}/],
  ['shop: { timeout: "${T:?set it}" }', /\$\{T\} is not set/],
  ['shop: off', /^f:1: shop: Can be off only where there are rules/],
  ['sweep: 1', /has no unit/],
  ['timeouts: 3651d', /longest TTL/],
  ['sweep: 2d', /at most 1d/],
  ['drain: maybe', /^f:1: drain: Must be on or off/],
  ['timeouts:\n  - 45m\n  - 3', /^f:3: timeouts\[1\]: "3" has no unit/],
  ['rules:\n  - table: t', /^f:1: rules: Must hold each rule under its name/],
  ['rules:\n  shop.close: { table: t, due: d }', /^f:2: rules\."shop\.close": A rule's name is/],
  ['rules:\n  r: { table: t }', /^f:2: rules\.r\.due: Is required/],
  ['rules:\n  r:\n    table: "s"."T"', /^f:3: rules\.r\.table: Starts with a quote/],
  ['rules:\n  r: { table: t, due: d, when: a, set: a = 1, b = 2 }', /^f:2: rules\.r: .*a comma ends a value/],
  ['rules:\n  r: { table: t, due: { column: d, after: 1m, before: 1m } }', /rules\.r\.due: Has both/],
  [withRule('set: a = 1'), /^f:2: rules\.r\.when: Is required with "set"/],
  [withRule('when: a\nset:'), /^f:6: rules\.r\.set: Has no value/],
  [withRule('since: 2026-12-01'), /^f:5: rules\.r\.since: .*no offset/],
  [withRelease('quantity: q, add: x').replace('set: b', ''), /^f:7: rules\.r\.release: Needs "set"/],
  [withRelease('quantity: q'), /^f:7: rules\.r\.release\[0\]: Changes no counter/],
  [withRelease('quantity: q, add: x, subtract: x'), /release\[0\]\.add: Is the same column/],
  [withRelease('quantity: 0, add: x'), /release\[0\]\.quantity: .*above zero/],
  [onTables('a', 'b'), /^f:1: rules: .*Add a top-level "defaultTable", one of: a, b\.$/],
  [`defaultTable: c\n${onTables('a', 'b')}`, /^f:1: defaultTable: Is no rule's table/],
  [`shop:\ndefaultTable: a\n${onTables('a')}`, /^f:2: defaultTable: Is always the bundled orders/],
  ['webhooks: { url: "http://a", secret: "${SECRET}", events: order.* }', /events\[0\]: .*no wildcard/],
  ['webhooks: { url: "http://a", secret: "${SECRET}", events: [] }', /webhooks\[0\]\.events: Is empty/],
  [
    'webhooks:\n- &a { url: "http://a", secret: "${SECRET}" }\n- *a',
    /^f:3: webhooks\[1\]: .*earlier webhook/,
  ],
])('%j is refused', (text, message) => {
  expect(() => parse(text)).toThrow(message);
});

test.each([
  'webhooks: { url: "http://a", secret: hunter2 }',
  'webhooks: { url: "http://a", secret:hunter2 }',
  'webhooks: { url: "http://u:hunter2@a", secret: "${SECRET}" }',
  'webhooks: { url: "a/hunter2", secret: "${SECRET}" }',
  'webhooks:\n  url: http://a\n  secret: !hunter2',
  'webhooks:\n  url: http://a\n  secret: *hunter2',
  'webhooks:\n  url: http://a\n  secret: "hunter2',
  'sweep: ${PASSWORD}',
  'timeouts: ${PASSWORD}, 1h',
])('the refusal of %j shows no secret', (text) => {
  expect(() => parse(text, { PASSWORD: 'hunter2' })).toThrow(/^f:\d: (?![^]*hunter2)/);
});

test.each([
  ['${T:-5m}', {}, 5],
  ['${T:-5m}', { T: '' }, 5],
  ['${T:-5m}', { T: '7m' }, 7],
  ['${T-5m}', {}, 5],
  ['${T:5m}', {}, 5],
  ['${T:-00:05:00}', {}, 5],
  ['${T:-${U:-5m}}', {}, 5],
  ['${T:-${U:-5m}}', { U: '6m' }, 6],
  ['${T:-${UNSET}}', { T: '7m' }, 7],
  ['${T:?set it}', { T: '7m' }, 7],
  ['${H:-1}h${M:-2}m', {}, 62],
])('%s with %j is %d minutes', (typed, variables, minutes) => {
  expect(parse(`shop: { timeout: ${typed} }`, variables).shop.timeoutMs).toBe(minutes * 60_000);
});

test.each([
  ['data.orderId', [['data', 'orderId']]],
  ['[a.b, c]', [['a', 'b'], ['c']]],
  ['$.args[0].id', [['args', '0', 'id']]],
])('messageId: %s', (typed, paths) => {
  expect(parse(`messageId: ${typed}`).messageId).toEqual(paths);
});

test.each(['a..b', '/data/id', 'items[*].id', '[]'])('messageId: %s is refused', (typed) => {
  expect(() => parse(`messageId: ${typed}`)).toThrow(/^f:1: messageId.*data\.orderId/);
});
