const QUIET_MS = 10_000;

/** Reports the first of something at once, and then at most every ten seconds: the first since, with the count of all. */
export class Summary {
  private readonly quiet = new Map<string, { count: number; report?: (count: number) => void }>();

  add(key: string, count: number, report: (count: number) => void): void {
    const gathered = this.quiet.get(key);
    if (gathered) {
      gathered.count += count;
      gathered.report ??= report;
      return;
    }
    report(count);
    this.quiet.set(key, { count: 0 });
    setTimeout(() => {
      const since = this.quiet.get(key);
      this.quiet.delete(key);
      if (since?.report) this.add(key, since.count, since.report);
    }, QUIET_MS).unref();
  }

  /** Drops what has gathered, so that nothing is reported after a stop. */
  clear(): void {
    this.quiet.clear();
  }
}
