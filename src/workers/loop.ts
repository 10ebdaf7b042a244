import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeError } from '../database/errors';
import type { Problems } from '../observe/problems';

const RETRY_MS = 500;
const LONGEST_RETRY_MS = 2000;
/** Nudges come with every commit. Passes start at least this far apart, so that their work gathers. */
const NUDGE_MS = 50;

/** Resolves to `true` where there is more to do at once, or to the time after which there will be. */
export type Pass = (signal: AbortSignal) => Promise<boolean | number>;

/** Ends early, and does not reject, at the signal. */
export async function rest(delayMs: number, signal: AbortSignal): Promise<void> {
  if (delayMs > 0)
    await sleep(Math.min(Math.ceil(delayMs), 2 ** 31 - 1), undefined, { signal }).catch(() => undefined);
}

/** Runs a pass again and again. A failure is reported under the loop's name, and retried soon. */
export class Loop {
  private readonly abort = new AbortController();
  private readonly finished: Promise<void>;
  private nudged = new AbortController();

  constructor(
    private readonly name: string,
    private readonly intervalMs: number,
    private readonly problems: Problems,
    pass: Pass,
  ) {
    setMaxListeners(0, this.abort.signal);
    this.finished = Promise.resolve().then(() => this.run(pass));
  }

  /** Brings the next pass forward. */
  nudge(): void {
    if (!this.nudged.signal.aborted) this.nudged.abort();
  }

  /** Waits for the pass under way. */
  async stop(): Promise<void> {
    this.abort.abort();
    this.nudge();
    await this.finished;
  }

  private async run(pass: Pass): Promise<void> {
    const { signal } = this.abort;
    let failures = 0;
    while (!signal.aborted) {
      this.nudged = new AbortController();
      const startMs = performance.now();
      try {
        const more = await pass(signal);
        failures = 0;
        this.problems.report(this.name, undefined);
        if (more === true) continue;
        await rest(Math.min(more === false ? Infinity : more, this.intervalMs), this.nudged.signal);
        await rest(startMs + NUDGE_MS - performance.now(), signal);
      } catch (error) {
        this.problems.report(this.name, describeError(error));
        // Nudges must not turn a failing pass into a busy loop.
        await rest(Math.min(RETRY_MS * ++failures, LONGEST_RETRY_MS), signal);
      }
    }
  }
}
