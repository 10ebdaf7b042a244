import { formatDuration } from '../../config/duration';
import { quote } from '../../config/error';
import type { Database, Sql } from '../../database/database';
import { eligible } from '../../database/rule/conditions';
import { dueKind } from '../../database/rule/deadline';
import { tableLabel, type Rule } from '../../database/rule/rule';
import type { Finding } from '../../rules/finding';
import { columnsIn } from './column-names';
import { orUntested, probe } from './probe';
import { readRecentIds, recentRows } from './read-samples';

const YEAR_MS = 365 * 86_400_000;
const QUARTER_HOUR_MS = 900_000;
/** Programs write 0, 1970 or the year 1 for "none", in any zone. No order is that old. */
const EARLIEST_DAY = '1971-01-01';
const ZERO_DEFAULT =
  /^\(?'?(0|-1)(\.0+)?'?\)?(::[\w ]+)?$|^'(0001|1753|1900|1969|1970)-|^to_timestamp\(\(?0\b/;

interface DueValues {
  /** The median of those above zero. */
  usualMs: number | null;
  latestMs: number;
  nowMs: number;
}

/** Values in the due column that would make rows fire at the wrong time. */
export function checkDue(db: Database, rule: Rule, sweepIsIndexed: boolean): Promise<Finding[]> {
  const subject = `rules.${rule.name}.due`;
  return orUntested(subject, () =>
    probe(db, rule, async (tx) => {
      const shifted = checkUnitAndZone(rule, await readDueValues(tx, rule), subject);
      if (shifted.some(({ level }) => level === 'fatal')) return shifted;
      return [
        ...shifted,
        ...(await checkZeroes(tx, rule, sweepIsIndexed, subject)),
        ...(await checkTimeout(tx, rule, sweepIsIndexed, subject)),
      ];
    }),
  );
}

/** A wrong `unit` or `zone` shifts every deadline, and shows in the newest rows. */
function checkUnitAndZone(rule: Rule, { usualMs, latestMs, nowMs }: DueValues, subject: string): Finding[] {
  const { due } = rule.definition;
  if (!usualMs) return [];
  // By the median, since a shop may write a huge number for "never".
  if (due.unit === 's' ? usualMs > 1000 * YEAR_MS : due.unit === 'ms' && usualMs < YEAR_MS) {
    const message = `the values of ${labelOf(rule)} do not fit "unit: ${due.unit ?? ''}".`;
    return [{ level: 'fatal', subject, message, fix: `Use "unit: ${due.unit === 's' ? 'ms' : 's'}".` }];
  }
  const countsFromCreation =
    (due.offsetMs > 0 || due.offset?.direction === 'after') &&
    /creat|placed|insert|add/i.test(due.column ?? '');
  if (!due.zone || !countsFromCreation || latestMs - nowMs <= QUARTER_HOUR_MS) return [];
  const ahead = formatDuration(Math.round((latestMs - nowMs) / QUARTER_HOUR_MS) * QUARTER_HOUR_MS);
  const message = `read in ${due.zone}, ${labelOf(rule)} has a value about ${ahead} in the future.`;
  const fix = 'Check "zone" against the zone in which the shop writes this column.';
  return [{ level: 'warning', subject, message, fix }];
}

async function checkZeroes(tx: Sql, rule: Rule, indexed: boolean, subject: string): Promise<Finding[]> {
  const { table, deadline, definition } = rule;
  if (definition.since && definition.since >= new Date(EARLIEST_DAY)) return [];
  const column =
    definition.due.sql === undefined
      ? rule.dialect.identifier(deadline.column.name)
      : `(${definition.due.sql})`;
  const bound = dueKind(deadline.column.type) === 'epoch' ? '0' : `'${EARLIEST_DAY}'`;
  const warn = (cause: string): Finding[] => [
    {
      level: 'warning',
      subject,
      message: `${cause}. That is a deadline long past, so such a row fires at once.`,
      fix: `If it means "none", add to "when": AND ${column} > ${bound}`,
    },
  ];
  // MySQL's zero date has no value, and is never due.
  const [id] = await readRecentIds(
    tx,
    rule,
    `${deadline.column.sql} <= ${bound} AND ${deadline.value} IS NOT NULL AND ${eligible(rule)}`,
    indexed,
  );
  if (id !== undefined) return warn(`${labelOf(rule)} holds a zero time in row ${quote(id)}`);
  if (columnsIn(rule.when, table).includes(deadline.column.name)) return [];
  const preset = await tx.backend.checks.readDefault(tx, table, deadline.column.name);
  return ZERO_DEFAULT.test(preset)
    ? warn(`${labelOf(rule)} has the default ${preset.split('::')[0] ?? ''}`)
    : [];
}

/** A setting that is missing or zero means "never", which for every open row is more likely a mistake. */
async function checkTimeout(tx: Sql, rule: Rule, indexed: boolean, subject: string): Promise<Finding[]> {
  const { offset } = rule.definition.due;
  if (!offset) return [];
  const [open] = await readRecentIds(tx, rule, rule.when, indexed);
  if (open === undefined) return [];
  const timed = await readRecentIds(tx, rule, `${rule.when} AND ${rule.deadline.dueMs} IS NOT NULL`, indexed);
  if (timed.length > 0) return [];
  const message = `its SQL gives NULL, zero or less for every recent open row, such as ${quote(open)}, so none will fire.`;
  const fix = 'Store the setting, or give a default with coalesce().';
  return [{ level: 'warning', subject: `${subject}.${offset.direction}`, message, fix }];
}

function labelOf({ table, deadline, definition: { due } }: Rule): string {
  return due.sql === undefined ? `${tableLabel(table)}.${deadline.column.name}` : 'the value of "sql"';
}

/** Of the column itself, without `after` or `before`. */
async function readDueValues(tx: Sql, rule: Rule): Promise<DueValues> {
  const { catalog, dialect } = tx.backend;
  const { dueMs } = catalog.bounds(rule.deadline.column, rule.definition.due.unit, rule.zone);
  const rows = await tx.rows<{ ms: number; nowMs: number }>(
    `SELECT ms, ${dialect.epochMs(dialect.now)} AS "nowMs" FROM ${recentRows(rule, `${dueMs} AS ms`)} WHERE ms > 0 ORDER BY ms`,
  );
  const values = rows.map(({ ms }) => ms).filter(Number.isFinite);
  return {
    usualMs: values[(values.length - 1) >> 1] ?? null,
    latestMs: values.at(-1) ?? 0,
    nowMs: rows[0]?.nowMs ?? 0,
  };
}
