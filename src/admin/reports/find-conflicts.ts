import type { Replica } from '../../database/replicas';

const MESSAGES = {
  database_shared:
    'Two installations share the schema, so each takes events and timers of the other, and one pause stops both. Give each a "namespace" of its own.',
  vhost_shared:
    'The queue has more consumers than this database has replicas, so another installation may be taking wake-ups. Give each a "namespace" of its own. A replica of version 0.1.0 looks the same until it is upgraded.',
  rules_differ:
    'Replicas run different versions of the rule, and whichever finds a row due first fires it. Finish the deploy or, if these are two applications, give each a "namespace" of its own.',
};

export interface Conflict {
  code: keyof typeof MESSAGES;
  subject: string;
  detail: string;
  message: string;
}

function conflict(code: Conflict['code'], subject: string, detail: string): Conflict {
  return { code, subject, detail, message: MESSAGES[code] };
}

/** Replicas on different vhosts, or with no table in common, cannot be one installation in mid-deploy. */
export function compareReplicas(schema: string, replicas: Replica[]): Conflict[] {
  if (replicas.some((one) => replicas.some((other) => areStrangers(one, other)))) {
    const detail = describeGroups(replicas, ({ vhost, rules }) => {
      const tables = [...new Set(rules.map(({ table }) => table))].sort().join(' and ');
      return vhost === null ? `on ${tables}` : `on ${tables} and the vhost ${vhost}`;
    });
    return [conflict('database_shared', schema, detail)];
  }
  const names = new Set(replicas.flatMap(({ rules }) => rules.map(({ name }) => name)));
  return [...names].flatMap((name): Conflict[] => {
    const versionOn = ({ rules }: Replica): string => {
      const digest = rules.find((rule) => rule.name === name)?.digest;
      return digest === undefined ? 'without the rule' : `with version ${digest.slice(0, 8)}`;
    };
    if (new Set(replicas.map(versionOn)).size === 1) return [];
    return [conflict('rules_differ', name, describeGroups(replicas, versionOn))];
  });
}

/** Each replica has one consumer on the close queue. */
export function compareConsumers(closeQueue: string, consumers: number, replicas: Replica[]): Conflict[] {
  const ours = replicas.filter(({ vhost }) => vhost !== null).length;
  if (consumers <= ours) return [];
  return [conflict('vhost_shared', closeQueue, `consumers: ${consumers}, replicas: ${ours}`)];
}

function areStrangers(one: Replica, other: Replica): boolean {
  if (one.vhost !== null && other.vhost !== null && one.vhost !== other.vhost) return true;
  return !one.rules.some(({ table }) => other.rules.some((rule) => rule.table === table));
}

function describeGroups(replicas: Replica[], traitOf: (replica: Replica) => string): string {
  const namesWith = (trait: string): string[] =>
    replicas.filter((replica) => traitOf(replica) === trait).map(({ name }) => name);
  return [...new Set(replicas.map(traitOf))]
    .map((trait) => `${namesWith(trait).join(', ')} ${trait}`)
    .join('; ');
}
