import type { Database } from '../database/database';
import { bindDeadline } from './bind-deadline';
import { bindFollowUp } from './bind-follow-up';
import { bindId } from './bind-id';
import { bindRelease } from './bind-release';
import { checkSql } from './check-sql';
import { countIndependent } from './follow-up-order';
import { plainPart } from './plain-part';
import { resolveTable } from './resolve-names';
import { resolveZone } from './resolve-zone';
import { dataSql } from './row-data';
import type { Action, FollowUp, Release, Rule, RuleDefinition } from '../database/rule/rule';

/** Resolves a rule's names against the database, or throws a `FatalFinding`. */
export async function bindRule(db: Database, definition: RuleDefinition): Promise<Rule> {
  const { name, due, when, data } = definition;
  const action = actionOf(definition);
  const subject = `rules.${name}`;
  const table = await resolveTable(db, `${subject}.table`, definition.table);
  const zone = due.zone === undefined ? null : await resolveZone(db, `${subject}.due.zone`, due.zone);
  const binding = { db, definition, table, zone };
  const id = await bindId(binding, `${subject}.id`);
  const releases: Release[] = [];
  for (const [index, release] of definition.release.entries()) {
    releases.push(await bindRelease(binding, id, `${subject}.release[${index}]`, release));
  }
  const followUps: FollowUp[] = [];
  for (const [index, statement] of definition.then.entries()) {
    followUps.push(await bindFollowUp(db, id, `${subject}.then[${index}]`, statement));
  }
  const opaque = definition.preset ? new Set<string>() : await db.backend.catalog.readOpaqueNames(db);
  const rule: Rule = {
    name,
    definition,
    own: db.own,
    dialect: db.backend.dialect,
    table,
    id,
    deadline: await bindDeadline(binding, `${subject}.due`),
    zone,
    // A row that is done is not called again, even where `when` alone would still hold.
    when: action.type === 'call' ? `((${when ?? 'true'}) AND NOT ${action.done})` : `(${when ?? 'true'})`,
    plainWhen: plainPart(when ?? '', table.dialect) || 'true',
    action,
    data: data && dataSql(db.backend.dialect, data),
    triggered: opaque.has(table.name.toLowerCase()),
    followUpsBeforeRelease: countIndependent(definition.then, releases, opaque),
    releases,
    followUps,
  };
  checkSql(db, rule);
  return rule;
}

function actionOf({ set, call, done = 'false' }: RuleDefinition): Action {
  if (call) return { type: 'call', call, done: `((${done}) IS TRUE)` };
  return set === undefined ? { type: 'notify' } : { type: 'set', assignments: set };
}
