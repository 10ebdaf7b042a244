import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { Endpoint } from '../config/settings';
import { arrayValue, epochMs, fromEpochMs, intervalMs } from '../database/sql-text';
import { postSigned, type Answer } from './post-signed';
import { named, overdue, paused, unindexed, unmarked } from '../rules/conditions';
import type { Engine } from '../firing/engine';
import { inRuleTransaction } from '../rules/rule-transaction';
import { sameReason, setAside } from '../firing/set-aside';
import type { Source } from '../firing/source';
import type { Rule } from '../rules/rule';

const ANSWER_TIMEOUT_MS = 5000;
/** How long other replicas leave the question to this one. */
const CLAIM_MS = 2 * ANSWER_TIMEOUT_MS;
/** How long a `proceed` counts as fresh. */
const FRESH_MS = 10_000;

const answerBody = z.object({ decision: z.enum(['proceed', 'skip', 'retry']) });

interface Claim {
  dueValue: string;
  dueAtMs: number;
}

export interface Question {
  rule: Rule;
  endpoint: Endpoint;
  id: string;
  source: Source;
  /** The retrier's claim on the row's hold, which the question takes over. */
  claim?: Date;
}

/**
 * Asks the rule's `confirm` endpoint about a due row and stores the answer for that deadline. No lock is held
 * during the call. Where the row may fire, it resolves to when that answer goes stale.
 */
export async function confirmRow(
  engine: Engine,
  question: Question,
  signal: AbortSignal,
): Promise<Date | undefined> {
  const { rule, endpoint, id, source } = question;
  const claim = await claimQuestion(engine, question);
  if (!claim) return undefined;
  const body = JSON.stringify({ rule: rule.name, id, dueAt: new Date(claim.dueAtMs) });
  const answer = await postSigned(endpoint, { id: randomUUID(), body, timeoutMs: ANSWER_TIMEOUT_MS, signal });
  const decision = readDecision(answer);
  if (decision !== 'proceed' && decision !== 'skip') {
    const reasons = sameReason([id], `the confirm endpoint ${decision.failure}`);
    await setAside(engine, rule, { state: 'unconfirmed', reasons, source });
    return undefined;
  }
  const [state, until, reason] =
    decision === 'proceed'
      ? (['confirmed', `date_trunc('milliseconds', now()) + ${intervalMs(FRESH_MS)}`, null] as const)
      : (['skipped', 'NULL', 'the confirm endpoint answered "skip"'] as const);
  const [stored] = await engine.db.rows<{ untilMs: number | null }>(
    `UPDATE ${rule.own.holds} SET state = '${state}', until = ${until}, reason = $4, updated_at = now()
     WHERE rule = $1 AND row_id = $2 AND due_value = $3::numeric AND state = 'asking'
     RETURNING ${epochMs('until')} AS "untilMs"`,
    rule.name,
    id,
    claim.dueValue,
    reason,
  );
  if (stored && reason) engine.observer.held(rule, [id], state, reason);
  return stored?.untilMs ? new Date(stored.untilMs) : undefined;
}

/** Nothing where the row is no longer due, is held, or is being asked about by another replica. */
async function claimQuestion(
  { db }: Engine,
  { rule, id, source, claim }: Question,
): Promise<Claim | undefined> {
  const text = `
    WITH ot_row AS (
      SELECT ${rule.id.textSql} AS id, ${rule.deadline.value} AS value, ${rule.deadline.dueMs} AS due
      FROM ${rule.table.sql}
      WHERE ${named(rule)} AND ${unindexed(`${overdue(rule)} AND ${unmarked(rule)}`)} AND NOT ${paused(rule)})
    INSERT INTO ${rule.own.holds} (rule, row_id, due_value, state, source, until)
    SELECT $2, id, value, 'asking', $3, now() + ${intervalMs(CLAIM_MS)} FROM ot_row
    ON CONFLICT (rule, row_id) DO UPDATE
    SET due_value = excluded.due_value, state = excluded.state, until = excluded.until, confirmed_until = NULL, updated_at = now(),
        attempts = CASE WHEN holds.due_value = excluded.due_value THEN holds.attempts ELSE 0 END
    WHERE holds.due_value <> excluded.due_value OR holds.until <= now() OR holds.until = ${fromEpochMs('$4::float8')}
    RETURNING due_value::text AS "dueValue", (SELECT due FROM ot_row) AS "dueAtMs"`;
  const [claimed] = await inRuleTransaction(db, rule, (tx) =>
    tx.rows<Claim>(text, arrayValue([id]), rule.name, source, claim?.getTime() ?? null),
  );
  return claimed;
}

/** Silence never means "unpaid": all but the two clear answers is a failure, and is retried. */
function readDecision(answer: Answer): 'proceed' | 'skip' | { failure: string } {
  if (!answer.ok) return answer;
  try {
    const { decision } = answerBody.parse(JSON.parse(answer.text));
    return decision === 'retry' ? { failure: 'answered "retry"' } : decision;
  } catch {
    return { failure: 'did not answer {"decision": "proceed" | "skip" | "retry"}' };
  }
}
