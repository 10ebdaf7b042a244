import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describeTable, listTables } from '../../dist/database/mysql/catalog';
import { MysqlDatabase } from '../../dist/database/mysql/database';
import { migrate, pendingMigrations } from '../../dist/database/mysql/migrate';
import { inCheckout } from '../../scripts/checkout';
import { temporaryFolder } from '../../scripts/servers';
import { onEachServer } from './servers';

/** By model, its table and its fields as `name Type`, with their columns. */
function readModels(file: string) {
  const models = [...readFileSync(inCheckout(file), 'utf8').matchAll(/^model (\w+) \{\n([^]*?)^\}/gm)];
  const names = models.map(([, name]) => name);
  return Object.fromEntries(
    models.map(([, name, body]) => {
      const fields = [...body.matchAll(/^ +(\w+) +(\w+)(\S*)(?:.*@map\("(\w+)"\))?/gm)]
        .filter(([, , type]) => !names.includes(type))
        .map(([, field, type, mark, column = field]) => ({ field, type: type + mark, column }));
      return [name, { table: /@@map\("(\w+)"\)/.exec(body)[1], fields }];
    }),
  );
}

const models = readModels('prisma/mysql/schema.prisma');

test('the models have the shape of those on Postgres', () => {
  const { Stock, Order, OrderItem, Payment, ...shared } = readModels('prisma/schema.prisma');
  const { Gate, ...own } = models;
  for (const model of Object.values(shared)) {
    model.table = `order_timeout_${model.table}`;
    for (const field of model.fields) if (field.type.endsWith('[]')) field.type = 'Json';
  }
  expect(own).toEqual(shared);
});

onEachServer((shop) => {
  test('replicas that start together migrate once, to the tables of the models', async () => {
    const pending = await pendingMigrations(shop.db);
    expect(pending).toContain('0001_initial');
    expect((await Promise.all([1, 2, 3].map(() => migrate(shop.url)))).flat()).toEqual(pending);
    expect(await pendingMigrations(shop.db)).toEqual([]);

    const tables = await listTables(shop.db);
    for (const { table, fields } of Object.values(models)) {
      const { columns } = await describeTable(
        shop.db,
        tables.find(({ name }) => name === table),
      );
      expect(columns.map(({ name, nullable }) => [table, name, nullable]).sort()).toEqual(
        fields.map(({ column, type }) => [table, column, type.endsWith('?')]).sort(),
      );
    }
  });

  test('DDL cannot roll back, so a migration that was cut short is finished by the next run', async () => {
    const folder = temporaryFolder('migrations');
    const file = join(folder, '0002_more/migration.sql');
    const script = `CREATE TABLE \`order_timeout_t\` (id INT PRIMARY KEY);\nINSERT INTO order_timeout_t (id) VALUES (1);
      ALTER TABLE order_timeout_t ADD COLUMN a INT;\nCREATE INDEX a ON order_timeout_t (a);\n`;
    mkdirSync(join(folder, '0002_more'));
    writeFileSync(file, `${script}SELECT cut_short;\n`);
    await expect(migrate(shop.url, undefined, folder)).rejects.toThrow('cut_short');
    expect(await shop.sql('SELECT * FROM order_timeout_t')).toEqual([{ id: 1, a: null }]);

    writeFileSync(file, `${script}ALTER TABLE order_timeout_t ADD COLUMN b INT;\n`);
    cpSync(join(folder, '0002_more'), join(folder, '0003_breaking'), { recursive: true });
    expect(await migrate(shop.url, undefined, folder)).toEqual(['0002_more', '0003_breaking']);
    expect(await shop.sql('SELECT * FROM order_timeout_t')).toEqual([{ id: 1, a: null, b: null }]);
    await expect(migrate(shop.url)).rejects.toThrow(/too new.*0003_breaking/);
  });

  test('models keep to their namespace, compare keys exactly, and store UTC in any session zone', async () => {
    const namespace = 'n'.repeat(30);
    await migrate(shop.url, namespace);
    const db = new MysqlDatabase(shop.url, { namespace });
    const keys = ['a', 'A', 'a ', 'á', "😀'\\ `order_timeout_timers`"];
    const dueAt = new Date('2040-01-02T03:04:05.678Z');
    const stored = await db
      .transaction(
        async ({ models }) => {
          await models.timer.createMany({ data: keys.map((key) => ({ key, dueAt, event: 'e' })) });
          const data = {
            rule: 'r',
            rowId: '1',
            source: 'sweep',
            firedAt: dueAt,
            released: [{ to: 'stock' }],
          };
          await models.history.create({ data });
          return [await models.timer.findMany({ where: { key: 'a' } }), await models.history.findMany()];
        },
        { zone: 'Asia/Shanghai' },
      )
      .finally(() => db.close());
    expect(stored).toMatchObject([[{ key: 'a', dueAt }], [{ id: 1n, released: [{ to: 'stock' }] }]]);
    const rows = await shop.sql(`SELECT \`key\`, due_at FROM order_timeout_${namespace}_timers`);
    expect(rows.map(({ key }) => key).sort()).toEqual(keys.sort());
    expect(rows[0].due_at).toBe('2040-01-02 03:04:05.678');
  });

  test('a user who may not create tables is told what to grant', async () => {
    await shop.sql(`REVOKE CREATE ON ${shop.name}.* FROM ${shop.name}`);
    await expect(migrate(shop.url)).rejects.toThrow(/cannot be applied: CREATE command denied.*\nGrant/);
  });
});
