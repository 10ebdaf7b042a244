import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Stage } from '../stage/stage';

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 3000;

/** Calls the replicas in turn, as a load balancer would. Every call is safe to repeat. */
export class ShopClient {
  /** Answers that are neither expected nor a 503. */
  readonly surprises: string[] = [];
  private turn = 0;

  constructor(
    private readonly stage: Stage,
    private readonly abandoned: AbortSignal,
  ) {}

  /** Repeats the call until it is answered with one of the expected statuses. */
  async call<Body>(method: string, path: string, body: object | undefined, expected: number[]) {
    const headers = { 'idempotency-key': randomUUID() };
    for (let retryMs = FIRST_RETRY_MS; ; retryMs = Math.min(retryMs * 2, LONGEST_RETRY_MS)) {
      this.abandoned.throwIfAborted();
      const services = this.stage.replicas.flatMap(({ service }) => service ?? []);
      const answer = await services[this.turn++ % services.length]
        ?.request(method, path, body, headers)
        .catch(() => undefined);
      if (answer && expected.includes(answer.status))
        return { status: answer.status, body: answer.body as Body };
      if (answer && answer.status !== 503) {
        this.surprises.push(`${method} ${path}: ${answer.status} ${JSON.stringify(answer.body)}`);
      }
      await sleep(retryMs);
    }
  }
}
