import { ConfigError } from '../../config/error';
import { ownTables, type OwnTables } from '../own-tables';

export interface MysqlOwnTables extends OwnTables {
  /** Its rows are there only to be locked: see gate.ts. */
  gate: string;
  migrations: string;
}

/** The name of a table has 64 characters at most. */
const LONGEST_NAMESPACE = 30;

/** The tables are in the shop's own database, so `schema` is only the start of their names. */
export function mysqlOwnTables(namespace?: string): MysqlOwnTables {
  if (namespace !== undefined && namespace.length > LONGEST_NAMESPACE) {
    throw new ConfigError(
      `namespace: On MySQL it can have ${LONGEST_NAMESPACE} characters at most. Shorten it.`,
    );
  }
  const { schema, ...tables } = ownTables(namespace);
  const prefixed = Object.entries(tables).map(([key, name]) => [key, name.replace('.', '_')]);
  return {
    ...(Object.fromEntries(prefixed) as typeof tables),
    schema,
    gate: `${schema}_gate`,
    migrations: `${schema}_migrations`,
  };
}

/** Moves SQL that we or Prisma wrote for the default names, and that holds no values yet, to the namespace. */
export function inNamespace(sql: string, { schema }: OwnTables): string {
  return sql.replaceAll('`order_timeout_', `\`${schema}_`);
}
