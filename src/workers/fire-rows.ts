import type { Engine } from '../firing/engine';
import { fire, type FireOptions, type Outcome } from '../firing/fire';
import type { Source } from '../firing/source';
import type { Rule } from '../rules/rule';
import type { Confirmer } from './confirmer';

/** How the consumer and the poller hand over due rows. */
export type FireRows = (rule: Rule, ids: string[], source: Source, options?: FireOptions) => Promise<Outcome>;

/** Rows for which an endpoint must be asked first are only queued, so that nobody waits for its answer. */
export function fireRowsWith(engine: Engine, confirmer: Confirmer): FireRows {
  return async (rule, ids, source, options) => {
    if (!rule.definition.confirm) return fire(engine, rule, ids, source, options);
    confirmer.request(rule, ids, source);
    return { fired: [], passedOver: [], paused: false };
  };
}
