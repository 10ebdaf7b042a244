// Builds a database from prisma/mysql/migrations, and compares its catalog with prisma/mysql/schema.prisma.
// The schema is read here, because Prisma's MySQL adapter lacks what its schema engine needs of one.
import { readFileSync } from 'node:fs';
import { inCheckout } from '../checkout';
import { runCommand } from '../command';
import {
  CLI,
  createMysqlDatabase,
  defaultFlavour,
  queryMysqlOnce,
  run,
  startMysql,
  TEST_MYSQL_SETTINGS,
} from '../servers';

const CATALOG = `
  SELECT CONCAT_WS(' ', 'column', CONCAT(table_name, '.', column_name),
                   IF(data_type IN ('int', 'bigint'), data_type, column_type),
                   IF(is_nullable = 'NO', 'NOT NULL', NULL)) AS line
  FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name <> 'order_timeout_migrations'
  UNION ALL
  SELECT CONCAT_WS(' ', 'index', index_name, 'on', table_name, GROUP_CONCAT(column_name ORDER BY seq_in_index))
  FROM information_schema.statistics WHERE table_schema = DATABASE() AND table_name <> 'order_timeout_migrations'
  GROUP BY table_name, index_name`;

/** JSON is stored as text. */
const TYPES = { Int: 'int', BigInt: 'bigint', Boolean: 'tinyint(1)', Json: 'longtext', Bytes: 'longblob' };

const blocks = (schema: string, kind: string) =>
  [...schema.matchAll(new RegExp(String.raw`^${kind} (\w+) \{\n([^]*?)^\}`, 'gm'))].map(
    ([, name = '', body = '']) => ({ name, body }),
  );

function modelledCatalog(schema: string): string[] {
  const types = new Map<string, string>(Object.entries(TYPES));
  for (const { name, body } of blocks(schema, 'enum')) {
    types.set(name, `enum('${body.trim().split(/\s+/).join("','")}')`);
  }
  const models = blocks(schema, 'model');
  return models.flatMap(({ name, body }) => {
    const table = /@@map\("(\w+)"\)/.exec(body)?.[1] ?? name;
    const columns = new Map<string, string>();
    const lines: string[] = [];
    for (const [, field = '', type = '', optional, rest = ''] of body.matchAll(
      /^ +(\w+) +(\w+)(\?)?(.*)/gm,
    )) {
      if (models.some((model) => model.name === type)) continue;
      const column = /@map\("(\w+)"\)/.exec(rest)?.[1] ?? field;
      const native = /@db\.(\w+(?:\(.*?\))?)/.exec(rest)?.[1]?.toLowerCase().replaceAll(' ', '');
      columns.set(field, column);
      lines.push(
        `column ${table}.${column} ${native ?? types.get(type) ?? type}${optional ? '' : ' NOT NULL'}`,
      );
      if (/@id\b/.test(rest)) lines.push(`index PRIMARY on ${table} ${column}`);
      const unique = /@unique\(map: "(\w+)"/.exec(rest)?.[1];
      if (unique) lines.push(`index ${unique} on ${table} ${column}`);
    }
    for (const [, fields = '', index = 'PRIMARY'] of body.matchAll(/@@\w+\(\[(.*?)\](?:, map: "(\w+)")?/g)) {
      lines.push(
        `index ${index} on ${table} ${fields
          .split(', ')
          .map((field) => columns.get(field))
          .join(',')}`,
      );
    }
    return lines;
  });
}

runCommand(async () => {
  const modelled = modelledCatalog(
    readFileSync(process.argv[2] ?? inCheckout('prisma/mysql/schema.prisma'), 'utf8'),
  );
  const server = await startMysql({ flavour: defaultFlavour(), settings: TEST_MYSQL_SETTINGS });
  const { url } = await createMysqlDatabase(server.url);
  await run(process.execPath, [CLI, 'migrate'], { cwd: inCheckout('prisma'), env: { DATABASE_URL: url } });
  const migrated = (await queryMysqlOnce<{ line: string }>(url, CATALOG)).map(({ line }) => line);
  const differences = [
    ...migrated.filter((line) => !modelled.includes(line)).map((line) => `Only in the migrations: ${line}`),
    ...modelled.filter((line) => !migrated.includes(line)).map((line) => `Only in the schema:     ${line}`),
  ];
  console.log(
    differences.join('\n') ||
      `The MySQL migrations match their Prisma schema in all ${migrated.length} points.`,
  );
  return differences.length === 0 ? 0 : 1;
});
