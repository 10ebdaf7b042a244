import type { Database } from '../database/database';
import { bindDeadline } from './bind-deadline';
import { bindFollowUp } from './bind-follow-up';
import { bindId } from './bind-id';
import { bindRelease } from './bind-release';
import { countIndependent, readOpaqueNames } from './follow-up-order';
import { plainPart } from './plain-part';
import { resolveTable } from './resolve-names';
import { resolveZone } from './resolve-zone';
import type { Release, Rule, RuleDefinition } from './rule';

/** Resolves a rule's names against the database, or throws a `FatalFinding`. */
export async function bindRule(db: Database, definition: RuleDefinition): Promise<Rule> {
  const { name, due, when, set } = definition;
  const subject = `rules.${name}`;
  const table = await resolveTable(db, `${subject}.table`, definition.table);
  const zone = due.zone === undefined ? null : await resolveZone(db, `${subject}.due.zone`, due.zone);
  const binding = { db, definition, table, zone };
  const id = await bindId(binding, `${subject}.id`);
  const releases: Release[] = [];
  for (const [index, release] of definition.release.entries()) {
    releases.push(await bindRelease(binding, id, `${subject}.release[${index}]`, release));
  }
  const opaque = definition.preset ? new Set<string>() : await readOpaqueNames(db);
  return {
    name,
    definition,
    own: db.own,
    table,
    id,
    deadline: await bindDeadline(binding, `${subject}.due`),
    zone,
    when: `(${when ?? 'true'})`,
    plainWhen: plainPart(when ?? '') || 'true',
    action: set === undefined ? { type: 'notify' } : { type: 'set', assignments: set },
    triggered: opaque.has(table.name.toLowerCase()),
    followUpsBeforeRelease: countIndependent(definition.then, releases, opaque),
    releases,
    followUps: definition.then.map((statement, index) =>
      bindFollowUp(id, `${subject}.then[${index}]`, statement),
    ),
  };
}
