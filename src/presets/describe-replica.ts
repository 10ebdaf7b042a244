import { createHash } from 'node:crypto';
import { vhostOf } from '../broker/management';
import type { Settings } from '../config/settings';
import type { Replica } from '../database/replicas';
import { tableLabel, type Rule } from '../database/rule/rule';
import { TIMER_RULE } from './timers/rule';

/** What replicas of one installation must agree on. Timers are left out, since every installation has them. */
export function describeReplica(
  settings: Settings,
  rules: readonly Rule[],
  amqpUrls: string[] | undefined,
): Omit<Replica, 'name'> {
  return {
    vhost: amqpUrls && !settings.brokerOff ? vhostOf(amqpUrls) : null,
    rules: rules
      .filter(({ name }) => name !== TIMER_RULE)
      .map((rule) => ({ name: rule.name, table: tableLabel(rule.table), digest: digestOf(rule, settings) })),
  };
}

/** An endpoint's URL, headers and body may all hold a secret, so only its presence counts. */
function digestOf({ definition, table }: Rule, { shop }: Settings): string {
  const { call, confirm, preset, ...rest } = definition;
  const meaning = {
    ...rest,
    table: tableLabel(table),
    call: call && true,
    confirm: confirm && true,
    shop: preset && [shop?.timeoutMs, shop?.latePayment],
  };
  const text = JSON.stringify(meaning, (_key, value: unknown) =>
    typeof value === 'string' ? value.replace(/\s+/g, ' ') : value,
  );
  return createHash('sha256').update(text).digest('hex').slice(0, 16);
}
