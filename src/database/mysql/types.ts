import type { Column } from '../catalog';

export interface MysqlColumn extends Column {
  /** As in CREATE TABLE, such as `bigint unsigned` or `varchar(64)`. */
  declaredType: string;
  unsigned: boolean;
  /** Both `null` unless it holds text. */
  charset: string | null;
  collation: string | null;
}

/** The first match counts. */
const COMMON_NAMES: [RegExp, string][] = [
  [/^(tiny|small)int|^year/, 'smallint'],
  [/^(medium)?int/, 'integer'],
  [/^bigint/, 'bigint'],
  [/^decimal/, 'numeric'],
  [/^float/, 'real'],
  [/^double/, 'double precision'],
  [/^bit\(1\)/, 'boolean'],
  [/^datetime/, 'timestamp without time zone'],
  [/^timestamp/, 'timestamp with time zone'],
  [/^(uuid|binary\(16\))/, 'uuid'],
  [/^char/, 'bpchar'],
  [/^varchar/, 'character varying'],
  [/^(tiny|medium|long)?text/, 'text'],
  [/^((var)?binary|(tiny|medium|long)?blob)/, 'bytea'],
];

/** A type under the name that Postgres has for it, by which rules and `init` judge columns. */
export function commonType(declaredType: string): string {
  return (
    COMMON_NAMES.find(([pattern]) => pattern.test(declaredType))?.[1] ?? declaredType.replace(/\(.*/s, '')
  );
}

export function isInteger({ type }: Column): boolean {
  return ['smallint', 'integer', 'bigint'].includes(type);
}

export function isNumber(column: Column): boolean {
  return isInteger(column) || ['numeric', 'real', 'double precision', 'boolean'].includes(column.type);
}

/** Sixteen bytes, as Hibernate and `UUID_TO_BIN` store a UUID. MariaDB also has a type for it. */
export function isBinaryUuid({ declaredType }: MysqlColumn): boolean {
  return declaredType.startsWith('binary(16)');
}

export function describeType(
  declaredType: string,
): Pick<MysqlColumn, 'type' | 'declaredType' | 'unsigned' | 'scale' | 'equals'> {
  const type = commonType(declaredType);
  const digits = /int/.test(declaredType.replace(/\(.*/s, ''))
    ? '0'
    : /^decimal\(\d+,(\d+)/.exec(declaredType)?.[1];
  return {
    type,
    declaredType,
    unsigned: /^\w+(\([\d,]+\))? unsigned/.test(declaredType),
    scale: digits === undefined ? null : Number(digits),
    equals: '=',
  };
}
