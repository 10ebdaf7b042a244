import { createHash } from 'node:crypto';
import type { Transaction } from '../../database/database';
import { describeError } from '../../database/errors';
import { applyBrake, BrakeError, passBrake, refundBrake } from '../../firing/brake';
import type { Engine } from '../../firing/engine';
import { rowAttributes, withinTrace } from '../../observe/spans';
import type { TraceContext } from '../../observe/trace-context';
import { DATA_TOO_LARGE, isTooLarge } from '../../rules/row-data';
import type { CallRule } from '../../database/rule/rule';
import { inRuleTransaction } from '../../database/rule/rule-transaction';
import type { OpenedCall, RequestedRow, RowClaim } from '../../database/store';
import { idsOf } from '../../database/store-sql';
import { dropStaleHolds, giveBackRows } from '../claim-rows';
import { LATE_FINISH_MS, sendRequest, type Answer } from '../http-client';
import type { Answered } from '../request-queue';
import { claimGoodRows, setAsideRows, unanswered, type RowEndpoint, type RowFailure } from '../row-endpoint';
import { tracedRequest } from '../traced-request';
import { buildRequest } from './build-request';
import { callHandler } from './call-handler';
import { deleteCalls, endClaims } from './call-records';
import { settleCalls } from './settle-calls';
import { traceCalls } from './trace-calls';

const ACCEPTED = 202;
/** After a 202 the row may pass through a state that is neither `when` nor `done`. */
const ACCEPTED_WATCH_MS = 600_000;

type Opened = RowClaim & { call: OpenedCall };
export type CallClaim = Opened & { send: (stop: AbortSignal, trace?: TraceContext) => Promise<Answer> };

/** Has the shop's own code close due rows: claims them, calls with no lock held, and reads them again. */
export class CallEndpoint implements RowEndpoint<CallClaim> {
  readonly concurrency: number;

  constructor(
    private readonly engine: Engine,
    private readonly rule: CallRule,
  ) {
    this.concurrency = rule.action.call.concurrency;
  }

  async claim(rows: RequestedRow[]): Promise<CallClaim[]> {
    const { engine, rule } = this;
    const opened = await claimGoodRows(engine, rule, rows, (some) => this.openUpToBrake(some));
    const claims: CallClaim[] = [];
    const unfit: (Opened & RowFailure)[] = [];
    for (const claim of opened) {
      try {
        claims.push({ ...claim, send: this.prepare(claim) });
      } catch (error) {
        unfit.push({ ...claim, reason: describeError(error) });
      }
    }
    await this.withdrawAll(unfit);
    await setAsideRows(engine, rule, 'failed', unfit);
    return claims;
  }

  async giveBack(claims: CallClaim[]): Promise<void> {
    await this.withdrawAll(claims);
    await giveBackRows(this.engine.db, this.rule, claims);
  }

  send(claim: CallClaim, stop: AbortSignal): Promise<Answer> {
    const { name } = this.rule;
    const { id, trace } = claim.call;
    return tracedRequest(`call ${name}`, trace, rowAttributes(name, [id]), (own) => claim.send(stop, own));
  }

  async record(answered: Answered<CallClaim>[]): Promise<boolean> {
    const { engine, rule } = this;
    const ends = answered.map(({ claim, answer: { status, busyMs = 0 } }) => ({
      ...claim.call,
      busyMs,
      watchMs: status === ACCEPTED ? ACCEPTED_WATCH_MS : 0,
    }));
    await engine.db.transaction((tx) => endClaims(tx, rule, ends));
    const { calls, unreadable } = await settleCalls(engine, rule, idsOf(ends));
    const open = new Set(calls.filter(({ row }) => row === 'open').map(({ claim }) => claim));
    const failures = answered
      .filter(({ claim }) => open.has(claim.call.claim))
      .map(({ claim, answer }) => unanswered(claim, answer, this.reasonOf(answer)));
    await setAsideRows(engine, rule, 'unconfirmed', failures);
    const bad = answered.flatMap(({ claim: { row } }) =>
      unreadable.filter(({ item }) => item === row.id).map(({ reason }) => ({ row, reason })),
    );
    await setAsideRows(engine, rule, 'failed', bad);
    return calls.some(({ row }) => row === 'done');
  }

  /** A row counts against the brake when it is first called, since nothing can stop its close after that. */
  private async openUpToBrake(rows: RequestedRow[]): Promise<Opened[]> {
    const { engine, rule } = this;
    const prelude = [engine.db.backend.firing.enterGateSql(rule.own)];
    try {
      return await inRuleTransaction(engine.db, rule, (tx) => this.open(tx, rows), { prelude });
    } catch (error) {
      if (!(error instanceof BrakeError)) throw error;
      const fitting = rows.filter(({ id }) => error.fitting.includes(id));
      if (fitting.length === 0) return (await applyBrake(engine, rule)) ? [] : this.openUpToBrake(rows);
      const opened = await this.openUpToBrake(fitting);
      // These must be called or given back, so a failure with the others leaves only the others for later.
      const others = await this.openUpToBrake(rows.filter((row) => !fitting.includes(row))).catch(() => []);
      return [...opened, ...others];
    }
  }

  /**
   * The record first, and the hold in a later statement. Only its snapshot is sure to see that another replica's call
   * has just closed the row, and deleted the record that would have kept us out.
   */
  private async open(tx: Transaction, rows: RequestedRow[]): Promise<Opened[]> {
    const { rule } = this;
    const { store } = tx.backend;
    const claimMs = rule.action.call.timeoutMs + LATE_FINISH_MS;
    const calls = new Map((await store.openCalls(tx, rule, rows, claimMs)).map((call) => [call.id, call]));
    const claims = await store.claimRows(
      tx,
      rule,
      rows.filter(({ id }) => calls.has(id)),
      claimMs,
    );
    const opened = claims.map((claim) => ({ ...claim, call: calls.get(claim.row.id) as OpenedCall }));
    for (const { row } of claims) calls.delete(row.id);
    await withdraw(tx, rule, [...calls.values()]);
    await dropStaleHolds(tx, rule, rows, claims);
    const made = opened.map(({ call }) => call);
    await passBrake(
      tx,
      rule,
      made.filter(({ isFirst }) => isFirst),
    );
    await traceCalls(tx, rule, this.engine.traces, made);
    return opened;
  }

  private async withdrawAll(claims: Opened[]): Promise<void> {
    const calls = claims.map(({ call }) => call);
    if (calls.length === 0) return;
    await this.engine.db.transaction(async (tx) => {
      await withdraw(tx, this.rule, calls);
      await refundBrake(tx, this.rule, calls.filter(({ isFirst }) => isFirst).length);
    });
  }

  private prepare({ call: { id, data }, dueAtMs, dueValue }: Opened): CallClaim['send'] {
    const { name, own, action } = this.rule;
    const { request, handler, timeoutMs } = action.call;
    if (isTooLarge(data)) throw new Error(DATA_TOO_LARGE);
    const row = { rule: name, id, dueAtMs, data, idempotencyKey: uuidOf([own.schema, name, id, dueValue]) };
    if (handler) return (stop, trace) => withinTrace(trace, () => callHandler(handler, row, timeoutMs, stop));
    const built = { ...buildRequest(request, row), timeoutMs };
    return (stop, trace) => sendRequest({ ...built, trace }, stop);
  }

  private reasonOf({ ok, summary }: Answer): string {
    const callee = this.rule.action.call.handler ? 'handler' : 'endpoint';
    return `the ${callee} ${summary}${ok ? ', but the row does not meet "done"' : ''}`;
  }
}

/** Undoes claims that led to no call. A row that was never called must raise no event if someone else closes it. */
async function withdraw(tx: Transaction, rule: CallRule, calls: OpenedCall[]): Promise<void> {
  await deleteCalls(
    tx,
    rule,
    calls.filter(({ isFirst }) => isFirst),
  );
  await endClaims(
    tx,
    rule,
    calls.filter(({ isFirst }) => !isFirst).map((call) => ({ ...call, busyMs: 0, watchMs: 0 })),
  );
}

/** In the form of a UUID, which some endpoints require of the key. */
function uuidOf(parts: string[]): string {
  const digest = createHash('sha256').update(JSON.stringify(parts)).digest('hex');
  return digest.replace(/^(.{8})(.{4})(.{3})(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
}
