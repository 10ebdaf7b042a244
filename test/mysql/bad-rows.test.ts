import { findBadRows } from '../../dist/database/mysql/find-bad-rows';
import { numbers, onEachServer } from './servers';

onEachServer((shop) => {
  const ids = Array.from({ length: 1000 }, (_, index) => String(index + 1));
  beforeEach(() =>
    shop.sql(`CREATE TABLE t (id INT PRIMARY KEY, closed INT DEFAULT 0, n INT, CONSTRAINT sound CHECK (closed = 0 OR n <> 0));
      INSERT INTO t (id, n) SELECT n, n % 400 FROM ${numbers(1000)}`),
  );

  test('the bad rows of a batch are found in few statements, each with its own error', async () => {
    await shop.sql(`CREATE TRIGGER no BEFORE UPDATE ON t FOR EACH ROW
      IF NEW.id = 7 THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'not seven'; END IF`);
    const { key } = await shop.table('t');
    let attempts = 0;
    const bad = await shop.db.transaction((tx) => {
      const close = (some: string[]) =>
        tx.run(`UPDATE t ${key.hint} SET closed = ${++attempts} WHERE id IN ($1)`, key.list(some));
      return findBadRows(tx, ids, close, 60_000);
    });
    const check = { message: expect.stringContaining('sound') };
    expect(Object.fromEntries(bad)).toMatchObject({ 7: { message: 'not seven' }, 400: check, 800: check });
    expect(bad.size).toBe(3);
    expect(attempts).toBeLessThan(70);
    expect(await shop.sql('SELECT id FROM t WHERE closed')).toEqual([]);
  });
});
