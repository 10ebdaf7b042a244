import { parseDuration } from '../config/duration';
import type { WebhookSettings } from '../config/settings';
import type { Database } from '../database/database';
import type { Delivery, Room } from '../database/store';
import type { Problems } from '../observe/problems';
import type { TraceContext } from '../observe/trace-context';
import { readEvents, type StoredEvent } from './cloud-event';
import {
  giveBackDeliveries,
  recordFailedAttempts,
  removeDelivered,
  restWebhook,
  type FailedAttempt,
} from './deliveries';
import { sendRequest, waitAfter, type Answer } from './http-client';
import { noteFailure } from './note-failure';
import type { Answered, Requests } from './request-queue';
import { tracedRequest } from './traced-request';

const ANSWER_TIMEOUT_MS = 10_000;
const CLAIM_MS = 15_000;
/** The wait after each failed attempt, about three days in all. After the last, the delivery has failed. */
const BACK_OFF_MS = '1s 2s 5s 15s 1m 5m 30m 2h 5h 10h 14h 20h 24h'.split(' ').map(parseDuration);
/** The receiver's way of saying "send no more". */
const GONE = 410;
/** With these, `Retry-After` is about every request and not just this one. */
const OVERLOADED = [429, 503];

type Claim = Delivery & StoredEvent;

/** Delivering one webhook's events, at least once. */
export class WebhookRequests implements Requests<Claim> {
  readonly concurrency = 16;
  readonly stragglers = 112;

  constructor(
    private readonly db: Database,
    private readonly webhook: WebhookSettings,
    private readonly problems: Problems,
  ) {}

  async claim(room: Room): Promise<Claim[]> {
    const deliveries = await this.db.backend.store.claimDeliveries(
      this.db,
      this.webhook.name,
      room,
      CLAIM_MS,
    );
    const attempts = new Map(deliveries.map(({ historyId, attempts }) => [historyId, attempts]));
    const events = await readEvents(this.db, [...attempts.keys()]);
    return events.map((event) => ({ ...event, attempts: attempts.get(event.historyId) ?? 0 }));
  }

  giveBack(claims: Claim[]): Promise<void> {
    return giveBackDeliveries(
      this.db,
      this.webhook.name,
      claims.map(({ historyId }) => historyId),
    );
  }

  async send({ id, type, body, trace }: Claim, stop: AbortSignal): Promise<Answer> {
    const { name, url, secret, contentType = 'application/json' } = this.webhook;
    const headers = { 'content-type': contentType };
    const send = (own?: TraceContext) =>
      sendRequest({ url, secret, headers, id, body, timeoutMs: ANSWER_TIMEOUT_MS, trace: own }, stop);
    const attributes = { 'cloudevents.event_id': id, 'cloudevents.event_type': type };
    const answer = await (trace ? tracedRequest(`webhook ${name}`, trace, attributes, send) : send());
    // Before the slot is free, so that the next claim already finds the rest.
    const { status = 0, retryAfterMs } = answer;
    const restMs = status === GONE ? null : OVERLOADED.includes(status) ? retryAfterMs : undefined;
    if (restMs !== undefined) await restWebhook(this.db, name, restMs, reasonOf(answer));
    return answer;
  }

  async record(answered: Answered<Claim>[]): Promise<boolean> {
    const { name } = this.webhook;
    const accepted = answered.filter(({ answer }) => answer.ok).map(({ claim }) => claim.historyId);
    const failures = answered.filter(({ answer }) => !answer.ok).map(failedAttempt);
    await removeDelivered(this.db, name, accepted);
    await recordFailedAttempts(this.db, name, failures);
    this.problems.report(`webhook ${name}`, accepted.length > 0 ? undefined : failures[0]?.reason);
    return false;
  }

  failed(error: unknown): void {
    noteFailure(this.problems, `webhook sender ${this.webhook.name}`, error);
  }
}

function failedAttempt({ claim: { historyId, attempts }, answer }: Answered<Claim>): FailedAttempt {
  // It stays pending behind the rest, because a delivery that has failed for good may be pruned.
  const backOffMs = answer.status === GONE ? 0 : BACK_OFF_MS[attempts];
  return {
    historyId,
    reason: reasonOf(answer),
    waitMs: backOffMs === undefined ? null : waitAfter(answer, backOffMs),
  };
}

function reasonOf({ summary }: Answer): string {
  return `the endpoint ${summary}`;
}
