import type { Settings } from '../../config/settings';
import { outline } from '../../config/sql-text';
import type { Remark } from '../../database/checks';
import type { Database } from '../../database/database';
import { HiddenRowsError } from '../../database/rule/hidden-rows-error';
import { tableLabel, type Release, type Rule } from '../../database/rule/rule';
import { describeSlowThen } from '../../firing/slow-then';
import { ruleDefinitions } from '../../presets/load-rules';
import { bindRule } from '../../rules/bind-rule';
import { FatalFinding, type Finding } from '../../rules/finding';
import { checkDue } from './check-due';
import { checkSweepIndex } from './check-indexes';
import { checkReleases } from './check-releases';
import { checkOldRows } from './check-rows';
import { assignedBy, columnsIn } from './column-names';
import { orUntested } from './probe';
import { checkRaisingRows } from './raising-rows';

export interface CheckedRules {
  /** Those that fit their tables and whose statements the database accepts. */
  rules: Rule[];
  findings: Finding[];
}

/** Changes nothing. Before the first migration, the presets have no tables and are left out. */
export async function checkRules(db: Database, settings: Settings, migrated: boolean): Promise<CheckedRules> {
  const rules: Rule[] = [];
  const findings = migrated && !settings.shop ? await checkNoPendingOrders(db) : [];

  for (const definition of ruleDefinitions(db, settings).filter(({ preset }) => migrated || !preset)) {
    try {
      const rule = await bindRule(db, definition);
      const refused = definition.preset
        ? []
        : asFindings(rule, await db.backend.checks.planStatements(db, rule));
      findings.push(...refused);
      if (refused.some(({ level }) => level === 'fatal')) continue;
      rules.push(rule);
      if (!definition.preset) findings.push(...(await checkWorkingRule(db, rule, migrated)));
    } catch (error) {
      if (error instanceof FatalFinding) findings.push(error.finding);
      else if (error instanceof HiddenRowsError)
        findings.push(
          ...asFindings(
            definition,
            error.hidden.map((each) => ({ level: 'fatal', ...each })),
          ),
        );
      else throw error;
    }
  }
  return { rules, findings };
}

function asFindings({ name }: Pick<Rule, 'name'>, remarks: Remark[]): Finding[] {
  return remarks.map(({ level, key, message, fix }) => ({
    level,
    subject: key ? `rules.${name}.${key}` : `rules.${name}`,
    message,
    fix,
  }));
}

async function checkWorkingRule(db: Database, rule: Rule, migrated: boolean): Promise<Finding[]> {
  const subject = `rules.${rule.name}`;
  const ofIndex = await orUntested(subject, async () => [await checkSweepIndex(db, rule)]);
  const indexed = ofIndex.every(({ level }) => level === 'ok');
  return [
    {
      level: 'ok',
      subject,
      message: `its tables, columns, types, grants and statements fit ${tableLabel(rule.table)}.`,
    },
    ...checkMeaning(rule, subject),
    ...asFindings(rule, await db.backend.checks.findHazards(db, rule)),
    ...ofIndex,
    ...(await orUntested(`${subject}.when`, () => checkRaisingRows(db, rule))),
    ...(migrated ? await checkThenSpeed(db, rule) : []),
    ...(await checkReleases(db, rule, indexed)),
    ...(await checkDue(db, rule, indexed)),
    ...(await checkOldRows(db, rule, migrated)),
  ];
}

async function checkThenSpeed(db: Database, rule: Rule): Promise<Finding[]> {
  const message = await describeSlowThen(db, rule);
  const fix = 'Add the index that it needs, or move its work to a consumer of the event.';
  return message === undefined ? [] : [{ level: 'warning', subject: `rules.${rule.name}`, message, fix }];
}

/** SQL that the database accepts, and that would not do what its author meant. */
function checkMeaning(
  { table, releases, followUps, definition: { set = '' } }: Rule,
  subject: string,
): Finding[] {
  const findings: Finding[] = [];
  for (const [index, { sql, takesIds }] of followUps.entries()) {
    if (takesIds || !/^\s*(update|delete)\b/i.test(outline(sql))) continue;
    const message = 'it does not use $ids or $1, so each firing changes rows of other orders too.';
    findings.push({
      level: 'warning',
      subject: `${subject}.then[${index}]`,
      message,
      fix: 'Add "WHERE order_id IN ($ids)".',
    });
  }
  const assigned = assignedBy(set, table);
  for (const [index, release] of releases.entries()) {
    const overwritten = readFromRow(release).find((name) => assigned.includes(name));
    if (!overwritten) continue;
    const message = `"set" changes ${overwritten} before this release reads it.`;
    findings.push({
      level: 'fatal',
      subject: `${subject}.release[${index}]`,
      message,
      fix: 'Change that column under "then" instead.',
    });
  }
  return findings;
}

/** The columns of the rule's own row on which a release depends. */
function readFromRow({ lines, orders, join, quantity, key, where = '' }: Release): string[] {
  const joined = join.map(({ order }) => order.name);
  if (lines.oid !== orders.table.oid) return joined;
  const parts = [quantity, ...key.map(({ lineColumn }) => lineColumn), where];
  return [...joined, ...columnsIn(parts.join(' '), lines)];
}

async function checkNoPendingOrders(db: Database): Promise<Finding[]> {
  const count = await db.backend.checks.countPendingOrders(db);
  if (count === 0) return [];
  const message = `the bundled shop is off, but it has pending orders (${count}), which would never close.`;
  return [
    {
      level: 'fatal',
      subject: 'shop',
      message,
      fix: 'Add "shop: {}" to the settings file until they are paid or closed.',
    },
  ];
}
