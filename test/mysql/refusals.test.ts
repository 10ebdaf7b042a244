import { refuseServer } from '../../dist/database/mysql/check-server';
import { MysqlDatabase } from '../../dist/database/mysql/database';
import { classifyCode } from '../../dist/database/mysql/errors';
import { migrate } from '../../dist/database/mysql/migrate';
import { startMysql, TEST_MYSQL_SETTINGS, type MysqlOptions } from '../../scripts/servers/mysql';
import { createMysqlDatabase, queryMysqlOnce } from '../../scripts/servers/mysql-databases';
import { testedDatabases } from '../support/servers';
import { describeEachServer, errorCode } from './servers';

const INSTALL_MS = 900_000;

async function onServer(
  { flavour, settings }: MysqlOptions,
  work: (url: string, adminUrl: string) => Promise<void>,
) {
  const server = await startMysql({ flavour, settings: { ...TEST_MYSQL_SETTINGS, ...settings } });
  try {
    const { url, adminUrl } = await createMysqlDatabase(server.url);
    await work(url, adminUrl);
  } finally {
    await server.kill();
  }
}

// It is one more server to install, so it goes with the oldest that is supported.
if (testedDatabases().includes('mysql-8.0'))
  test(
    'MySQL 5.7 is refused with the reason',
    () =>
      onServer({ flavour: 'mysql-5.7' }, async (url) => {
        await expect(migrate(url)).rejects.toThrow(
          /MySQL 5\.7\.\d+ is too old.*SKIP LOCKED.*\nUpgrade to MySQL 8/,
        );
      }),
    INSTALL_MS,
  );

test.each([
  ['MariaDB', '10.5.27', true],
  ['MariaDB', '10.6.0', false],
  ['MariaDB', '10.11.6', false],
  ['MySQL', '8.0.9', true],
  ['MySQL', '9.1.0', false],
] as const)('%s %s is refused: %s', (product, version, refused) => {
  expect(refuseServer({ product, version, binlogFormat: 'MIXED' }) !== undefined).toBe(refused);
});

describeEachServer((flavour) =>
  test(
    'a statement binlog is refused, and other odd settings are overcome',
    () => {
      const settings = {
        log_bin: 'binlog',
        binlog_format: 'STATEMENT',
        sql_mode: 'ANSI,NO_BACKSLASH_ESCAPES',
        autocommit: 0,
      };
      return onServer({ flavour, settings }, async (url, adminUrl) => {
        await expect(migrate(url)).rejects.toThrow(/binlog_format is STATEMENT.*\nRun "SET GLOBAL/);
        await queryMysqlOnce(adminUrl, 'CREATE TABLE t (id INT PRIMARY KEY)');
        const before = new MysqlDatabase(url);
        expect(await errorCode(before.run('INSERT INTO t VALUES (1)')).finally(() => before.close())).toBe(
          1665,
        );

        await queryMysqlOnce(adminUrl, "SET GLOBAL binlog_format = 'MIXED'");
        await migrate(url);
        const db = new MysqlDatabase(url);
        try {
          const key = "a\\'b";
          await db.transaction(({ models }) =>
            models.timer.create({ data: { key, dueAt: new Date(), event: 'e' } }),
          );
          expect(await db.rows('SELECT "key" FROM order_timeout_timers WHERE "key" = $1', key)).toEqual([
            { key },
          ]);
          expect(await errorCode(db.run('INSERT INTO t VALUES (1e12)'))).toBe(1264);
          await queryMysqlOnce(adminUrl, 'SET GLOBAL read_only = ON');
          expect(classifyCode(await errorCode(db.run('INSERT INTO t VALUES (1)')))).toBe('outage');
        } finally {
          await db.close();
        }
      });
    },
    INSTALL_MS,
  ),
);
