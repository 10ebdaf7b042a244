import { Console } from 'node:console';
import { PassThrough } from 'node:stream';
import { pino } from 'pino';
import { parse, stringify } from 'yaml';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readServiceOptions } from '../../src/config/library-options';
import { parseSettings } from '../../src/config/load-settings';
import { readSettings } from '../../src/config/settings-object';
import { logTo } from '../../src/observe/app-log';

const URLS = { DATABASE_URL: 'postgresql://localhost/shop', AMQP_URL: 'amqp://localhost' };
const RULE = {
  table: 'orders',
  due: { column: 'created_at', after: '30m' },
  when: 'status = 0',
  set: 'status = 4',
};

function messageOf(work: () => unknown) {
  try {
    work();
  } catch (error) {
    expect(error.name).toBe('ConfigError');
    return error.message;
  }
  throw new Error('It was accepted.');
}

describe('settings as an object', () => {
  test('mean what the same file means', () => {
    const file = join(__dirname, '../../examples/marketplace/order-timeout.yml');
    const text = readFileSync(file, 'utf8');
    const variables = new Proxy({}, { get: () => 'whsec_c2VjcmV0' });
    expect(readSettings(parse(text), variables)).toEqual(parseSettings(text, { variables }));
    expect(readSettings(file, variables)).toEqual(parseSettings(text, { variables }));
  });

  test('take booleans, numbers, dates and undefined values', () => {
    const since = new Date('2026-01-01T00:00:00Z');
    const release = {
      from: 'lines',
      order: 'order_id',
      quantity: 1,
      to: 'stock',
      match: { sku: 'sku' },
      add: 'n',
    };
    const settings = readSettings(
      { sweep: false, drain: true, shop: undefined, rules: { close: { ...RULE, since, release } } },
      {},
    );
    expect(settings).toMatchObject({ sweepMs: null, drain: true, shop: null });
    expect(settings.rules[0]).toMatchObject({ since, release: [{ quantity: 1 }] });
  });

  test.each([
    { rules: { close: { ...RULE, wehn: 'x' } } },
    { rules: { close: { ...RULE, due: { column: 'created_at', after: 30 } } } },
    { rules: { close: { ...RULE, when: undefined } } },
    { rules: [RULE] },
    { retention: '${KEPT}' },
    { retention: '${UNSET}' },
  ])('are refused in the words of the file: %j', (settings) => {
    const variables = { KEPT: 'a secret' };
    const ofFile = messageOf(() => parseSettings(stringify(settings), { variables }));
    expect(messageOf(() => readSettings(settings, variables))).toBe(
      ofFile.replace(/^order-timeout\.yml:\d+: /gm, 'settings.'),
    );
  });

  test('are refused where they hold themselves', () => {
    const settings: Record<string, unknown> = {};
    settings.rules = settings;
    expect(messageOf(() => readSettings(settings, {}))).toMatch(/Holds itself/);
  });
});

describe('options', () => {
  test("leave the app's own variables alone", () => {
    const variables = {
      ...URLS,
      PORT: '/run/app.sock',
      LOG_LEVEL: 'verbose',
      HOST: '0.0.0.0',
      API_TOKEN: 'a b',
    };
    expect(readServiceOptions({ settings: {} }, variables)).toMatchObject({
      listens: false,
      environment: { databaseUrl: URLS.DATABASE_URL, amqpUrls: [URLS.AMQP_URL], host: '127.0.0.1' },
    });
  });

  test.each([
    [{ databaseURL: 'x' }, /options: Unknown key "databaseURL". Did you mean "databaseUrl"/],
    [{ databaseUrl: 'localhost' }, /options.databaseUrl: Must start with postgresql/],
    [{ amqpUrl: 'amqp://localhost' }, /options.databaseUrl: Is required/],
    [{ databaseUrl: URLS.DATABASE_URL }, /options.amqpUrl: Is required/],
    [{ http: { port: -1 } }, /options.http.port: Must be a whole number/],
    [{ logger: true }, /options.logger: Must be a logger/],
    [{ settings: 'missing.yml' }, /missing.yml/],
  ])('name a mistake: %j', (options, message) => {
    expect(messageOf(() => readServiceOptions(options, {}))).toMatch(message);
  });
});

describe("the app's logger", () => {
  const write = (logger: object) => logTo(logger).info({ ids: ['7\u202e%s'] }, 'fired');
  const LINE = 'order-timeout: fired {"ids":["7\\u{202e}%s"]}';

  test('pino gets the fields first', () => {
    const lines: string[] = [];
    write(pino({}, { write: (line) => lines.push(line) }).child({ app: 'shop' }));
    expect(JSON.parse(lines[0])).toMatchObject({
      level: 30,
      msg: 'fired',
      app: 'shop',
      ids: [expect.any(String)],
    });
  });

  test('winston gets the message first', () => {
    const info = jest.fn();
    write({ info, child() {}, transports: [] });
    expect(info.mock.calls).toEqual([['fired', { ids: [expect.any(String)] }]]);
  });

  test('console and Nest get one line that a terminal would not obey', () => {
    const stream = new PassThrough();
    write(new Console(stream));
    expect(String(stream.read())).toBe(`${LINE}\n`);
    const nest = { log: jest.fn() };
    write(nest);
    expect(nest.log.mock.calls).toEqual([[LINE]]);
    expect(nest.log.mock.contexts).toEqual([nest]);
  });

  test('one that throws stops nothing', () => {
    const info = jest.fn(() => JSON.parse('{'));
    expect(() => write({ info })).not.toThrow();
    expect(info).toHaveBeenCalled();
  });
});
