import { setMaxListeners } from 'node:events';
import PQueue from 'p-queue';
import type { Engine } from '../firing/engine';
import type { Source } from '../database/rule/source';
import { isCallRule, type Rule } from '../database/rule/rule';
import { CallEndpoint } from './calls/call-endpoint';
import { ConfirmEndpoint } from './confirm-endpoint';
import type { RowEndpoint } from './row-endpoint';

/** Nothing for a rule that fires without asking anyone. */
export function endpointOf(engine: Engine, rule: Rule): RowEndpoint | undefined {
  const { confirm } = rule.definition;
  return isCallRule(rule)
    ? new CallEndpoint(engine, rule)
    : confirm && new ConfirmEndpoint(engine, rule, confirm);
}

/**
 * Sends each of these rows that is due to the endpoint once, and records the result, with no worker running. The
 * engine's observer hears which rows fired and which were set aside; the holds of those say why.
 */
export async function sendRows(endpoint: RowEndpoint, ids: string[], source: Source): Promise<void> {
  const { signal } = new AbortController();
  setMaxListeners(0, signal);
  const slots = new PQueue({ concurrency: endpoint.concurrency });
  const send = async (id: string): Promise<void> => {
    for (const claim of await endpoint.claim([{ id, source }])) {
      await endpoint.record([{ claim, answer: await endpoint.send(claim, signal) }]);
    }
  };
  const results = await Promise.allSettled(ids.map((id) => slots.add(() => send(id))));
  for (const result of results) if (result.status === 'rejected') throw result.reason;
}
