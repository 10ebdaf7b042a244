import { MysqlDatabase } from '../../dist/database/mysql/database';
import { classify } from '../../dist/database/errors';
import { mysqlError } from '../../dist/database/mysql/errors';
import { bind } from '../../dist/database/mysql/sql-text';
import { startProxy } from '../../scripts/servers';
import { eventually } from '../support/waiting';
import { errorCode, onEachServer } from './servers';

const SETTINGS = `SELECT @@time_zone AS zone, @@innodb_lock_wait_timeout + 0e0 AS lockS, @@wait_timeout + 0e0 AS idleS`;

test('a placeholder inside a string, a name or a comment is left alone', () => {
  expect(bind("SELECT $1, '$1 \\' $1', `$1`, a$1, $2 -- $1\n, $3 /* $1 */", ["o'$2\\", [1, null], []])).toBe(
    "SELECT 'o''$2\\\\', '$1 \\' $1', `$1`, a$1, 1,NULL -- $1\n, NULL /* $1 */",
  );
});

onEachServer((shop) => {
  async function using(url: string, options, work: (db: MysqlDatabase) => Promise<void>) {
    const db = new MysqlDatabase(url, options);
    await work(db).finally(() => db.close());
  }

  test('a new user logs in by a plain URL, and text and large numbers arrive unchanged', async () => {
    const text = `a'b"c\\d?\0$1 -- 😀 \`order_timeout_history\``;
    const [row] = await shop.db.rows(
      'SELECT $1 AS text, $2 AS big, CAST($3 AS DECIMAL(40, 10)) AS exact',
      text,
      2n ** 64n - 1n,
      '12345678901234567890123456789.0123456789',
    );
    expect(row).toMatchObject({ text, big: 2n ** 64n - 1n });
    expect(row.exact.toFixed()).toBe('12345678901234567890123456789.0123456789');
  });

  test("a transaction's settings end with it", () =>
    using(shop.url, { connections: 1 }, async (db) => {
      const options = { zone: 'Asia/Kolkata', lockTimeoutMs: 200 };
      expect(await db.transaction((tx) => tx.rows(SETTINGS), options)).toEqual([
        { zone: '+05:30', lockS: 1, idleS: 3 },
      ]);
      expect(await db.rows(SETTINGS)).toEqual([{ zone: '+00:00', lockS: 5, idleS: 600 }]);
      expect(await db.transaction((tx) => tx.rows(SETTINGS), { zone: null })).toMatchObject([
        { zone: 'SYSTEM' },
      ]);
    }));

  test('each statement sees what was committed before it, and a failure undoes all', async () => {
    await shop.sql('CREATE TABLE t (id INT PRIMARY KEY)');
    const mine = new Error('mine');
    const work = shop.db.transaction(async (tx) => {
      expect(await tx.rows('SELECT id FROM t')).toEqual([]);
      await shop.sql('INSERT INTO t VALUES (1)');
      expect(await tx.rows('SELECT id FROM t')).toEqual([{ id: 1 }]);
      await tx.run('INSERT INTO t VALUES (2)');
      throw mine;
    });
    await expect(work).rejects.toBe(mine);
    expect(await shop.db.rows('SELECT id FROM t')).toEqual([{ id: 1 }]);
  });

  test('the locks of a frozen replica are freed', async () => {
    await shop.sql('CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)');
    const frozen = shop.db.transaction(async (tx) => {
      await tx.run('DELETE FROM t');
      expect(await shop.sql('SELECT id FROM t FOR UPDATE')).toEqual([{ id: 1 }]);
    });
    expect(await frozen.catch(classify)).toBe('outage');
    expect(await shop.db.rows('SELECT id FROM t')).toEqual([{ id: 1 }]);
  });

  test('a slow statement is left to finish, but cancelled at the limit even if it writes', async () => {
    await shop.sql('CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)');
    const slow = shop.db.rows('SELECT SLEEP(3) + 1e0 AS one');
    await using(shop.url, { statementTimeoutMs: 1000 }, async (db) => {
      expect(await errorCode(db.transaction((tx) => tx.run('UPDATE t SET id = 2 + SLEEP(100)')))).toBe(3024);
      expect(await db.rows('SELECT id FROM t')).toEqual([{ id: 1 }]);
    });
    expect(await slow).toEqual([{ one: 1 }]);
  });

  test('a link that goes silent, is reset or is refused fails as an outage, and the next one works', async () => {
    const proxy = await startProxy(shop.url);
    await using(proxy.url, {}, async (db) => {
      const silenceOne = () =>
        proxy.intercept((chunk, _from, link) => {
          if (!chunk.includes('doomed')) return undefined;
          link.silence();
          return 'drop';
        });
      for (const fault of [silenceOne, () => proxy.blackhole(), () => proxy.refuse()]) {
        await db.rows('SELECT 1');
        fault();
        expect(await db.transaction((tx) => tx.rows('SELECT 1 AS doomed')).catch(classify)).toBe('outage');
        await proxy.restore();
        await eventually(() => db.rows('SELECT 1'));
      }
    }).finally(() => proxy.close());
  });

  test('a wrong password or database is reported as the server put it', async () => {
    for (const [change, message] of [
      [{ password: 'wrong' }, /Access denied for user/],
      [{ pathname: '/other' }, /to database 'other'/],
    ] as const) {
      await using(Object.assign(new URL(shop.url), change).href, {}, async (db) => {
        const error = await db.transaction((tx) => tx.rows('SELECT 1')).catch((thrown) => thrown);
        expect(error.message).toMatch(message);
        expect(classify(error)).toBe('outage');
      });
    }
  });

  test('TLS is used, and verified, as the URL asks', async () => {
    const cipher = async (query: string) => {
      const db = new MysqlDatabase(`${shop.url}?${query}`);
      const status = db.rows("SHOW SESSION STATUS LIKE 'Ssl_cipher'");
      return status
        .then(
          ([{ Value }]) => Value,
          (error) => mysqlError(error).message,
        )
        .finally(() => db.close());
    };
    // MySQL makes itself a certificate, and MariaDB 10 has none.
    expect(await cipher('ssl-mode=PREFERRED')).toMatch(shop.isMariadb ? /^$/ : /^TLS_/);
    expect(await cipher('sslaccept=accept_invalid_certs')).toMatch(
      shop.isMariadb ? /ssl not enabled/ : /^TLS_/,
    );
    expect(await cipher('sslaccept=strict')).toMatch(shop.isMariadb ? /ssl not enabled/ : /self.signed/);
  });

  test('errors are told apart', async () => {
    await shop.sql(`CREATE TABLE t (id INT PRIMARY KEY, n INT UNSIGNED NOT NULL CHECK (n < 10), s VARCHAR(2));
      INSERT INTO t VALUES (1, 1, 'x'), (2, 1, 'y'), (3, 1, 'z');
      CREATE TRIGGER no BEFORE DELETE ON t FOR EACH ROW SIGNAL SQLSTATE '45000'`);
    await shop.begin('SELECT * FROM t WHERE id = 3 FOR UPDATE');
    const kinds = {
      'UPDATE t SET n = 11 WHERE id = 1': 'row',
      'UPDATE t SET n = n - 2 WHERE id = 1': 'row',
      'UPDATE t SET n = NULL WHERE id = 1': 'row',
      "UPDATE t SET s = 'long' WHERE id = 1": 'row',
      'UPDATE t SET id = 2 WHERE id = 1': 'row',
      'DELETE FROM t WHERE id = 1': 'row',
      'SELECT (SELECT id FROM t)': 'row',
      'SELECT * FROM t FOR UPDATE NOWAIT': 'lock',
      'SELECT nothing FROM t': 'rule',
      'SELECT * FROM nowhere': 'rule',
      'SELECT no_function()': 'rule',
      'SELECT * FROM mysql.user': 'rule',
      'SELECT 1; SELECT 2': 'rule',
      'SELECT 1::int': 'rule',
    };
    const found = {};
    for (const text of Object.keys(kinds)) found[text] = await shop.db.run(text).catch(classify);
    expect(found).toEqual(kinds);
    const write = shop.db.transaction((tx) => tx.run('DELETE FROM t'), { readOnly: true });
    expect(await write.catch(classify)).toBe('rule');
    expect(await shop.db.transaction(({ models }) => models.timer.count()).catch(classify)).toBe('rule');
  });
});
