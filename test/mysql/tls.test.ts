import { createMysqlDatabase, queryMysqlOnce, startMysql, TEST_MYSQL_SETTINGS } from '../../scripts/servers';
import { openDatabase } from '../../src/database/open';
import { makeCertificates } from '../connections/certificates';
import { expectRefusal, RULE } from '../connections/outcomes';
import { eventually, serve } from '../support';
import { testedDatabases } from '../support/servers';

const file = makeCertificates();

describe.each(testedDatabases().filter((name) => name !== 'postgres'))('%s with a private CA', (flavour) => {
  let server, database;
  const url = (query, parts = {}) => Object.assign(new URL(database.url), { search: query, ...parts }).href;
  const admin = (sql) => queryMysqlOnce(database.adminUrl, sql);

  async function cipher(query) {
    const db = openDatabase(url(query));
    try {
      return (await db.rows("SHOW SESSION STATUS LIKE 'Ssl_cipher'"))[0].Value;
    } finally {
      await db.close();
    }
  }

  beforeAll(async () => {
    const tls = { ssl_ca: file('ca.pem'), ssl_cert: file('server.pem'), ssl_key: file('server.key') };
    server = await startMysql({ flavour, settings: { ...TEST_MYSQL_SETTINGS, ...tls } });
    database = await createMysqlDatabase(server.url);
  });
  afterAll(() => server?.kill());

  test('the service closes an order with a client certificate', async () => {
    await admin(`
      CREATE TABLE orders (id int PRIMARY KEY, status int NOT NULL, created_at timestamp NOT NULL, KEY (status, created_at));
      INSERT INTO orders VALUES (1, 0, now() - INTERVAL 1 HOUR);
      ALTER USER ${database.name} REQUIRE X509`);
    const service = await serve({
      env: {
        DATABASE_URL: url(
          `ssl-ca=${file('ca.pem')}&ssl-cert=${file('closer.pem')}&ssl-key=${file('closer.key')}`,
        ),
      },
      config: { broker: 'off', sweep: '1s', rules: { close: RULE } },
    });
    try {
      await eventually(async () =>
        expect([...(await admin('SELECT status FROM orders'))]).toEqual([{ status: 4 }]),
      );
      await expect(cipher(`ssl-ca=${file('ca.pem')}`)).rejects.toThrow(/denied/);
    } finally {
      await service.stop();
      await admin(`ALTER USER ${database.name} REQUIRE NONE`);
    }
  });

  test.each([
    ['ssl-ca=CA'],
    ['ssl-mode=VERIFY_CA&ssl-ca=CA'],
    ['sslcert=CA&sslaccept=strict'],
    ['ssl-mode=REQUIRED'],
  ])('%s connects', async (query) =>
    expect(await cipher(query.replace('=CA', `=${file('ca.pem')}`))).toMatch(/^TLS_/),
  );

  test.each([
    ['an unknown CA', () => url('ssl-mode=VERIFY_IDENTITY'), /unknown CA.*ssl-ca=FILE/s],
    ['another CA', () => url(`ssl-ca=${file('other-ca.pem')}`), /unknown CA.*ssl-ca=FILE/s],
    ['another name', () => url(`ssl-ca=${file('ca.pem')}`, { hostname: 'localhost' }), /for another name/],
  ])('with %s, serve stops and doctor names the fix', (_name, urlOf, said) => expectRefusal(urlOf(), said));

  test('a server that takes only TLS is named', async () => {
    await admin('SET GLOBAL require_secure_transport = ON');
    await expectRefusal(url(''), /ssl-mode=VERIFY_IDENTITY/, ['serve', 'doctor', 'migrate']);
  });
});
