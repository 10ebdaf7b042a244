import { once } from 'node:events';

/** Starts up, calls `onStarted`, and resolves once it has closed everything after the signal. */
export type Run = (signal: AbortSignal, onStarted: () => void) => Promise<void>;

/** Gives a run a `start` and a `stop` that may be called in any order, and any number of times. */
export class Lifecycle {
  private current: { abort: AbortController; started: Promise<void> } | undefined;
  private ended: Promise<void> = Promise.resolve();

  constructor(private readonly run: Run) {}

  /** It also resolves where `stop` comes first. */
  start(): Promise<void> {
    if (this.current) return this.current.started;
    const abort = new AbortController();
    let hasStarted = false;
    const started = new Promise<void>((resolve, reject) => {
      const onStarted = (): void => {
        hasStarted = true;
        resolve();
      };
      // After the run before it, which may still hold the port.
      const run = () => (abort.signal.aborted ? undefined : this.run(abort.signal, onStarted));
      this.ended = this.ended.then(run, run).then(resolve, (error: unknown) => {
        if (hasStarted) throw error;
        if (this.current?.abort === abort) this.current = undefined;
        const failure = error as Error;
        reject(failure);
      });
    });
    this.current = { abort, started };
    return started;
  }

  stop(): Promise<void> {
    this.current?.abort.abort();
    this.current = undefined;
    return this.ended;
  }

  async runUntil(signal: AbortSignal): Promise<void> {
    const stopped = once(signal, 'abort').then(() => this.stop());
    await Promise.all([this.start(), stopped]);
  }
}
