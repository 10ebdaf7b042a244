import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadEnvironment } from '../../src/config/environment';
import { readServiceOptions } from '../../src/config/library-options';
import { parseSettings } from '../../src/config/load-settings';
import { readSettings } from '../../src/config/settings-object';

const folder = mkdtempSync(join(tmpdir(), 'secrets-'));
afterAll(() => rmSync(folder, { recursive: true }));

let saved = 0;
function save(content) {
  const file = join(folder, String(saved++));
  writeFileSync(file, content);
  return file;
}

test.each([
  ['as it is', (text) => text],
  ['by echo', (text) => `${text}\n`],
  ['by Notepad', (text) => `\ufeff${text}\r\n`],
  ['by PowerShell', (text) => Buffer.from(`\ufeff${text}\r\n`, 'utf16le')],
  ["by cmd's echo", (text) => `${text} \r\n\r\n`],
])('a secret saved %s', (_, encode) => {
  const variables = {
    DATABASE_URL_FILE: save(encode('postgresql://u:p@db/shop')),
    AMQP_URL_FILE: save(encode('amqp://u:p@mq')),
    AMQP_MANAGEMENT_URL_FILE: save(encode('http://u:p@mq:15672')),
    API_TOKEN: '',
    API_TOKEN_FILE: save(encode('act${X}')),
    API_READ_TOKEN_FILE: save(encode('read')),
    T_FILE: save(encode('5m')),
  };
  const expected = {
    databaseUrl: 'postgresql://u:p@db/shop',
    amqpUrls: ['amqp://u:p@mq'],
    managementUrl: 'http://u:p@mq:15672',
    apiToken: 'act${X}',
    apiReadToken: 'read',
  };

  expect(loadEnvironment(null, variables)).toMatchObject(expected);
  expect(readServiceOptions({ settings: {}, http: { port: 0 } }, variables).environment).toMatchObject(
    expected,
  );
  expect(parseSettings('shop: { timeout: ${T:-1s} }', { variables }).shop.timeoutMs).toBe(300_000);
  expect(readSettings({ shop: { timeout: '${T}' } }, variables).shop.timeoutMs).toBe(300_000);
});

test("a cluster's URLs may have a line each", () => {
  const { amqpUrls } = loadEnvironment(null, { AMQP_URL_FILE: save('amqp://one\r\namqp://two\r\n') });
  expect(amqpUrls).toEqual(['amqp://one', 'amqp://two']);
});

test.each([
  [{ API_TOKEN: 'hunter2', API_TOKEN_FILE: save('hunter2') }, /^Both API_TOKEN and API_TOKEN_FILE are set/],
  [{ API_TOKEN_FILE: save('\n') }, /^API_TOKEN_FILE: \/.* is empty/],
  [{ API_TOKEN_FILE: join(folder, 'none') }, /^API_TOKEN_FILE: \/.*none does not exist/],
  [{ API_READ_TOKEN: 'hunter2' }, /API_TOKEN must be set too/],
  [{ API_READ_TOKEN: 'hunter2', API_TOKEN_FILE: save('hunter2') }, /to another value/],
  [{ API_TOKEN_FILE: folder }, /is a folder/],
  [{ API_TOKEN_FILE: save('hunter2\nhunter2') }, /^The file in API_TOKEN_FILE: Must be ASCII with no spaces/],
  [{ API_TOKEN_FILE: save(Buffer.from('hunter2é', 'latin1')) }, /Save the file as UTF-8/],
  [
    { AMQP_URL_FILE: save('AMQP_URL=amqp://u:hunter2@mq') },
    /^The file in AMQP_URL_FILE: Must start with amqp/,
  ],
  [{ AMQP_URL_FILE: 'amqp://u:hunter2@mq' }, /^AMQP_URL_FILE: The file that it names does not exist/],
])('refusal %# names the variable and not the secret', (variables, message) => {
  expect(() => loadEnvironment(null, variables)).toThrow(message);
  expect(() => loadEnvironment(null, variables)).not.toThrow('hunter2');
});

test('the settings refuse a variable that is given both ways, at its line', () => {
  expect(() =>
    parseSettings('shop:\n  timeout: ${T}', { variables: { T: '1s', T_FILE: save('2s') } }),
  ).toThrow(/:2: shop\.timeout: Both T and T_FILE are set/);
});
