import { setTimeout as sleep } from 'node:timers/promises';
import { checkPage, type Watch } from '../events/late-payments/check-page';
import { scheduleScan } from '../events/late-payments/scans';
import type { Engine } from '../firing/engine';
import type { Log } from '../observe/log';
import type { Problems } from '../observe/problems';
import type { Rule } from '../database/rule/rule';
import { Loop } from './loop';

const POLL_MS = 5000;
/** Between two pages of older closes, which spreads a week of them over a minute. */
const REST_MS = 200;
const LOGGED_IDS = 10;

interface Parts {
  engine: Engine;
  log: Log;
  problems: Problems;
  eventsStored: () => void;
}

/** One loop for each rule that has `latePayment`. */
export function startLatePaymentWatchers(rules: readonly Rule[], parts: Parts): Loop[] {
  return rules.flatMap((rule) => {
    const settings = rule.definition.latePayment;
    return settings ? startWatcher({ engine: parts.engine, rule, settings }, parts) : [];
  });
}

function startWatcher(watch: Watch, { engine, log, problems, eventsStored }: Parts): Loop {
  const rule = watch.rule.name;
  let scheduled = false;
  const check = async (span: 'recent' | 'all'): Promise<boolean> => {
    // At once after a start, since the condition may have changed with it.
    if (!scheduled) await scheduleScan(engine.db, { rule, span });
    const { noticed, more } = await checkPage(watch, span);
    if (noticed.length > 0) {
      log.warn({ rule, count: noticed.length, ids: noticed.slice(0, LOGGED_IDS) }, 'paid after its close');
      eventsStored();
    }
    return more;
  };
  const pollMs = Math.min(POLL_MS, Math.max(watch.settings.withinMs / 10, REST_MS));
  return new Loop(`late payments ${rule}`, pollMs, problems, async () => {
    const [moreRecent, moreOlder] = [await check('recent'), await check('all')];
    scheduled = true;
    if (moreOlder && !moreRecent) await sleep(REST_MS);
    return moreRecent || moreOlder;
  });
}
