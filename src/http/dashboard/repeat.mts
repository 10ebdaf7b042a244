export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/**
 * Runs the work again and again while the tab is visible, one run at a time, so that an old answer cannot replace a
 * newer one. Returns the function that aborts the run under way and starts the next at once.
 */
export function repeat(work: (signal: AbortSignal) => Promise<void>, everyMs: number): () => void {
  let run = new AbortController();
  async function loop(): Promise<never> {
    for (;;) {
      const { signal } = (run = new AbortController());
      const aborted = new Promise((resolve) => signal.addEventListener('abort', resolve));
      const interval = sleep(everyMs);
      if (!document.hidden) await work(signal).catch(reportError);
      await Promise.race([aborted, interval]);
    }
  }
  void loop();
  const again = (): void => run.abort();
  document.addEventListener('visibilitychange', again);
  return again;
}
