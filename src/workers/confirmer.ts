import { setMaxListeners } from 'node:events';
import { describeError } from '../database/errors';
import type { Problems } from '../observe/problems';
import { confirmRow } from '../events/confirm-row';
import type { Engine } from '../firing/engine';
import { fire } from '../firing/fire';
import type { Rule } from '../rules/rule';
import type { Source } from '../firing/source';

const CONCURRENCY = 16;
/** A row that finds the line full comes back with its wake-up, or with the sweep. */
const MAX_IN_LINE = 10_000;

interface Line {
  waiting: Map<string, Source>;
  asking: Map<string, Promise<void>>;
}

/** Asks `confirm` endpoints in the background, each rule in a line of its own, and fires the rows they allow. */
export class Confirmer {
  private readonly lines = new Map<Rule, Line>();
  private readonly abort = new AbortController();

  constructor(
    private readonly engine: Engine,
    private readonly problems: Problems,
  ) {
    setMaxListeners(0, this.abort.signal);
  }

  request(rule: Rule, ids: string[], source: Source): void {
    const line: Line = this.lines.get(rule) ?? { waiting: new Map(), asking: new Map() };
    this.lines.set(rule, line);
    for (const id of ids) {
      const known = line.waiting.has(id) || line.asking.has(id);
      if (!known && line.waiting.size < MAX_IN_LINE) line.waiting.set(id, source);
    }
    this.advance(rule, line);
  }

  async stop(): Promise<void> {
    this.abort.abort();
    await Promise.all([...this.lines.values()].flatMap((line) => [...line.asking.values()]));
  }

  private advance(rule: Rule, line: Line): void {
    for (const [id, source] of line.waiting) {
      if (line.asking.size >= CONCURRENCY || this.abort.signal.aborted) return;
      line.waiting.delete(id);
      const asked = this.ask(rule, id, source).then((reachable) => {
        line.asking.delete(id);
        if (!reachable) line.waiting.clear();
        this.advance(rule, line);
      });
      line.asking.set(id, asked);
    }
  }

  /** Resolves to whether Postgres could be used. */
  private async ask(rule: Rule, id: string, source: Source): Promise<boolean> {
    const endpoint = rule.definition.confirm;
    const part = `confirm ${rule.name}`;
    try {
      if (endpoint && (await confirmRow(this.engine, { rule, endpoint, id }, this.abort.signal))) {
        await fire(this.engine, rule, { ids: [id], wait: true }, source);
      }
      this.problems.report(part, undefined);
      return true;
    } catch (error) {
      this.problems.note(part, describeError(error));
      return false;
    }
  }
}
