import type { DueSettings } from '../config/settings';
import { outline } from '../config/sql-text';
import { uniqueIndexWithin } from '../database/catalog';
import type { Sql } from '../database/database';
import { bindRelease } from './bind-release';
import { deadline, dueKind, type Deadline } from './deadline';
import { FatalFinding } from './finding';
import { resolveColumn, resolveTable } from './resolve-names';
import { resolveZone } from './resolve-zone';
import { rowId, type RowId } from './row-id';
import {
  tableLabel,
  type BoundTable,
  type FollowUp,
  type Release,
  type Rule,
  type RuleDefinition,
} from './rule';

/** Resolves a rule's names against the database, or throws a `FatalFinding`. */
export async function bindRule(sql: Sql, definition: RuleDefinition): Promise<Rule> {
  const { name, due, when, set } = definition;
  const subject = `rules.${name}`;
  const table = await resolveTable(sql, `${subject}.table`, definition.table);
  const id = bindId(table, `${subject}.id`, definition.id);
  const zone = due.zone === undefined ? null : await resolveZone(sql, `${subject}.due.zone`, due.zone);
  const releases: Release[] = [];
  for (const [index, release] of definition.release.entries()) {
    releases.push(await bindRelease(sql, `${subject}.release[${index}]`, release));
  }
  return {
    name,
    definition,
    own: sql.own,
    table,
    id,
    deadline: bindDeadline(table, `${subject}.due`, due, zone),
    zone,
    when: `(${when ?? 'true'})`,
    set,
    releases,
    followUps: definition.then.map((statement) => followUp(statement, id)),
  };
}

function followUp(statement: string, id: RowId): FollowUp {
  return {
    // Everywhere else Postgres infers the array's type from the column that it is compared with.
    sql: statement.replace(/\bunnest\s*\(\s*\$1\s*\)/gi, () => `unnest($1::${id.type}[])`),
    takesIds: /\$1\b/.test(outline(statement)),
  };
}

function bindId(table: BoundTable, subject: string, typed: string): RowId {
  const column = resolveColumn(table, subject, typed);
  const label = `${tableLabel(table)}.${column.name}`;
  const id = rowId(table.sql, column);
  if (!id)
    throw new FatalFinding(
      subject,
      `${label} is ${column.type}.`,
      'Name a text, integer, bigint or uuid column.',
    );
  // A partitioned table's unique index must include the partition key, so it cannot prove this.
  if (table.partitioned || uniqueIndexWithin(table, [column.name])) return id;
  throw new FatalFinding(
    subject,
    `${label} has no unique index, so one id could name several rows.`,
    'Name the primary key, or another column with a unique index.',
  );
}

function bindDeadline(table: BoundTable, subject: string, due: DueSettings, zone: string | null): Deadline {
  const column = resolveColumn(table, subject, due.column);
  const label = `${tableLabel(table)}.${column.name}`;
  const kind = dueKind(column.type);
  if (!kind) {
    throw new FatalFinding(
      subject,
      `${label} is ${column.type}.`,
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
    throw new FatalFinding(subject, `${label} is ${column.type}, not an epoch number.`, 'Remove "unit".');
  }
  return deadline(column, due, zone);
}
