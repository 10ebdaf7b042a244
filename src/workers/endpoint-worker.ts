import { REST_FACTOR } from '../config/tuning';
import { noteFailure } from '../events/note-failure';
import type { Room, RowClaim } from '../database/store';
import { listCalls } from '../events/calls/call-records';
import { settleCalls } from '../events/calls/settle-calls';
import type { Answer } from '../events/http-client';
import { RequestQueue } from '../events/request-queue';
import type { RowEndpoint } from '../events/row-endpoint';
import { RowLine } from '../events/row-line';
import type { Engine } from '../firing/engine';
import type { Source } from '../database/rule/source';
import type { Metrics } from '../observe/metrics';
import type { Problems } from '../observe/problems';
import { isCallRule, type CallRule, type Rule } from '../database/rule/rule';
import { Loop, rest } from './loop';

/** How often called rows are read again, for an endpoint that finished late or a replica that died. */
const WATCH_MS = 1000;
const WATCHED_PER_PASS = 2000;

export interface EndpointParts {
  engine: Engine;
  metrics: Metrics;
  problems: Problems;
}

/** Sends a rule's due rows to its `call`, `handler` or `confirm` in the background, so that nobody waits for an answer. */
export class EndpointWorker {
  private readonly line = new RowLine();
  private readonly queue: RequestQueue<RowClaim>;
  private readonly loop: Loop;
  private watchedUpTo: string | undefined;

  constructor(
    private readonly rule: Rule,
    private readonly endpoint: RowEndpoint,
    private readonly parts: EndpointParts,
  ) {
    const part = `${isCallRule(rule) ? 'call' : 'confirm'} ${rule.name}`;
    this.queue = new RequestQueue({
      concurrency: endpoint.concurrency,
      claim: (room) => this.claim(room),
      giveBack: (claims) => this.giveBack(claims),
      send: (claim, stop) => this.send(claim, stop),
      record: (answered) => endpoint.record(answered),
      failed: (error) => noteFailure(parts.problems, part, error),
    });
    this.loop = new Loop(`watcher ${rule.name}`, WATCH_MS, parts.problems, async (signal) => {
      // A claim that failed has left its rows in line.
      this.queue.fill();
      if (isCallRule(rule)) await this.watch(rule, signal);
      return false;
    });
  }

  /** `claim` is the retrier's, where these rows were set aside. */
  request(ids: string[], source: Source, claim?: Date): void {
    this.line.add(ids.map((id) => ({ id, source, claim })));
    this.queue.fill();
  }

  async stop(): Promise<void> {
    await Promise.all([this.loop.stop(), this.queue.stop()]);
  }

  private async claim(room: Room): Promise<RowClaim[]> {
    const rows = this.line.take(room);
    const claims = await this.endpoint.claim(rows).catch((error: unknown) => {
      for (const row of rows) this.line.putBack(row);
      throw error;
    });
    const missed = rows.filter((row) => !claims.some((claim) => claim.row === row));
    for (const row of missed) this.line.finish(row, false);
    if (missed.length > 0) this.queue.fill();
    return claims;
  }

  private async giveBack(claims: RowClaim[]): Promise<void> {
    try {
      await this.endpoint.giveBack(claims);
    } finally {
      for (const { row } of claims) this.line.putBack(row);
    }
  }

  private async send(claim: RowClaim, stop: AbortSignal): Promise<Answer> {
    const observe = this.parts.metrics.callDuration.startTimer({ rule: this.rule.name });
    const answer = await this.endpoint.send(claim, stop);
    observe({ answer: answer.ok ? 'ok' : 'failed' });
    this.line.finish(claim.row, answer.ok);
    return answer;
  }

  private async watch(rule: CallRule, signal: AbortSignal): Promise<void> {
    const { engine, problems } = this.parts;
    const startMs = performance.now();
    const ids = await listCalls(engine.db, rule, this.watchedUpTo, WATCHED_PER_PASS);
    this.watchedUpTo = ids[WATCHED_PER_PASS - 1];
    const [bad] = (await settleCalls(engine, rule, ids)).unreadable;
    if (!bad) return;
    problems.note(
      `done of ${rule.name}`,
      `it cannot judge the row ${JSON.stringify(bad.item)}: ${bad.reason}`,
    );
    await rest((performance.now() - startMs) * REST_FACTOR, signal);
  }
}
