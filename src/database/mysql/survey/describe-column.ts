import type { Kind, ShopColumn, Spelling } from '../../survey';
import type { ColumnDetails } from '../catalog';
import { literal } from '../sql-text';
import { isNumber } from '../types';
import { constant, textSql } from '../values';

const KINDS: Record<string, Kind | undefined> = {
  boolean: 'boolean',
  uuid: 'uuid',
  text: 'text',
  bpchar: 'text',
  'character varying': 'text',
  enum: 'text',
  'timestamp with time zone': 'instant',
  'timestamp without time zone': 'localTime',
};

interface Context {
  quote: (name: string) => string;
  /** The table's check constraints. */
  checks: string[];
  usesPrisma: boolean;
}

export function describeColumn(column: ColumnDetails, { quote, checks, usesPrisma }: Context): ShopColumn {
  const { name, nullable, comment, extra, declaredType, default: initial } = column;
  // A TINYINT(1) stays a number: shops keep whole lists of states in one.
  const kind = KINDS[column.type] ?? (isNumber(column) ? 'number' : 'other');
  const isComputed = extra.includes('DEFAULT_GENERATED') || /^\w+\(.*\)$/.test(initial ?? '');
  return {
    name,
    sql: quote(name),
    kind,
    nullable,
    generated: /(VIRTUAL|STORED) GENERATED/.test(extra),
    initial: isComputed ? null : (initial?.replace(/^b'([01])'$/, '$1') ?? null),
    hasDefault: initial !== null,
    // GORM, which writes local time, declares the same type.
    madeByPrisma: usesPrisma && declaredType === 'datetime(3)' && isComputed,
    movesOnUpdate: /on update/i.test(extra),
    comment,
    spelling: spellingOf(column, kind),
    allowed: column.enumLabels ?? listedIn(checks, name),
  };
}

/** The strings of a constraint that only says `name IN (…)`. MySQL shows their quotes escaped. */
function listedIn(checks: string[], name: string): string[] {
  const list = checks
    .map((check) => /^\(?`([^`]+)` in \(([^()]*)\)\)?$/.exec(check.replaceAll("\\'", "'")))
    .find((match) => match?.[1] === name)?.[2];
  return [...(list ?? '').matchAll(/'([^']*)'/g)].map(([, value = '']) => value);
}

function spellingOf(column: ColumnDetails, kind: Kind): Spelling {
  const text = (sql: string): string => textSql({ ...column, sql });
  const isTime = kind === 'instant' || kind === 'localTime';
  return {
    read: (sql) => (isTime ? `IF(YEAR(${sql}) > 0, ${text(sql)}, NULL)` : text(sql)),
    constant: (value) => constant(column, value) ?? literal(value),
    // Unlike a cast, CONCAT of a number takes on the other side's collation, whose index can then serve.
    asText: (sql) => (kind === 'text' ? sql : kind === 'number' ? `concat(${sql})` : text(sql)),
    asNumber: (sql) => `CAST(nullif(trim(BOTH '"' FROM trim(${sql})), '') AS decimal(20, 3))`,
    epochNow: (unit) => (unit === 'ms' ? 'floor(unix_timestamp(now(3)) * 1000)' : 'unix_timestamp()'),
  };
}
