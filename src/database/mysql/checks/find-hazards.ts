import type { Remark } from '../../checks';
import type { Database, Sql } from '../../database';
import { tableLabel, type BoundTable, type Rule } from '../../rule/rule';
import type { MysqlFollowUp } from '../binding';
import { readServer } from '../check-server';
import { outermost } from '../lock-ahead';
import { epochSeconds, mask, NOW } from '../sql-text';
import { findZone, offsetAt } from '../zones';
import { detailsOf } from './read-columns';

export async function findHazards(db: Database, rule: Rule): Promise<Remark[]> {
  // MariaDB can be told not to wait for a lock, so there it is always we who give way.
  const waits = (await readServer(db)).product === 'MySQL';
  return [...(await checkZone(db, rule)), ...(waits ? checkChangedIndexes(rule) : []), ...checkThen(rule)];
}

/** A DATETIME that the server fills in is in the zone of the shop's session, which is mostly the server's own. */
async function checkZone(
  db: Database,
  { table, deadline, zone, definition: { due } }: Rule,
): Promise<Remark[]> {
  const column = due.sql === undefined ? detailsOf(table, deadline.column.name) : undefined;
  const rules = zone === null ? undefined : findZone(zone);
  if (!rules || !column?.declaredType.startsWith('datetime')) return [];
  if (!/^\(?(current_timestamp|now\(|localtime)/i.test(column.default ?? '')) return [];
  const own = await db.transaction(readOffset, { zone: null, readOnly: true });
  const set = offsetAt(rules, Date.now());
  if (own === set) return [];
  return [
    {
      level: 'warning',
      key: 'due.zone',
      message: `${tableLabel(table)}.${column.name} defaults to the server's time, which is at ${own}, but "zone" is at ${set}.`,
      fix: `Unless the shop writes the column itself, or sets the zone of its connections, use the server's zone.`,
    },
  ];
}

async function readOffset(tx: Sql): Promise<string> {
  const [row] = await tx.rows<{ seconds: number }>(
    `SELECT ROUND(${epochSeconds('NOW(6)')} - ${epochSeconds(NOW)}) + 0e0 AS seconds`,
  );
  return offsetAt({ name: 'server', firstOffset: row?.seconds ?? 0, changes: [] }, 0);
}

/**
 * A payment that finds its order through an index locks the entry there and then waits for the row. If we have
 * the row and must change that entry, InnoDB rolls back the smaller transaction, which is the payment.
 */
function checkChangedIndexes({ table, action, when, deadline, id }: Rule): Remark[] {
  if (action.type !== 'set') return [];
  const changed = namedIn(targetsOf(action.assignments), table);
  const swept = [...namedIn(`${when} ${deadline.column.sql}`, table), ...id.columns.map(({ name }) => name)];
  const risky = table.indexes.filter(
    ({ primary, columns: [first, ...rest] }) =>
      !primary &&
      first &&
      !swept.includes(first) &&
      !changed.includes(first) &&
      rest.some((name) => name && changed.includes(name)),
  );
  if (risky.length === 0) return [];
  const names = risky.map(({ name, columns }) => `${name} (${columns.join(', ')})`).join(' and ');
  return [
    {
      level: 'warning',
      key: 'set',
      message: `it changes a column of the index ${names}. A payment that locks its order through such an index, just as that order closes, can lose a deadlock.`,
      fix: 'Check that the shop locks or updates an order by its primary key or its number, or retries after a deadlock.',
    },
  ];
}

function targetsOf(assignments: string): string {
  const targets = outermost(mask(assignments)).matchAll(/(?<=^|,)[^,=]+(?==)/g);
  return [...targets]
    .map(({ 0: target, index }) => assignments.slice(index, index + target.length))
    .join(' ');
}

function namedIn(sql: string, { columns }: BoundTable): string[] {
  const words = [...sql.matchAll(/'[^']*'|`([^`]+)`|([\p{L}\d_$]+)/gu)].map(([, quoted, bare]) =>
    (quoted ?? bare)?.toLowerCase(),
  );
  return columns.map(({ name }) => name).filter((name) => words.includes(name.toLowerCase()));
}

function checkThen({ followUps }: Rule): Remark[] {
  const remarks: Remark[] = [];
  for (const [index, { sql, plan }] of (followUps as MysqlFollowUp[]).entries()) {
    if (!/^\s*(update|delete)\b/i.test(mask(sql)) || plan) continue;
    remarks.push({
      level: 'warning',
      key: `then[${index}]`,
      message:
        'its rows cannot be changed by their primary key, so it also locks, or waits for, rows that it only reads.',
      fix: 'Write it on one table that has a primary key, with subqueries in place of joins, and without ORDER BY or LIMIT.',
    });
  }
  return remarks;
}
