import type { Scan } from '../../database/checks';
import type { Database, Sql } from '../../database/database';
import { overdue, withinLookBack } from '../../database/rule/conditions';
import { tableLabel, type Rule } from '../../database/rule/rule';
import type { Finding } from '../../rules/finding';
import { assignedBy, columnsIn } from './column-names';
import { indexableTerms, isIndexable, pinnedColumns, searchedColumns } from './indexes';
import { probe } from './probe';

/** A pass that reads this many rows more than it must takes a few milliseconds longer. */
const FEW_ROWS = 10_000;

/** Asks the planner how the sweep would read the table, and judges the indexes that it picks. */
export async function checkSweepIndex(db: Database, rule: Rule): Promise<Finding> {
  const subject = `rules.${rule.name}`;
  const name = await probe(db, rule, (tx) => findServingIndex(tx, rule));
  if (name) return { level: 'ok', subject, message: `the index ${name} serves the sweep.` };
  const message = `no index serves the sweep, so each pass reads much of ${tableLabel(rule.table)}.`;
  return { level: 'warning', subject, message, fix: advice(db, rule) };
}

async function findServingIndex(tx: Sql, rule: Rule): Promise<string | undefined> {
  const { table, deadline } = rule;
  const terms = indexableTerms(rule.definition.when);
  const conditions = [
    `${overdue(rule)} AND ${withinLookBack(rule)} ORDER BY ${deadline.column.sql} LIMIT 1000`,
    // While few rows are closed all indexes cost the same, and the planner may pass over the one that it will need.
    ...(rule.action.type !== 'notify' && terms.length > 0 ? [terms.join(' AND ')] : []),
  ];
  for (const condition of conditions) {
    const scans = await tx.backend.checks.readScans(tx, table, condition);
    const partitions = scans.filter(({ oids }) => oids.includes(table.oid));
    const serving: Scan[] = [];
    for (const scan of partitions) if (await serves(tx, rule, scan, terms)) serving.push(scan);
    const all = partitions.every(({ label }) => serving.some((scan) => scan.label === label));
    if (all && serving[0]) return serving[0].index?.name;
  }
  return undefined;
}

async function serves(tx: Sql, rule: Rule, { index }: Scan, terms: string[]): Promise<boolean> {
  if (!index) return false;
  const { table } = rule;
  const changes = rule.action.type !== 'notify';
  const ofDue = columnsIn(rule.deadline.column.sql, table);
  const { searched, next } = searchedColumns(index, table, ofDue);
  const byDeadline = [...searched, ...(changes ? next : [])].some((name) => ofDue.includes(name));
  if (!changes && byDeadline) return true;

  // Every order ever placed is past its deadline, so the index must leave out the rows that have fired.
  const narrowed = [...searched, ...columnsIn(index.predicate, table)];
  if (!closingColumns(rule).some((name) => narrowed.includes(name))) return false;
  const applied = terms.filter((term) => columnsIn(term, table).every((name) => narrowed.includes(name)));
  const { checks } = tx.backend;
  const [read, open] = [
    await checks.estimateRows(tx, table, applied),
    await checks.estimateRows(tx, table, terms),
  ];
  if (read > 2 * open + FEW_ROWS) return false;
  // Where no index can bound the deadline, reading the open rows is the best there is.
  const canBound = deadlineKey(tx, rule) !== undefined && !rule.definition.due.offset;
  return byDeadline || !canBound || (changes && open < FEW_ROWS);
}

/** Those by which a row that has fired differs from one that waits. */
function closingColumns({ table, when, deadline, definition: { set = '' } }: Rule): string[] {
  const read = columnsIn(when, table);
  const changed = assignedBy(set, table).filter((name) => read.includes(name));
  const cleared = assignedBy(
    set
      .split(',')
      .filter((each) => /=\s*null\s*$/i.test(each))
      .join(),
    table,
  );
  const ofDue = columnsIn(deadline.column.sql, table).filter((name) => cleared.includes(name));
  // With none, a trigger, a generated column or `then` makes `when` false.
  return [...(changed.length > 0 ? changed : read), ...ofDue];
}

function deadlineKey(
  { backend: { checks, dialect } }: Sql,
  { deadline, definition: { due } }: Rule,
): string | undefined {
  if (due.sql === undefined) return dialect.identifier(deadline.column.name);
  return checks.indexesExpressions && isIndexable(due.sql)
    ? `(${due.sql.replace(/\s*\n\s*/g, ' ')})`
    : undefined;
}

function advice(sql: Sql, rule: Rule): string {
  const { checks, dialect } = sql.backend;
  const { table, id, action, deadline, definition } = rule;
  const key = deadlineKey(sql, rule);
  const terms = indexableTerms(definition.when);
  const closing = closingColumns(rule);
  if (action.type === 'notify' && key && !definition.due.offset)
    return `Run: ${checks.createIndexSql(table, [key])};`;
  const keys = key ? [key] : id.columns.map(({ name }) => dialect.identifier(name));
  const compared = columnsIn(terms.join(' '), table).filter((name) => closing.includes(name));
  const narrowedBy = [...pinnedColumns(terms, table), ...compared].filter(
    (name) => name !== deadline.column.name,
  );
  const run = `Run: ${checks.createIndexSql(table, keys, { where: terms.join(' AND '), narrowedBy })};`;
  if ([...terms, ...keys].some((part) => columnsIn(part, table).some((name) => closing.includes(name))))
    return run;
  return `Add to "when" a plain comparison that only open rows meet, such as "status = 0", and run "doctor" again for the index.`;
}
