import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { Endpoint } from '../config/settings';
import type { RequestedRow, RowClaim } from '../database/store';
import { endRetries } from '../firing/claim-retries';
import type { Engine } from '../firing/engine';
import { fire } from '../firing/fire';
import { ROW_IS_LOCKED, sameReason, setAside } from '../firing/set-aside';
import type { Rule } from '../database/rule/rule';
import { inRuleTransaction } from '../database/rule/rule-transaction';
import { rowAttributes } from '../observe/spans';
import { dropStaleHolds, giveBackRows, storeVerdict } from './claim-rows';
import { sendRequest, type Answer } from './http-client';
import type { Answered } from './request-queue';
import { bySource, claimGoodRows, setAsideRows, unanswered, type RowEndpoint } from './row-endpoint';
import { tracedRequest } from './traced-request';

const ANSWER_TIMEOUT_MS = 5000;
/** How long other replicas leave the question to this one. */
const CLAIM_MS = 2 * ANSWER_TIMEOUT_MS;
/** How long a `proceed` counts as fresh. */
const FRESH_MS = 10_000;
const SKIPPED = 'the confirm endpoint answered "skip"';

const answerBody = z.object({ decision: z.enum(['proceed', 'skip', 'retry']) });

type Decision = 'proceed' | 'skip';

/** Asks a rule's `confirm` endpoint about due rows, with no lock held, and fires those that it allows. */
export class ConfirmEndpoint implements RowEndpoint {
  readonly concurrency = 16;

  constructor(
    private readonly engine: Engine,
    private readonly rule: Rule,
    private readonly endpoint: Endpoint,
  ) {}

  claim(rows: RequestedRow[]): Promise<RowClaim[]> {
    const { engine, rule } = this;
    return claimGoodRows(engine, rule, rows, (some) =>
      inRuleTransaction(engine.db, rule, async (tx) => {
        const claims = await tx.backend.store.claimRows(tx, rule, some, CLAIM_MS);
        await dropStaleHolds(tx, rule, some, claims);
        return claims;
      }),
    );
  }

  giveBack(claims: RowClaim[]): Promise<void> {
    return giveBackRows(this.engine.db, this.rule, claims);
  }

  send({ row, dueAtMs }: RowClaim, stop: AbortSignal): Promise<Answer> {
    const { engine, rule } = this;
    const body = JSON.stringify({ rule: rule.name, id: row.id, dueAt: new Date(dueAtMs) });
    const request = { ...this.endpoint, id: randomUUID(), body, timeoutMs: ANSWER_TIMEOUT_MS };
    const [parent, attributes] = [engine.traces?.of(rule, row.id), rowAttributes(rule.name, [row.id])];
    return tracedRequest(`confirm ${rule.name}`, parent, attributes, (trace) =>
      sendRequest({ ...request, trace }, stop),
    );
  }

  async record(answered: Answered<RowClaim>[]): Promise<boolean> {
    const { engine, rule } = this;
    const decided = answered.map((each) => ({ ...each, decision: readDecision(each.answer) }));
    const that = (wanted: Decision) =>
      decided.filter(({ decision }) => decision === wanted).map(({ claim }) => claim);
    const failures = decided.flatMap(({ claim, answer, decision }) =>
      typeof decision === 'string'
        ? []
        : unanswered(claim, answer, `the confirm endpoint ${decision.failure}`),
    );
    await setAsideRows(engine, rule, 'unconfirmed', failures);
    const skipped = await storeVerdict(engine.db, rule, that('skip'), { state: 'skipped', reason: SKIPPED });
    if (skipped) engine.observer.held(rule, skipped.ids, 'skipped', SKIPPED);
    for (const [source, claims] of bySource(that('proceed'), ({ row }) => row.source)) {
      const confirmed = await storeVerdict(engine.db, rule, claims, {
        state: 'confirmed',
        freshMs: FRESH_MS,
      });
      if (!confirmed) continue;
      const { passedOver, paused } = await fire(engine, rule, confirmed.ids, source);
      await setAside(engine, rule, {
        state: 'locked',
        reasons: sameReason(passedOver, ROW_IS_LOCKED),
        source,
      });
      if (!paused) await endRetries(engine.db, rule, confirmed.ids, confirmed.until);
    }
    return false;
  }
}

/** Silence never means "unpaid": all but the two clear answers is a failure, and is retried. */
function readDecision({ ok, summary, text }: Answer): Decision | { failure: string } {
  if (!ok) return { failure: summary };
  try {
    const { decision } = answerBody.parse(JSON.parse(text));
    return decision === 'retry' ? { failure: 'answered "retry"' } : decision;
  } catch {
    return { failure: 'did not answer {"decision": "proceed" | "skip" | "retry"}' };
  }
}
