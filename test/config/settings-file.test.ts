import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadSettings } from '../../src/config/load-settings';

const secret = `whsec_${Buffer.alloc(24, 7).toString('base64')}`;
const CLEAN = readFileSync(join(__dirname, 'every-key.yml'), 'utf8');

const EXPECTED = {
  timeoutsMs: [2_700_000, 10_800_000],
  sweepMs: 2000,
  drain: false,
  retentionMs: 604_800_000,
  shop: { timeoutMs: 900_000, graceMs: 10_000, remindBeforeMs: 300_000, latePayment: 'revive' },
  webhooks: [
    { name: 'erp', url: 'http://127.0.0.1:8080/hooks', secret, events: ['order.closed', 'order.paid'] },
  ],
  rules: [
    {
      name: 'close-unpaid',
      table: 'sales.orders',
      id: 'order_no',
      due: { column: 'created_at', offsetMs: 1_800_000, zone: '+08:00' },
      when: 'status = 0 AND paid_at IS NULL',
      set: 'status = 4, version = version + 1',
      release: [
        {
          from: 'sales.order_lines',
          order: 'order_id',
          quantity: 'qty',
          to: 'sales.stock',
          match: { sku: 'sku_code', warehouse: 'warehouse_id' },
          subtract: 'locked',
          add: 'available',
        },
      ],
      then: ['UPDATE sales.coupons SET used = false WHERE order_id = ANY($1)'],
      event: 'order.closed',
      since: new Date('2026-12-01T00:00:00Z'),
      confirm: { url: 'http://127.0.0.1:8080/may-close', secret },
    },
    {
      name: 'remind',
      table: 'sales.orders',
      id: 'id',
      due: { column: 'expires', offsetMs: -300_000, unit: 'ms' },
      release: [],
      then: [],
    },
  ],
};

const home = process.cwd();
let folder;
beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'settings-'));
  process.chdir(folder);
});
afterEach(() => {
  process.chdir(home);
  rmSync(folder, { recursive: true });
});

test.each([
  ['clean', CLEAN],
  ['with CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['with CR', CLEAN.replaceAll('\n', '\r')],
  ['with a BOM', `\ufeff${CLEAN}`],
  ['in UTF-16', Buffer.from(`\ufeff${CLEAN}`, 'utf16le')],
  ['in big-endian UTF-16', Buffer.from(`\ufeff${CLEAN}`, 'utf16le').swap16()],
  ['with Latin-1 in a comment', Buffer.from(CLEAN, 'latin1')],
  ['with tabs after colons', CLEAN.replace(/^( *\w+:) /gm, '$1\t')],
  ['pasted from a web page', CLEAN.replace(/^ +| (?=AND)|(?<=^ *\w+:) /gm, (s) => '\u00a0'.repeat(s.length))],
  ['pasted with its code fence', `\`\`\`yaml\n${CLEAN}\`\`\`\n`],
  ['with quoted values', CLEAN.replace(/^( *\w+: )(\w.*[^,\n])$/gm, '$1"$2"')],
  ['with unquoted variables', CLEAN.replaceAll("'${HOOK_SECRET}'", '${HOOK_SECRET}')],
  ['with other spellings', CLEAN.replace('off', 'False').replace('30m', 'PT30M').replace('revive', 'Revive')],
  ['with a list that has no brackets', CLEAN.replace('[45m, 3h]', '45m, 3h')],
  ['with single items', CLEAN.replace('- from', '  from').replace('- UPDATE', 'UPDATE').replace('- {', '{')],
  [
    'with keywords and semicolons',
    CLEAN.replace(/when: (.*)/, 'when: WHERE $1;').replace('set:', 'set: SET'),
  ],
])('a file %s', (_, content) => {
  writeFileSync('order-timeout.yml', content);
  expect(loadSettings(undefined, { HOOK_SECRET: secret })).toEqual(EXPECTED);
});

test('with no file, the bundled shop runs on the defaults', () => {
  expect(loadSettings(undefined, {})).toEqual({
    timeoutsMs: [],
    sweepMs: 5000,
    drain: true,
    retentionMs: 2_592_000_000,
    shop: { timeoutMs: 1_800_000, graceMs: 0, latePayment: 'refund' },
    webhooks: [],
    rules: [],
  });
});

test('either extension is found, but not both', () => {
  writeFileSync('order-timeout.yaml', 'sweep: 1s');
  expect(loadSettings(undefined, {}).sweepMs).toBe(1000);
  writeFileSync('order-timeout.yml', 'sweep: 2s');
  expect(() => loadSettings(undefined, {})).toThrow(/^Both .* Remove one/);
  expect(loadSettings('order-timeout.yml', {}).sweepMs).toBe(2000);
});

test('UTF-16 with no BOM is refused by name', () => {
  writeFileSync('shop.yml', Buffer.from(CLEAN, 'utf16le'));
  expect(() => loadSettings('shop.yml', {})).toThrow(
    /^shop\.yml .*UTF-16 without a byte order mark.*as UTF-8/,
  );
});

test('a named file must exist', () => {
  expect(() => loadSettings('missing.yml', {})).toThrow('missing.yml does not exist. Check the path.');
  expect(() => loadSettings('.', {})).toThrow(/is a folder/);
});

test('a value in another encoding is refused, since its SQL would match nothing', () => {
  writeFileSync('shop.yml', Buffer.from(CLEAN.replace('status = 0', "status = 'créé'"), 'latin1'));
  expect(() => loadSettings('shop.yml', { HOOK_SECRET: secret })).toThrow(
    /^shop\.yml:\d+: rules\.close-unpaid\.when: .*Save the file as UTF-8\.$/,
  );
});

test.each([
  ['', true],
  ['\ufeff# rules:\r\n#   close:\r\n', true],
  ['---\n', true],
  ['{}', true],
  ['sweep: 1s\nrules:\n  # close:', true],
  ['sweep: 1s', false],
  ['shop: on\nrules:', false],
])('whether %j runs the bundled shop by accident: %s', (content, isEmpty) => {
  writeFileSync('order-timeout.yml', content);
  expect(loadSettings(undefined, {}).emptyFile).toBe(isEmpty ? 'order-timeout.yml' : undefined);
});
