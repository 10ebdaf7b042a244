import { parseDuration } from '../config/duration';
import type { WebhookSettings } from '../config/settings';
import type { Database } from '../database/database';
import type { Problems } from '../observe/problems';
import { readEvents } from '../events/cloud-event';
import { claimDeliveries, recordFailedAttempt, removeDelivered } from '../events/deliveries';
import { postSigned } from '../events/post-signed';
import { Loop } from './loop';

const POLL_MS = 1000;
const CONCURRENCY = 16;
const ANSWER_TIMEOUT_MS = 10_000;
const CLAIM_MS = 15_000;
/** The wait after each failed attempt, about three days in all. After the last, the delivery has failed. */
const BACK_OFF_MS = '1s 2s 5s 15s 1m 5m 30m 2h 5h 10h 14h 20h 24h'.split(' ').map(parseDuration);
/** The receiver's way of saying "never again". */
const GONE = 410;

/** Delivers one webhook's events. Each webhook has its own loop, so a dead one holds up no other. */
export function startWebhookSender(db: Database, webhook: WebhookSettings, problems: Problems): Loop {
  return new Loop(`webhook sender ${webhook.name}`, POLL_MS, problems, async (signal) => {
    const attempts = await claimDeliveries(db, webhook.name, CONCURRENCY, CLAIM_MS);
    if (attempts.size === 0) return false;
    const events = await readEvents(db, [...attempts.keys()]);
    const results = await Promise.all(
      events.map(async ({ historyId, id, body }) => ({
        historyId,
        answer: await postSigned(webhook, { id, body, timeoutMs: ANSWER_TIMEOUT_MS, signal }),
      })),
    );
    const accepted = results.filter(({ answer }) => answer.ok).map(({ historyId }) => historyId);
    await removeDelivered(db, webhook.name, accepted);
    let failure: string | undefined;
    for (const { historyId, answer } of results) {
      // A call that our own stop cut short says nothing about the endpoint. Its claim runs out.
      if (answer.ok || signal.aborted) continue;
      failure = `the endpoint ${answer.failure}`;
      const waitMs = answer.status === GONE ? undefined : BACK_OFF_MS[attempts.get(historyId) ?? 0];
      await recordFailedAttempt(db, webhook.name, { historyId, reason: failure, waitMs });
    }
    problems.report(`webhook ${webhook.name}`, accepted.length > 0 ? undefined : failure);
    // An endpoint that accepts nothing gets one round a second, however long its backlog.
    return attempts.size === CONCURRENCY && accepted.length > 0;
  });
}
