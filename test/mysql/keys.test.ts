import { createHash } from 'node:crypto';
import { byIds, lockFree } from '../../dist/database/mysql/lock-rows';
import { errorCode, numbers, onEachServer } from './servers';

const md5 = (n: number) => createHash('md5').update(String(n)).digest('hex');

/** The key's columns, the SQL of row `n`, and its id. */
const KEYS: [columns: string, values: string, id: (n: number) => string][] = [
  ['id BIGINT UNSIGNED', '18446744073709540000 + n', (n) => String(18446744073709540000n + BigInt(n))],
  ['id INT(8) ZEROFILL', 'n', String],
  ['id DECIMAL(30)', '100000000000000000000000 + n', (n) => String(10n ** 23n + BigInt(n))],
  ['id BINARY(16)', 'UNHEX(MD5(n))', (n) => md5(n).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-')],
  ['id VARCHAR(30) CHARACTER SET utf8mb3', "CONCAT('单''', n)", (n) => `单'${n}`],
  ['id CHAR(30) CHARACTER SET latin1 COLLATE latin1_bin', "CONCAT('é', n)", (n) => `é${n}`],
  [
    'id VARCHAR(30) COLLATE utf8mb4_unicode_ci',
    '202612250000000000000 + n',
    (n) => String(202612250000000000000n + BigInt(n)),
  ],
  ['id VARBINARY(30)', "CONCAT('b', n)", (n) => `b${n}`],
  [
    'tenant VARCHAR(9), id INT',
    `CONCAT('"é\\n/', n % 7), n`,
    (n) => JSON.stringify([`"é\n/${n % 7}`, String(n)]),
  ],
  ['tenant CHAR(9), id INT', 'n % 201, n', (n) => JSON.stringify([String(n % 201), String(n)])],
  ['tenant INT, id INT', 'n, 1', (n) => JSON.stringify([String(n), '1'])],
];

async function rowsRead(tx) {
  const counters = await tx.rows("SHOW SESSION STATUS LIKE 'Handler_read%'");
  return counters.reduce((sum, { Value }) => sum + Number(Value), 0);
}

onEachServer((shop) => {
  test.each(KEYS)('a batch by (%s) reads and locks only its own rows', async (columns, values, idOf) => {
    const names = columns.split(', ').map((column) => column.split(' ')[0]);
    await shop.sql(`CREATE TABLE t (${columns}, n INT, closed INT DEFAULT 0, PRIMARY KEY (${names}));
      INSERT INTO t (${names}, n) SELECT ${values}, n FROM ${numbers(6000)}; ANALYZE TABLE t`);
    const table = await shop.table('t', names);
    const ids = Array.from({ length: 5000 }, (_, index) => idOf(index + 1));
    await shop.begin(
      `SELECT 1 ${byIds(table, [idOf(7)])} FOR UPDATE; SELECT 1 ${byIds(table, [idOf(5001)])} FOR UPDATE`,
    );

    await shop.db.transaction(async (tx) => {
      const before = await rowsRead(tx);
      const locked = (await lockFree(tx, table, ids, ['n'])).map(([id]) => id);
      const changed = await tx.run(
        `UPDATE ${table.sql} ${table.key.hint} SET closed = 1 WHERE ${table.key.among(locked)}`,
      );
      expect(
        await tx.run(
          `UPDATE ${table.sql} ${table.key.hint} SET closed = 2 WHERE (${names}) IN ($1)`,
          table.key.list([ids[0]]),
        ),
      ).toBe(1);
      expect((await rowsRead(tx)) - before).toBeLessThan(2 * 5000 + 900);
      expect(new Set(ids.filter((id) => id !== idOf(7)))).toEqual(new Set(locked));
      expect(changed).toBe(4999);
      const [{ free }] = await shop.sql('SELECT count(n) AS free FROM t FOR UPDATE SKIP LOCKED');
      expect(free).toBe(999n);
    });
    expect(ids.map(table.key.normalize)).toEqual(ids);
  });

  test('an id is never compared loosely, and one that the column cannot hold finds nothing', async () => {
    await shop.sql(`CREATE TABLE t (id BIGINT PRIMARY KEY, sn VARCHAR(30) CHARACTER SET utf8mb3 UNIQUE);
      INSERT INTO t VALUES (0, '?'), (12, '12abc'), (13, 'Ab')`);
    expect(await shop.sql("SELECT id FROM t WHERE sn = 12 OR sn = 'aB ' ORDER BY id")).toEqual([
      { id: 12n },
      { id: 13n },
    ]);
    expect(await errorCode(shop.sql("SELECT id FROM t WHERE sn IN ('😀', 'Ab')"))).toBe(1270);

    const [byNumber, byText] = [await shop.table('t'), await shop.table('t', ['sn'])];
    expect(
      await lockFree(shop.db, byNumber, ['12abc', 'abc', '12.0', '1 OR 1', '9'.repeat(30), '+013']),
    ).toEqual([['13']]);
    expect(await lockFree(shop.db, byText, ['12', '😀'])).toEqual([]);
    // The column's collation still counts, and the id comes back as it is stored.
    expect(await lockFree(shop.db, byText, ['aB '])).toEqual([['Ab']]);
  });
});
