// Builds one database from the migrations and one from prisma/schema.prisma, and compares their catalogs.
import { readdirSync, readFileSync } from 'node:fs';
import { inCheckout } from '../checkout';
import { runCommand } from '../command';
import { createDatabase, queryOnce, startPostgres } from '../servers';
import { sqlForSchema } from './schema-sql';

// CHECK constraints and collations are left out, because Prisma cannot express them.
const CATALOG = `
  SELECT concat_ws(' ', 'column', attrelid::regclass || '.' || attname, format_type(atttypid, atttypmod),
                   CASE WHEN attnotnull THEN 'NOT NULL' END, 'DEFAULT ' || pg_get_expr(adbin, adrelid)) AS line
  FROM pg_attribute
  JOIN pg_class ON pg_class.oid = attrelid
  LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
  WHERE relnamespace = 'order_timeout'::regnamespace AND relkind = 'r' AND attnum > 0 AND NOT attisdropped
  UNION ALL
  SELECT indexdef FROM pg_indexes WHERE schemaname = 'order_timeout'
  UNION ALL
  SELECT concat_ws(' ', 'constraint', conname, 'on', conrelid::regclass, pg_get_constraintdef(oid))
  FROM pg_constraint WHERE connamespace = 'order_timeout'::regnamespace AND contype IN ('p', 'f')
  UNION ALL
  SELECT concat_ws(' ', 'enum', enumtypid::regtype, array_agg(enumlabel ORDER BY enumsortorder))
  FROM pg_enum GROUP BY enumtypid`;

async function catalogAfter(serverUrl: string, scripts: string[]): Promise<string[]> {
  const { url } = await createDatabase(serverUrl);
  for (const script of ['CREATE SCHEMA order_timeout', ...scripts]) await queryOnce(url, script);
  return (await queryOnce<{ line: string }>(url, CATALOG)).map(({ line }) => line);
}

function readMigrations(): string[] {
  return readdirSync(inCheckout('prisma/migrations'), { recursive: true, encoding: 'utf8' })
    .filter((path) => path.endsWith('migration.sql'))
    .sort()
    .map((path) => readFileSync(inCheckout('prisma/migrations', path), 'utf8'));
}

runCommand(async () => {
  const schema = readFileSync(process.argv[2] ?? inCheckout('prisma/schema.prisma'), 'utf8');
  const postgres = await startPostgres({ settings: { fsync: 'off' } });
  const migrated = await catalogAfter(postgres.url, readMigrations());
  const modelled = await catalogAfter(postgres.url, [
    `SET search_path = order_timeout; ${await sqlForSchema(schema, postgres.url)}`,
  ]);
  const differences = [
    ...migrated.filter((line) => !modelled.includes(line)).map((line) => `Only in the migrations: ${line}`),
    ...modelled.filter((line) => !migrated.includes(line)).map((line) => `Only in the schema:     ${line}`),
  ];
  console.log(
    differences.join('\n') || `The migrations match the Prisma schema in all ${migrated.length} points.`,
  );
  return differences.length === 0 ? 0 : 1;
});
