import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import {
  loadEnvironment,
  requireAmqpUrls,
  requireDatabaseUrl,
  requireTokenBeyondLoopback,
} from '../../src/config/environment';
import { parseSettings } from '../../src/config/load-settings';

let folder;
beforeEach(() => (folder = mkdtempSync(join(tmpdir(), 'environment-'))));
afterEach(() => rmSync(folder, { recursive: true }));

function load(file, outer = {}) {
  writeFileSync(join(folder, '.env'), file);
  return loadEnvironment(folder, outer);
}

function refusal(file, outer = {}) {
  try {
    load(file, outer);
  } catch (error) {
    expect(error.name).toBe('ConfigError');
    return error.message.replaceAll(join(folder, '.env'), '.env');
  }
  throw new Error('The environment was accepted.');
}

const CLEAN = `# Café
DATABASE_URL=postgresql://shop:pw@db:5432/shop?schema=public
AMQP_URL=amqp://u:a,b@one,amqps://u:a,b@two:5671
PORT=0
LOG_LEVEL=warn
`;

test('the defaults need no file, and a folder named .env is none', () => {
  const defaults = { host: '127.0.0.1', port: 3000, logLevel: 'info', variables: {} };
  expect(loadEnvironment(folder, {})).toEqual(defaults);
  mkdirSync(join(folder, '.env'));
  expect(loadEnvironment(folder, {})).toEqual(defaults);
});

test.each([
  ['clean', CLEAN],
  ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['CR', CLEAN.replaceAll('\n', '\r')],
  ['a BOM', `\ufeff${CLEAN}`],
  ['UTF-16', Buffer.from(`\ufeff${CLEAN}`, 'utf16le')],
  ['big-endian UTF-16', Buffer.from(`\ufeff${CLEAN}`, 'utf16le').swap16()],
  ['Latin-1 in a comment', Buffer.from(CLEAN, 'latin1')],
  ['no final newline', CLEAN.trim()],
  ['export and spaces', CLEAN.replace(/^(\w+)=/gm, '\texport $1 = ')],
  ['double quotes', CLEAN.replace(/=(.*)/g, '="$1" # why')],
  ['single quotes', CLEAN.replace(/=(.*)/g, "='$1'")],
  ['trailing comments', CLEAN.replaceAll('\n', '  # why\n')],
  ['other spellings', CLEAN.replace('warn', 'WARNING').replace(',amqps', ', amqps')],
  ["another program's unset variable", `MAIL_FROM="\${APP_NAME}"\nX=\${Y:+z}\n${CLEAN}`],
  ["another program's name given twice", `DEBUG=1\n${CLEAN}DEBUG=0\n`],
  ["another program's open quote", `MOTTO='tis so\n${CLEAN}`],
  ["another program's Latin-1", Buffer.from(`CITY=Orléans\n${CLEAN}`, 'latin1')],
  ["another program's syntax", `set -a\n${CLEAN}SENTRY_DSN\n[mail]\n; note\nsource .env.local\n`],
  ['a default', CLEAN.replace(':pw', ':${PASSWORD:-pw}')],
  ['a filled-in blank', `PORT=\n${CLEAN}`],
  ['a reference', `PASSWORD=pw\n${CLEAN.replace(':pw', ':${PASSWORD}')}`],
])('.env with %s', (_, file) => {
  expect(load(file)).toMatchObject({
    databaseUrl: 'postgresql://shop:pw@db:5432/shop?schema=public',
    amqpUrls: ['amqp://u:a,b@one', 'amqps://u:a,b@two:5671'],
    port: 0,
    logLevel: 'warn',
  });
});

test.each([
  ['A=abc#def', 'abc#def'],
  ['A= # nothing', ''],
  ["A='${B} \\n'", '${B} \\n'],
  ['A="one\\ntwo \\"2\\""', 'one\ntwo "2"'],
  ['A="one\ntwo"', 'one\ntwo'],
  ['A=pa$$word$1', 'pa$$word$1'],
])('%j holds %j', (file, value) => {
  expect(load(file).variables.A).toBe(value);
});

test('the process wins over the file, and an empty value is unset', () => {
  const outer = { PORT: '"2"', API_TOKEN: '', B: 'outer' };
  const environment = load('PORT=1\nA=file\nB=file', outer);
  expect(environment).toMatchObject({ port: 2, apiToken: undefined, variables: { A: 'file', B: 'outer' } });
});

test.each([
  'postgres://user@/shop?host=/var/run/postgresql',
  'postgresql:///shop',
  'postgresql://user:p@ss@[::1]/shop?options=-c%20a=b,c&user=me@tenant',
])('DATABASE_URL may be %s', (url) => {
  expect(load('', { DATABASE_URL: url }).databaseUrl).toBe(url);
});

test.each([
  ['jdbc:postgresql://db/shop?user=u&password=p', 'postgresql://db/shop?user=u&password=p'],
  [
    'jdbc:postgresql://db/shop?currentSchema=sales&ssl=false',
    'postgresql://db/shop?schema=sales&sslmode=disable',
  ],
  ['postgresql+psycopg://u:a+b@db/shop', 'postgresql://u:a+b@db/shop'],
  ['postgresql+asyncpg://u@db/shop?ssl=require', 'postgresql://u@db/shop?sslmode=require'],
])('DATABASE_URL %s is %s', (url, meant) => {
  expect(load('', { DATABASE_URL: url }).databaseUrl).toBe(meant);
});

test("a line's problem stops the command once the settings use its name, unless the process sets it", () => {
  const timeoutOf = ({ variables }) =>
    parseSettings('shop: { timeout: ${T:-1s} }', { variables }).shop.timeoutMs;
  expect(() => timeoutOf(load('T=5m\nT=6m'))).toThrow(
    /shop\.timeout: .*\.env:2: T: Line 1 gives it another value/,
  );
  expect(timeoutOf(load('T=5m\nT=6m', { T: '2s' }))).toBe(2000);
});

test('AMQP_MANAGEMENT_URL may be copied from the address bar', () => {
  expect(load('AMQP_MANAGEMENT_URL=http://u:p@mq:15672/#/queues').managementUrl).toBe('http://u:p@mq:15672');
});

test.each([
  ['A="x\ny"\nAPI_TOKEN hunter2', /^\.env:3: Not a setting/],
  ['API_TOKEN="hunter2\nPORT=1', /^\.env:1: API_TOKEN: Its quote is not closed/],
  ['API_TOKEN="hunter2\nHOST="::1"', /^\.env:1: API_TOKEN: Its quote is not closed/],
  ['API_TOKEN=“hunter2”', /^\.env:1: API_TOKEN: Starts with a curly quote/],
  ['API_TOKEN=hunter2 two', /^\.env:1: API_TOKEN: Must be ASCII with no spaces/],
  ['set API_TOKEN=hunter2', /^\.env:1: Not a setting/],
  ['API_TOKEN=hun\nter2', /^\.env:2: Not a setting/],
  [Buffer.from('API_TOKEN=hunter2é', 'latin1'), /^\.env:1: API_TOKEN: .*Save the file as UTF-8/],
  ['API_TOKEN=hunter2\n\nAPI_TOKEN=other', /^\.env:3: API_TOKEN: Line 1 gives it another value/],
  ['\napi_token=hunter2', /^\.env:2: api_token: Would be ignored. Spell it API_TOKEN/],
  ['A=hunter2${MISSING}\nAPI_TOKEN=${A}', /^\.env:2: API_TOKEN: \.env:1: A: \$\{MISSING\} is not set/],
  ['DATABASE_URL=mongodb://u:hunter2@db/shop', /Must start with postgresql:\/\//],
  ['DATABASE_URL=jdbc:oracle:thin:u/hunter2@db', /Must start with postgresql:\/\//],
  ['DATABASE_URL=postgresql://u:12#hunter2@db/shop', /write # as %23/],
  ['DATABASE_URL=postgresql://u:12/hunter2@db/shop', /\/ as %2F/],
  ['DATABASE_URL=postgresql://u:hunter2@db/shop ; main', /Has a space/],
  ['AMQP_URL=amqp://u:hunter2@one,two', /several hosts in one URL/],
  ['AMQP_URL=amqp://u:hunter2@one/a,amqp://u:hunter2@two/b', /different vhosts/],
  ['AMQP_URL=http://u:hunter2@mq:15672', /Must start with amqp:\/\//],
  ['HOST=localhost:3000\nPORT=65536', /^\.env:1: HOST: .*no port\.\n\.env:2: PORT: .*65535\.$/],
  ['LOG_LEVEL=loud', /^\.env:1: LOG_LEVEL: Must be one of trace/],
])('%j is refused without showing its secret', (file, message) => {
  expect(refusal(file)).toMatch(message);
  expect(refusal(file)).not.toContain('hunter2');
});

test('a bad value from the process is not blamed on the file', () => {
  expect(refusal('PORT=1', { PORT: 'http' })).toMatch(/^environment: PORT: /);
});

test('a missing URL is named, with its likely misspelling', () => {
  const environment = load('DATABSE_URL=x');
  expect(() => requireDatabaseUrl(environment)).toThrow(/DATABSE_URL is set: did you mean DATABASE_URL\?$/);
  expect(() => requireAmqpUrls(environment)).toThrow(/^AMQP_URL is not set.*5672\.$/);
});

test.each(['127.0.0.1', '127.8.0.1', 'LocalHost', '::1', '[::1]'])('%s needs no token', (HOST) => {
  expect(() => requireTokenBeyondLoopback(load('', { HOST }))).not.toThrow();
});

test.each(['0.0.0.0', '::', '127.0.0.1.example', 'shop'])('%s needs a token', (HOST) => {
  expect(() => requireTokenBeyondLoopback(load('', { HOST }))).toThrow(/API_TOKEN is not set/);
  expect(() => requireTokenBeyondLoopback(load('API_TOKEN=t', { HOST }))).not.toThrow();
});
