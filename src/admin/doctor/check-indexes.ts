import { outline } from '../../config/sql-text';
import { uniqueIndexWithin } from '../../database/catalog';
import type { Database } from '../../database/database';
import { identifier } from '../../database/sql-text';
import { overdue, withinLookBack } from '../../rules/conditions';
import { inRuleTransaction } from '../../rules/rule-transaction';
import type { Finding } from '../../rules/finding';
import { tableLabel, type BoundTable, type Release, type Rule } from '../../rules/rule';

interface Plan {
  'Index Name'?: string;
  'Index Cond'?: string;
  Plans?: Plan[];
}

export async function checkIndexes(db: Database, rule: Rule): Promise<Finding[]> {
  const subject = `rules.${rule.name}`;
  return [
    await checkSweepIndex(db, rule, subject),
    ...rule.releases.flatMap((release, index) =>
      checkReleaseIndexes(release, `${subject}.release[${index}]`),
    ),
  ];
}

/** An index on the due column alone does not serve a rule with `set`: every order ever placed is past its deadline. */
async function checkSweepIndex(db: Database, rule: Rule, subject: string): Promise<Finding> {
  const { table, deadline, set } = rule;
  const scans = await indexScans(db, rule, `${overdue(rule)} AND ${withinLookBack(rule)}`);
  const predicate = set ? indexablePart(rule) : '';
  // On a small table all indexes cost the same, and the planner may pass over the one that it will need later.
  if (predicate) scans.push(...(await indexScans(db, rule, predicate)));
  const mentionsDue = new RegExp(`[(" .]${deadline.column.name.replace(/\W/g, '.')}[") ]`);
  for (const { name, condition, partial } of scans) {
    const byDue = mentionsDue.test(condition);
    const byWhen = partial || / = |IS NULL/.test(condition);
    if (set ? byWhen : byDue) return { level: 'ok', subject, message: `the index ${name} serves the sweep.` };
  }
  return {
    level: 'warning',
    subject,
    message: `no index serves the sweep, so each pass reads much of ${tableLabel(table)}.`,
    fix: `Run: ${createIndex(table, [deadline.column.name])}${predicate && ` WHERE ${predicate}`};`,
  };
}

async function indexScans(
  db: Database,
  rule: Rule,
  condition: string,
): Promise<{ name: string; condition: string; partial: boolean }[]> {
  const query = `SELECT FROM ${rule.table.sql} WHERE ${condition} LIMIT 1000 FOR UPDATE`;
  return inRuleTransaction(
    db,
    rule,
    async (tx) => {
      const [explained] = await tx.rows<{ 'QUERY PLAN': [{ Plan: Plan }] }>(`EXPLAIN (FORMAT JSON) ${query}`);
      const flatten = (plan: Plan): Plan[] => [plan, ...(plan.Plans ?? []).flatMap(flatten)];
      const nodes = explained ? flatten(explained['QUERY PLAN'][0].Plan) : [];
      const own = await tx.rows<{ name: string; partial: boolean }>(
        `SELECT relname::text AS name, indpred IS NOT NULL AS partial FROM pg_index JOIN pg_class ON oid = indexrelid
         WHERE indrelid = $1::int8::oid OR indrelid IN (SELECT relid FROM pg_partition_tree($1::int8::oid))`,
        rule.table.oid,
      );
      return own.flatMap((index) =>
        nodes
          .filter((node) => node['Index Name'] === index.name)
          .map((node) => ({ ...index, condition: node['Index Cond'] ?? '' })),
      );
    },
    { readOnly: true, lockTimeoutMs: 5000 },
  );
}

/** The leading terms of `when` that an index's predicate may hold: no subquery, and nothing that moves with time. */
function indexablePart({ definition: { when = '' } }: Rule): string {
  const fits = (sql: string): boolean => {
    const bare = outline(sql);
    const whole = bare.split('(').length === bare.split(')').length && !/['"]/.test(bare);
    return whole && !/\b(select|now|current_\w+|localtimestamp|\w+_timestamp)\b/i.test(bare);
  };
  const flat = when.replace(/\s*\n\s*/g, ' ');
  if (fits(flat)) return flat;
  let topLevel = outline(flat);
  while (/\([^()]*\)/.test(topLevel)) topLevel = topLevel.replace(/\([^()]*\)/g, '');
  if (/\b(or|between|case)\b/i.test(topLevel)) return '';
  return [...flat.matchAll(/\s+AND\s/gi)].map(({ index }) => flat.slice(0, index)).findLast(fits) ?? '';
}

function checkReleaseIndexes({ lines, join, stock, key }: Release, subject: string): Finding[] {
  const findings: Finding[] = [];
  const keyNames = key.map((part) => part.name);
  const joined = join.map(({ line }) => line.name);
  if (
    !lines.derived &&
    !lines.indexes.some((index) => joined.includes(index.columns[0] ?? '') && !index.partial)
  ) {
    const message = `no index finds an order's rows in ${tableLabel(lines)}, so each batch reads the whole table.`;
    findings.push({ level: 'warning', subject, message, fix: `Run: ${createIndex(lines, joined)};` });
  }
  if (!uniqueIndexWithin(stock, keyNames)) {
    const message = `no unique index of ${tableLabel(stock)} lies within "match". An order whose line finds several stock rows fails.`;
    const fix = `Add the rest of the key to "match", or run: ${createIndex(stock, keyNames, 'UNIQUE ')};`;
    findings.push({ level: 'warning', subject, message, fix });
  }
  return findings;
}

function createIndex(table: BoundTable, columns: string[], kind = ''): string {
  // Postgres cannot build an index on a partitioned table concurrently.
  const how = table.partitioned ? '' : 'CONCURRENTLY ';
  return `CREATE ${kind}INDEX ${how}ON ${table.sql} (${columns.map(identifier).join(', ')})`;
}
