import { setTimeout as sleep } from 'node:timers/promises';
import type { Database } from '../../stage/database';
import type { Period } from '../shop';
import type { Traffic } from '../traffic';
import { CLOSED, RULE } from './tables';

const WATCH_MS = 300;

/** Support and on-call, who act through the replicas' HTTP routes. It keeps what they were told. */
export class Operator {
  readonly postponedUntilMs = new Map<number, number>();
  /** Orders that it asked to have closed before their deadline. */
  readonly firedEarly = new Set<number>();
  /** From the answer to each pause until the request to resume. */
  readonly pauses: Period[] = [];
  /** How many orders had been closed each time that the brake had stopped the rule. */
  readonly closedAtBrake: number[] = [];

  constructor(
    private readonly database: Database,
    private readonly traffic: Traffic,
  ) {}

  async postpone(id: number, untilMs: number): Promise<void> {
    const { status } = await this.post(
      `rules/${RULE}/${id}/postpone`,
      { until: new Date(untilMs) },
      [200, 409],
    );
    if (status === 200) this.postponedUntilMs.set(id, untilMs);
  }

  async fire(id: number): Promise<void> {
    this.firedEarly.add(id);
    await this.post(`rules/${RULE}/${id}/fire`, {}, [200, 202, 409]);
  }

  async retryRows(): Promise<void> {
    await this.post('retry/rows', { rule: RULE });
  }

  async pauseFor(durationMs: number): Promise<void> {
    await this.post('pause', {});
    const fromMs = Date.now();
    await sleep(durationMs);
    this.pauses.push({ fromMs, toMs: Date.now() });
    await this.post('resume', {});
  }

  /** Resumes the rule each time that its brake has stopped it, until the run ends. */
  async watchBrake(): Promise<never> {
    const { sql, own } = this.database;
    const braked = `SELECT (SELECT count(*) FROM orders WHERE status = ${CLOSED}) AS closed FROM ${own}rule_pauses`;
    for (;;) {
      await sleep(WATCH_MS);
      const [row] = await this.traffic.insist(() => sql<{ closed: unknown }>(braked));
      if (!row) continue;
      this.closedAtBrake.push(Number(row.closed));
      await this.post('resume', { rule: RULE });
    }
  }

  private post(path: string, body: object, expected = [200]) {
    return this.traffic.client.call('POST', `/v1/${path}`, body, expected);
  }
}
