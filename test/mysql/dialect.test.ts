import { PostgresDatabase } from '../../dist/database/postgres/database';
import { migrate as migratePostgres } from '../../dist/database/postgres/migrate';
import { mysqlDialect } from '../../dist/database/mysql/dialect';
import { migrate } from '../../dist/database/mysql/migrate';
import { postgresDialect } from '../../dist/database/postgres/dialect';
import { useEnvironment } from '../support';
import { onEachServer } from './servers';

async function expectSameResults(db, dialect) {
  const { now, intervalMs, epochMs, fromEpochMs, text, number, oneOf, list, jsonObject, jsonRows, literal } =
    dialect;
  const odd = `a'"\\ 单`;
  await db.run(
    `INSERT INTO ${db.own.holds} (rule, row_id, due_value, state, until, updated_at)
     VALUES ('r', $1, 1.5, 'failed', ${now} + ${intervalMs(number('$2'))}, ${fromEpochMs('1700000000123')}),
            ('r', 'other', 2, 'locked', NULL, ${now})`,
    odd,
    60_000,
  );
  const read = async (ids: string[]) =>
    db.transaction(
      async (tx) => {
        const columns = [
          'row_id',
          text('due_value'),
          epochMs('updated_at'),
          `until > ${now}`,
          'reason',
          'state',
        ];
        const [row] = await tx.rows(
          `SELECT ${jsonRows(columns)} AS "allRows", ${number('count(*)')} AS count, ${jsonObject({ [odd]: literal(odd) })} AS data
         FROM ${tx.own.holds} WHERE rule = $2 AND ${oneOf('row_id', '$1', 'text')} AND ${oneOf('attempts', '$3', 'bigint')}`,
          list(ids),
          'r',
          list(['0']),
        );
        return [JSON.parse(row.allRows), row.count, JSON.parse(row.data)];
      },
      { zone: 'Asia/Shanghai' },
    );
  expect(await read([odd, 'OTHER'])).toEqual([
    [[odd, '1.500000', 1700000000123, true, null, 'failed']],
    1,
    { [odd]: odd },
  ]);
  expect(await read([])).toEqual([[], 0, { [odd]: odd }]);
}

describe('postgres', () => {
  const environment = useEnvironment();
  test('a statement written in the dialect gives the same result', async () => {
    await migratePostgres(environment.databaseUrl);
    const db = new PostgresDatabase(environment.databaseUrl);
    await expectSameResults(db, postgresDialect).finally(() => db.close());
  });
});

onEachServer((shop) => {
  test('a statement written in the dialect gives the same result', async () => {
    await migrate(shop.url);
    await expectSameResults(shop.db, mysqlDialect);
  });
});
