import type { Rule } from '../database/rule/rule';
import type { TraceContext } from '../observe/trace-context';

/** A trace is kept for one to two generations. A wake-up whose row takes longer comes again, and brings it back. */
const GENERATION = { ms: 30_000, rows: 20_000 };

/** The traces of the wake-ups that reached this replica lately, so that whichever worker fires a row continues its trace. */
export class RowTraces {
  private current = new Map<string, TraceContext>();
  private previous = new Map<string, TraceContext>();
  private timer: NodeJS.Timeout | undefined;

  get isEmpty(): boolean {
    return this.current.size + this.previous.size === 0;
  }

  note(rule: Rule, id: string, trace: TraceContext): void {
    if (this.current.size >= GENERATION.rows) this.age();
    this.current.set(keyOf(rule, id), trace);
    this.timer ??= this.ageLater();
  }

  of(rule: Rule, id: string): TraceContext | undefined {
    if (this.isEmpty) return undefined;
    const key = keyOf(rule, id);
    return this.current.get(key) ?? this.previous.get(key);
  }

  forget(rule: Rule, id: string): void {
    const key = keyOf(rule, id);
    this.current.delete(key);
    this.previous.delete(key);
  }

  private age(): void {
    [this.previous, this.current] = [this.current, new Map<string, TraceContext>()];
    clearTimeout(this.timer);
    this.timer = this.isEmpty ? undefined : this.ageLater();
  }

  private ageLater(): NodeJS.Timeout {
    return setTimeout(() => this.age(), GENERATION.ms).unref();
  }
}

function keyOf(rule: Rule, id: string): string {
  return `${rule.name} ${rule.id.normalize(id) ?? id}`;
}
