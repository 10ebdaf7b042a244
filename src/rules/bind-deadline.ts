import { parseDuration } from '../config/duration';
import type { SqlOffset } from '../config/settings';
import { typeLabel, type Column } from '../database/catalog';
import { NUMBER_TYPES } from './bind-release';
import { columnsOfQuery, type Binding } from './binding';
import { deadline, dueKind, type Deadline, type DueColumn, type Offset } from '../database/rule/deadline';
import { FatalFinding } from './finding';
import { resolveColumn } from './resolve-names';
import { tableLabel } from '../database/rule/rule';

/** A thousand years. A shop may write a huge number for "never", which would overflow a timestamp. */
const LONGEST_OFFSET_MS = 365_000 * 86_400_000;

export async function bindDeadline(binding: Binding, subject: string): Promise<Deadline> {
  const { table, zone } = binding;
  const { due } = binding.definition;
  const { catalog, dialect } = binding.db.backend;
  const column =
    due.sql === undefined
      ? resolveColumn(table, subject, due.column ?? '')
      : { name: due.sql, sql: `(${due.sql})`, ...(await typeOf(binding, `${subject}.sql`, due.sql)) };
  checkType(binding, subject, column);
  const offset = due.offset ? await bindOffset(binding, subject, due.offset) : due.offsetMs;
  const scoped = (expression: string): string =>
    (due.sql ?? due.offset) ? dialect.overRow(table, expression) : expression;
  return deadline({ column, offset, bounds: catalog.bounds(column, due.unit, zone), dialect, scoped });
}

async function typeOf(
  binding: Binding,
  subject: string,
  expression: string,
): Promise<Pick<Column, 'type' | 'declaredType'>> {
  const query = `SELECT (${expression}) AS value FROM ${binding.table.sql}`;
  const [column] = await columnsOfQuery(binding, subject, query);
  return { type: column?.type ?? 'unknown', declaredType: column?.declaredType };
}

function checkType({ table, zone, definition: { due } }: Binding, subject: string, column: DueColumn): void {
  const label = due.sql === undefined ? `${tableLabel(table)}.${column.name}` : 'the value of "sql"';
  const kind = dueKind(column.type);
  if (!kind) {
    throw new FatalFinding(
      subject,
      `${label} is ${typeLabel(column)}.`,
      'Name a timestamp, a date or an epoch number.',
    );
  }
  if (kind === 'local' && zone === null) {
    throw new FatalFinding(
      subject,
      `${label} has no time zone, so its deadline is ambiguous.`,
      'Add the zone its values are written in, for example "zone: Asia/Shanghai". Prisma writes UTC.',
    );
  }
  if (kind === 'epoch' && !due.unit) {
    throw new FatalFinding(
      subject,
      `${label} is a number, which could count seconds or milliseconds since 1970.`,
      'Add "unit: s" or "unit: ms".',
    );
  }
  if (kind !== 'epoch' && due.unit) {
    const fix = due.offset ? `Move "unit" under "${due.offset.direction}", or remove it.` : 'Remove "unit".';
    throw new FatalFinding(subject, `${label} is ${typeLabel(column)}, not an epoch number.`, fix);
  }
}

async function bindOffset(
  binding: Binding,
  ofDue: string,
  { direction, sql, unit }: SqlOffset,
): Promise<Offset> {
  const subject = `${ofDue}.${direction}`;
  const { dialect } = binding.table;
  const value = await typeOf(binding, `${subject}.sql`, sql);
  const { type } = value;
  if (type === 'interval' && unit)
    throw new FatalFinding(subject, 'its SQL gives an interval, which has its own unit.', 'Remove "unit".');
  if (type !== 'interval' && !NUMBER_TYPES.includes(type)) {
    const fix = `Make it a number, or on Postgres an interval. For a number kept as text, select CAST(nullif(value, '') AS decimal(20, 3)).`;
    throw new FatalFinding(subject, `its SQL gives ${typeLabel(value)}.`, fix);
  }
  if (type !== 'interval' && !unit) {
    const fix = 'Add "unit" beside "sql": ms, s, m, h or d.';
    throw new FatalFinding(subject, 'its SQL gives a number, which could count any unit of time.', fix);
  }
  const ms = unit
    ? `${dialect.number(sql)} * ${parseDuration(`1${unit}`)}`
    : `extract(epoch FROM (${sql}))::float8 * 1000`;
  // NULL unless it is above zero, with the user's SQL run only once.
  const positive = `nullif(least(greatest(${ms}, 0), ${LONGEST_OFFSET_MS}), 0)`;
  return { sql: direction === 'after' ? positive : `(-${positive})` };
}
