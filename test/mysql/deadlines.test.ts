import { overDatetime, overEpoch, overTimestamp } from '../../dist/database/mysql/deadline';
import { fromEpochMs, NOW } from '../../dist/database/mysql/sql-text';
import { findZone, offsetAt } from '../../dist/database/mysql/zones';
import { errorCode, numbers, onEachServer } from './servers';

test('zones are known by name or offset, and not by an abbreviation', () => {
  const july = Date.parse('2026-07-01T00:00Z');
  const offsets = [
    'Europe/Berlin',
    'asia/shanghai',
    'America/St_Johns',
    'UTC',
    '+8',
    'GMT-03:30',
    'CST',
    'Mars/Base',
  ].map((name) => findZone(name) && offsetAt(findZone(name), july));
  expect(offsets).toEqual(['+02:00', '+08:00', '-02:30', '+00:00', '+08:00', '-03:30', undefined, undefined]);
});

onEachServer((shop) => {
  async function expectDueAt(bounds, id: number, iso: string, zone?: string | null) {
    const ms = Date.parse(iso);
    const sides = [bounds.reachedBy, bounds.notBefore].flatMap((side) =>
      [-1, 0, 1].map((step) => side(fromEpochMs(String(ms + step)))),
    );
    const text = `SELECT ${bounds.dueMs} AS ms, CONCAT(${sides.map((side) => `IF(${side}, 'y', 'n')`)}) AS sides FROM t WHERE id = ${id}`;
    expect(await shop.db.transaction((tx) => tx.rows(text), { zone })).toEqual([{ ms, sides: 'nyyyyn' }]);
  }

  test('a DATETIME is read in its zone though the server has no zone tables', async () => {
    expect(await errorCode(shop.db.run("SET time_zone = 'Europe/Berlin'"))).toBe(1298);
    const instants = {
      '2026-01-15 12:00:00.250': '2026-01-15T11:00:00.250Z',
      '2026-07-15 12:00:00': '2026-07-15T10:00:00Z',
      '2026-03-29 01:59:59': '2026-03-29T00:59:59Z',
      '2026-03-29 02:30:00': '2026-03-29T01:30:00Z',
      '2026-10-25 01:59:59': '2026-10-24T23:59:59Z',
      '2026-10-25 02:30:00': '2026-10-25T01:30:00Z',
      '2050-07-01 12:00:00': '2050-07-01T10:00:00Z',
      '9999-12-31 00:00:00': '9999-12-30T23:00:00Z',
    };
    await shop.sql('CREATE TABLE t (id INT PRIMARY KEY, at DATETIME(3))');
    for (const [id, [local, instant]] of Object.entries(instants).entries()) {
      await shop.sql('INSERT INTO t VALUES (?, ?)', [id, local]);
      await expectDueAt(overDatetime('at', findZone('Europe/Berlin')), id, instant);
    }
  });

  test('a TIMESTAMP, a DATE and a number mean the same in any session zone', async () => {
    await shop.sql(`CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP(3) NULL, day DATE, s INT UNSIGNED, ms BIGINT);
      SET time_zone = '+08:00'; INSERT INTO t VALUES (1, '2026-05-05 08:00:00.5', '2026-05-05', 1777939200, 1777939200123)`);
    for (const zone of [null, 'America/New_York']) {
      await expectDueAt(overTimestamp('at'), 1, '2026-05-05T00:00:00.500Z', zone);
      await expectDueAt(overDatetime('day', findZone('+08:00')), 1, '2026-05-04T16:00:00Z', zone);
      await expectDueAt(overEpoch('s', 1000), 1, '2026-05-05T00:00:00Z', zone);
      await expectDueAt(overEpoch('ms', 1), 1, '2026-05-05T00:00:00.123Z', zone);
    }
  });

  test('a zero date is never due, and the index finds the rows that are', async () => {
    await shop.sql(`CREATE TABLE t (id INT PRIMARY KEY, at DATETIME, stamp TIMESTAMP NULL, s INT, KEY (at), KEY (stamp), KEY (s));
      CREATE TABLE setting (minutes INT); INSERT INTO setting VALUES (30);
      INSERT INTO t SELECT n, NOW() + INTERVAL 2 DAY, NOW() + INTERVAL 1 HOUR, 2e9 FROM ${numbers(2000)};
      SET sql_mode = ''; INSERT INTO t VALUES (0, '0000-00-00', '0000-00-00', NULL), (-1, '2020-01-01', '2020-01-01', 1e9);
      ANALYZE TABLE t`);
    await expect(shop.db.rows('SELECT at FROM t WHERE id = 0')).rejects.toThrow(/Invalid time/);
    const instant = `(${NOW} - INTERVAL (SELECT minutes FROM setting) MINUTE)`;
    for (const bounds of [
      overDatetime('at', findZone('Europe/Berlin')),
      overTimestamp('stamp'),
      overEpoch('s', 1000),
    ]) {
      const query = `SELECT id FROM t WHERE ${bounds.reachedBy(instant)}`;
      expect(await shop.db.rows(query)).toEqual([{ id: -1 }]);
      expect(await shop.db.rows(`SELECT ${bounds.dueMs} AS ms FROM t WHERE id = 0`)).toEqual([{ ms: null }]);
      expect((await shop.sql(`EXPLAIN ${query}`))[0].type).toBe('range');
    }
  });
});
