/** The least time from one batch to the next, which bounds the transactions that a stream of deadlines costs. */
const GAP_MS = 10;

export interface Item {
  id: string;
  /** By `performance.now()`. */
  atMs: number;
}

/** `more`: these are the last of a list that was cut short. It must not reject. */
export type Act = (ids: string[], more: boolean) => Promise<void>;

/** Hands over rows as their time comes, one batch after the other. */
export class Agenda {
  private items: Item[] = [];
  private cutShort = false;
  private timer: NodeJS.Timeout | undefined;
  private acting: Promise<void> | undefined;
  private notBeforeMs = 0;
  private stopped = false;

  constructor(private readonly act: Act) {}

  /** The items come earliest first. */
  replace(items: Item[], cutShort: boolean): void {
    this.items = items;
    this.cutShort = cutShort;
    this.advance();
  }

  async stop(): Promise<void> {
    this.stopped = true;
    clearTimeout(this.timer);
    await this.acting;
  }

  private advance(): void {
    clearTimeout(this.timer);
    const [next] = this.items;
    if (!next || this.acting || this.stopped) return;
    const nowMs = performance.now();
    const waitMs = Math.max(next.atMs, this.notBeforeMs) - nowMs;
    if (waitMs > 0) {
      this.timer = setTimeout(() => this.advance(), Math.ceil(waitMs));
      return;
    }
    const due = this.items.splice(0, this.items.findLastIndex(({ atMs }) => atMs <= nowMs) + 1);
    this.notBeforeMs = nowMs + GAP_MS;
    const ids = due.map(({ id }) => id);
    this.acting = this.act(ids, this.cutShort && this.items.length === 0).finally(() => {
      this.acting = undefined;
      this.advance();
    });
  }
}
