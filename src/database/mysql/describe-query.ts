import type { FieldInfo } from 'mariadb';
import { Connection } from './connection';
import { describeType, type MysqlColumn } from './types';
import type { Address } from './url';

const BINARY = 63;
const UNSIGNED = 32;

const DECLARED: Record<string, string | undefined> = {
  TINY: 'tinyint',
  SHORT: 'smallint',
  INT24: 'mediumint',
  LONG: 'int',
  LONGLONG: 'bigint',
  NEWDATE: 'date',
};

/** The columns that a query gives, from the protocol's own description, which Prisma drops. It reads no row. */
export async function describeQuery(address: Address, query: string): Promise<MysqlColumn[]> {
  const connection = await Connection.open(address);
  try {
    // Otherwise all text would be described as it is sent, in the connection's character set.
    await connection.query('SET character_set_results = NULL');
    const { meta } = await connection.query<{ meta: FieldInfo[] }>(
      `SELECT * FROM (${query}) ot_query LIMIT 0`,
    );
    const collations = await connection.query<{ id: bigint; name: string; charset: string }[]>(
      'SELECT id AS id, collation_name AS name, character_set_name AS charset FROM information_schema.collations',
    );
    return meta.map((field) => {
      const text = collations.find(({ id }) => Number(id) === field.collation.index && Number(id) !== BINARY);
      const declaredType = declare(field);
      return {
        name: field.name(),
        ...describeType(declaredType),
        nullable: true,
        serial: false,
        charset: (declaredType === 'varchar' ? text?.charset : undefined) ?? null,
        collation: (declaredType === 'varchar' ? text?.name : undefined) ?? null,
      };
    });
  } finally {
    await connection.close();
  }
}

function declare({ type, collation, columnLength, scale, flags }: FieldInfo): string {
  if (/STRING|VARCHAR|BLOB|ENUM/.test(type)) {
    if (collation.index !== BINARY) return 'varchar';
    return columnLength === 16 ? 'binary(16)' : 'varbinary';
  }
  if (type.includes('DECIMAL')) return `decimal(65,${scale})`;
  const name = DECLARED[type] ?? type.toLowerCase().replace(/2$/, '');
  return name.includes('int') && flags & UNSIGNED ? `${name} unsigned` : name;
}
