import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { queryOnce, startPostgres } from '../../scripts/servers';
import { openDatabase } from '../../src/database/open';
import { cli, eventually, useEnvironment } from '../support';
import { makeCertificates } from './certificates';
import { closesAnOrder, expectRefusal, WITHOUT_BROKER } from './outcomes';

const plain = useEnvironment();
const file = makeCertificates();

async function usesTls(url) {
  const db = openDatabase(url);
  try {
    return (await db.rows('SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()'))[0].ssl;
  } finally {
    await db.close();
  }
}

describe('a server that takes only TLS, with a private CA', () => {
  let server;
  const url = (query, parts = {}) => Object.assign(new URL(server.url), { search: query, ...parts }).href;
  const byCertificate = (query) =>
    url(`sslrootcert=${file('ca.pem')}&${query}`, { username: 'closer', password: '' });

  beforeAll(async () => {
    writeFileSync(file('hba.conf'), 'host all postgres 127.0.0.1/32 scram-sha-256');
    server = await startPostgres({
      settings: {
        ssl: 'on',
        ssl_ca_file: file('ca.pem'),
        ssl_cert_file: file('server.pem'),
        ssl_key_file: file('server.key'),
        hba_file: file('hba.conf'),
        fsync: 'off',
      },
    });
    writeFileSync(
      file('hba.conf'),
      'hostssl all postgres 127.0.0.1/32 scram-sha-256\nhostssl all closer 127.0.0.1/32 cert',
    );
    await queryOnce(server.url, 'CREATE ROLE closer LOGIN; SELECT pg_reload_conf()');
    await eventually(() => expect(queryOnce(server.url, 'SELECT')).rejects.toThrow('no encryption'));
  });
  afterAll(() => server?.stop());

  test('the service migrates and closes an order over it', () =>
    closesAnOrder({ DATABASE_URL: url(`sslmode=verify-full&sslrootcert=${file('ca.pem')}`) }));

  test.each([
    ['sslmode=require&sslrootcert=CA'],
    ['sslmode=prefer&sslrootcert=CA'],
    ['sslrootcert=CA'],
    ['sslmode=require&sslcert=CA&sslaccept=strict'],
    ['sslmode=require&sslaccept=accept_invalid_certs'],
    ['sslaccept=accept_invalid_certs'],
    ['sslmode=no-verify'],
    ['sslmode=require&uselibpqcompat=true'],
  ])('%s connects', async (query) => {
    expect(await usesTls(url(query.replace('CA', file('ca.pem'))))).toBe(true);
  });

  test("a client certificate logs in, in libpq's form and in Prisma's", async () => {
    expect(await usesTls(byCertificate(`sslcert=${file('closer.pem')}&sslkey=${file('closer.key')}`))).toBe(
      true,
    );
    expect(await usesTls(byCertificate(`sslidentity=${file('closer.p12')}&sslpassword=sesame`))).toBe(true);
  });

  test.each([
    ['sslmode=prefer'],
    ['sslmode=verify-ca'],
    ['ssl=true'],
    ['ssl=true&sslaccept=strict'],
    ['sslmode=verify-full&sslaccept=accept_invalid_certs'],
    ['sslmode=require&sslrootcert=OTHER'],
  ])('%s verifies the certificate', (query) =>
    expect(usesTls(url(query.replace('OTHER', file('other-ca.pem'))))).rejects.toThrow(/certificate/),
  );

  test.each([
    ['no sslmode', () => url(''), /no encryption.*sslmode=verify-full.*sslrootcert=FILE/s],
    ['an unknown CA', () => url('sslmode=require'), /certificate.*unknown CA.*sslrootcert=FILE/s],
    [
      'another name',
      () => url(`sslrootcert=${file('ca.pem')}`, { hostname: 'localhost' }),
      /for another name/,
    ],
    ['no client certificate', () => byCertificate(''), /sslcert=FILE&sslkey=FILE/],
    ['a missing file', () => url(`sslrootcert=${file('none.pem')}`), /sslrootcert cannot be read.*none\.pem/],
  ])('with %s, serve stops and doctor names the fix', (_name, urlOf, said) => expectRefusal(urlOf(), said));
});

describe('a server without TLS', () => {
  test('sslmode=prefer goes without, for the migrations too', () =>
    closesAnOrder({ DATABASE_URL: `${plain.databaseUrl}?sslmode=prefer` }));

  test('sslmode=require is refused by name', () =>
    expectRefusal(`${plain.databaseUrl}?sslmode=require`, /has no TLS.*sslmode=disable/s, [
      'serve',
      'doctor',
      'migrate',
      'status',
    ]));

  test('a mistyped sslmode is refused by name', () =>
    expectRefusal(`${plain.databaseUrl}?sslmode=verify_full`, /"verify_full".*verify-full/));
});

test('connection_limit caps all of a replica, and doctor says what it would like', async () => {
  await plain.sql(`CREATE ROLE ${plain.vhost.replaceAll('-', '_')} LOGIN PASSWORD 'x' SUPERUSER`);
  const username = plain.vhost.replaceAll('-', '_');
  const url = Object.assign(new URL(plain.databaseUrl), {
    username,
    password: 'x',
    search: 'connection_limit=2',
  });
  const env = { DATABASE_URL: url.href };

  await closesAnOrder(env, async (service) => {
    await Promise.all(Array.from({ length: 30 }, () => service.request('GET', '/v1/status')));
    await eventually(async () =>
      expect(await plain.sql('SELECT FROM pg_stat_activity WHERE usename = $1', [username])).toHaveLength(2),
    );
  });
  expect((await cli(['doctor'], { env, config: WITHOUT_BROKER })).stdout).toMatch(
    /connection_limit=2.*Raise it to \d+/s,
  );
});

test('connect_timeout says how long a silent server is waited for', async () => {
  const silent = createServer((socket) => socket.on('error', () => undefined).resume());
  await new Promise((resolve) => silent.listen(0, '127.0.0.1', resolve));
  const ended = [];
  await Promise.all(
    ['connect_timeout=5', '', 'connect_timeout=1'].map((query) =>
      usesTls(`postgresql://u@127.0.0.1:${silent.address().port}/shop?${query}`).catch(() =>
        ended.push(query),
      ),
    ),
  );
  silent.close();

  expect(ended).toEqual(['connect_timeout=1', '', 'connect_timeout=5']);
});
