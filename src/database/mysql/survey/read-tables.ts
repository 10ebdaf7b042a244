import type { Sql } from '../../database';
import type { ShopTable } from '../../survey';
import { describeTable, listTables, type MysqlTable } from '../catalog';
import { refuseTable } from '../check-server';
import { describeColumn } from './describe-column';
import { quotingFor } from './quote-names';

/** Those of one database: the others on the server belong to other applications, or are copies. */
export async function readTables(db: Sql, schema?: string): Promise<ShopTable[]> {
  const listed = (await listTables(db)).filter((table) => (schema ? table.schema === schema : table.visible));
  const tables: MysqlTable[] = [];
  for (const table of listed) {
    if (!table.name.startsWith('order_timeout_')) tables.push(await describeTable(db, table));
  }
  const database = tables[0]?.schema ?? '';
  const names = tables.flatMap((table) => [table, ...table.columns]).map(({ name }) => name);
  const quote = await quotingFor(db, [database, ...names]);
  const [checks, triggers] = [await readChecks(db, database), await readUpdateTriggers(db, database)];
  const usesPrisma = tables.some(({ name }) => name === '_prisma_migrations');
  return tables.map((table) => {
    const { name, visible, partitioned, columns, indexes, foreignKeys } = table;
    const refusal = refuseTable(table);
    const ofTable = ({ owner }: { owner: string }): boolean => owner === name;
    const context = { quote, usesPrisma, checks: checks.filter(ofTable).map(({ clause }) => clause) };
    return {
      schema: database,
      name,
      visible,
      nameSql: quote(name),
      sql: visible ? quote(name) : `${quote(database)}.${quote(name)}`,
      partitioned,
      unfit: refusal && `${refusal.message} ${refusal.fix}`,
      columns: columns.map((column) => describeColumn(column, context)),
      indexes: indexes
        .toSorted((a, b) => Number(b.primary) - Number(a.primary) || a.columns.length - b.columns.length)
        .map((index) => ({ columns: index.columns, unique: index.unique, where: null })),
      foreignKeys: foreignKeys.map(({ target, ...key }) => ({
        columns: key.columns,
        schema: target.schema,
        table: target.name,
        targets: target.columns,
      })),
      updateTriggers: triggers.filter(ofTable),
    };
  });
}

/** MariaDB names a constraint within its table, and MySQL within the database. */
function readChecks(db: Sql, database: string): Promise<{ owner: string; clause: string }[]> {
  return db.rows(
    `SELECT CAST(t.table_name AS CHAR) AS owner, CAST(c.check_clause AS CHAR) AS clause
     FROM information_schema.table_constraints t JOIN information_schema.check_constraints c
       ON c.constraint_name = t.constraint_name /*M! AND c.table_name = t.table_name */
     WHERE t.table_schema = $1 AND c.constraint_schema = $1 AND t.constraint_type = 'CHECK'`,
    database,
  );
}

function readUpdateTriggers(
  db: Sql,
  database: string,
): Promise<{ owner: string; name: string; body: string }[]> {
  return db.rows(
    `SELECT CAST(event_object_table AS CHAR) AS owner, CAST(trigger_name AS CHAR) AS name,
            CAST(action_statement AS CHAR) AS body
     FROM information_schema.triggers WHERE event_object_schema = $1 AND event_manipulation = 'UPDATE'`,
    database,
  );
}
