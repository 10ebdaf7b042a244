import type { Log } from '../observe/log';
import type { Metrics } from '../observe/metrics';
import type { Observer } from '../firing/engine';
import type { RuleSet } from '../rules/rule-set';
import { FIRING_SOURCES } from '../firing/source';

const LOGGED_IDS = 10;

/** Turns what the engine does into metrics and one log line for each batch. */
export function createObserver(
  rules: RuleSet,
  log: Log,
  metrics: Metrics,
  eventsStored: () => void,
): Observer {
  // A series that first appears at 1 shows no increase.
  for (const { name: rule } of rules.all) {
    metrics.lateness.zero({ rule });
    for (const source of FIRING_SOURCES) metrics.firings.inc({ rule, source }, 0);
  }
  return {
    fired({ name: rule }, source, firings) {
      metrics.firings.inc({ rule, source }, firings.length);
      const lateness = metrics.lateness.labels({ rule });
      for (const { latenessMs } of firings) lateness.observe(latenessMs / 1000);
      const ids = firings.slice(0, LOGGED_IDS).map(({ id }) => id);
      log.info({ rule, source, count: firings.length, ids }, 'fired');
      eventsStored();
    },
    held({ name: rule }, ids, state, reason) {
      const level = state === 'failed' ? 'error' : 'warn';
      log[level]({ rule, state, reason, count: ids.length, ids: ids.slice(0, LOGGED_IDS) }, 'held');
    },
  };
}
