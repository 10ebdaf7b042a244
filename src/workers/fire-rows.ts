import type { Engine } from '../firing/engine';
import { fire, type FireOptions, type Outcome } from '../firing/fire';
import type { Source } from '../database/rule/source';
import type { Rule } from '../database/rule/rule';
import type { EndpointWorker } from './endpoint-worker';

/** How the consumer and the poller hand over due rows. */
export type FireRows = (rule: Rule, ids: string[], source: Source, options?: FireOptions) => Promise<Outcome>;

/** Rows that go to an endpoint are only queued, so that nobody waits for its answer. */
export function fireRowsWith(engine: Engine, endpoints: Map<Rule, EndpointWorker>): FireRows {
  return async (rule, ids, source, options) => {
    const endpoint = endpoints.get(rule);
    if (!endpoint) return fire(engine, rule, ids, source, options);
    endpoint.request(ids, source);
    return { fired: [], passedOver: [], paused: false };
  };
}
