import { SLOW_THEN } from '../config/tuning';
import type { Database } from '../database/database';
import { describeError } from '../database/errors';
import type { Applied, Observer } from '../firing/engine';
import { WARNING_KINDS } from '../firing/release-warnings';
import { recordSlowThen } from '../firing/slow-then';
import { FIRING_SOURCES } from '../database/rule/source';
import type { Log } from '../observe/log';
import type { Metrics } from '../observe/metrics';
import type { Summary } from '../observe/summary';
import type { Rule } from '../database/rule/rule';
import type { RuleSet } from '../rules/rule-set';

const LOGGED_IDS = 10;

export interface ObserverParts {
  db: Database;
  rules: RuleSet;
  log: Log;
  metrics: Metrics;
  summary: Summary;
  onFired: () => void;
  onHeld: (rule: Rule) => void;
}

/** Turns what the engine does into metrics and the log: a line for each batch that fires, and a summary of the rest. */
export function createObserver({
  db,
  rules,
  log,
  metrics,
  summary,
  onFired,
  onHeld,
}: ObserverParts): Observer {
  // A series that first appears at 1 shows no increase.
  for (const { name: rule, releases } of rules.all) {
    metrics.lateness.zero({ rule });
    for (const source of FIRING_SOURCES) metrics.firings.inc({ rule, source }, 0);
    if (releases.length > 0) for (const kind of WARNING_KINDS) metrics.releaseWarnings.inc({ rule, kind }, 0);
  }

  function measureThen(rule: Rule, { firings, followUps }: Applied): void {
    const rows = firings.length;
    for (const [index, { tookMs }] of followUps.entries()) {
      metrics.thenDuration.observe({ rule: rule.name, statement: index }, tookMs / 1000);
      if (tookMs < SLOW_THEN.ms + rows * SLOW_THEN.perRowMs) continue;
      summary.add(`then ${rule.name}`, 1, () => {
        log.warn({ rule: rule.name, statement: index, tookMs: Math.round(tookMs), rows }, 'slow then');
        recordSlowThen(db, rule, { index, tookMs, rows }).catch((error: unknown) =>
          log.warn({ reason: describeError(error) }, 'could not record a slow then'),
        );
      });
    }
  }

  function countWarnings({ name: rule }: Rule, { warnings }: Applied): void {
    for (const kind of new Set(warnings.map((warning) => warning.kind))) {
      const ids = warnings.filter((warning) => warning.kind === kind).map(({ id }) => id);
      metrics.releaseWarnings.inc({ rule, kind }, ids.length);
      summary.add(`${kind} ${rule}`, ids.length, (count) =>
        log.warn({ rule, kind, count, ids: ids.slice(0, LOGGED_IDS) }, 'release warning'),
      );
    }
  }

  return {
    fired(rule, source, applied) {
      const { firings } = applied;
      metrics.firings.inc({ rule: rule.name, source }, firings.length);
      const lateness = metrics.lateness.labels({ rule: rule.name });
      for (const { latenessMs } of firings) lateness.observe(Math.max(latenessMs, 0) / 1000);
      const ids = firings.slice(0, LOGGED_IDS).map(({ id }) => id);
      log.info({ rule: rule.name, source, count: firings.length, ids }, 'fired');
      measureThen(rule, applied);
      countWarnings(rule, applied);
      onFired();
    },
    held(rule, ids, state, reason) {
      const line = { rule: rule.name, state, reason, ids: ids.slice(0, LOGGED_IDS) };
      // Reasons of one kind begin alike, and go on to quote the row.
      const kind = reason.replace(/\d/g, '').slice(0, 20);
      summary.add(`${state} ${rule.name} ${kind}`, ids.length, (count) =>
        log[state === 'failed' ? 'error' : 'warn']({ ...line, count }, 'held'),
      );
      onHeld(rule);
    },
    braked: (rule, reason) => log.error({ rule: rule.name, reason }, 'the brake has paused a rule'),
    holdsChanged: onHeld,
  };
}
