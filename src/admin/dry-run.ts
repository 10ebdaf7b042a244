import type { Database } from '../database/database';
import type { Lines } from '../database/firing-values';
import { awaitingFiring, overdue, withinLookBack } from '../database/rule/conditions';
import type { Rule } from '../database/rule/rule';
import { inRuleTransaction } from '../database/rule/rule-transaction';
import { countRows, findOverdue, type OverdueRow } from '../firing/find-overdue';
import type { Log } from '../observe/log';
import { despiteRaisingRows } from './doctor/raising-rows';
import { tryRule, type Trial } from './effects/try-rule';

/** Of each rule, the most recent ones. The count covers them all. */
const LISTED_ROWS = 1000;

export interface RuleEffects {
  rule: Rule;
  /** Of all the rows that would fire now. */
  count: number;
  trials: Trial[];
}

/** Logs what each rule would fire, each row once. */
export class DryRun {
  private readonly reported = new Map<Rule, { count: number; rows: Set<string> }>();

  constructor(
    private readonly db: Database,
    private readonly rules: Rule[],
    /** Without our own tables there are no markers or holds to take into account. */
    private readonly migrated: boolean,
    private readonly log: Log,
  ) {}

  async report(): Promise<void> {
    for (const rule of this.rules) {
      const { count, rows } = await this.findDue(rule, LISTED_ROWS);
      const before = this.reported.get(rule);
      await this.list(rule, rows.filter(({ id }) => !before?.rows.has(id)).reverse());
      if (count !== before?.count)
        this.log.info({ rule: rule.name, count }, 'dry run: rows that would fire now');
      this.reported.set(rule, { count, rows: new Set(rows.map(({ id }) => id)) });
    }
  }

  /** Fires each rule on its most recent due rows, and rolls that back. */
  async *effects(limit: number): AsyncGenerator<RuleEffects> {
    const { db, migrated } = this;
    for (const rule of this.rules) {
      const { count, rows } = await this.findDue(rule, limit);
      if (count === 0 && rule.definition.preset) continue;
      const ids = rows.map(({ id }) => id).reverse();
      const inSql = ['set', 'notify'].includes(rule.action.type);
      yield {
        rule,
        count,
        trials: inSql && ids.length > 0 ? await tryRule({ db, rule, migrated }, ids) : [],
      };
    }
  }

  private findDue(rule: Rule, limit: number): Promise<{ count: number; rows: OverdueRow[] }> {
    return despiteRaisingRows(this.db, rule, async (asked) => {
      const condition = this.migrated
        ? awaitingFiring(asked, 0, true)
        : `${overdue(asked)} AND ${withinLookBack(asked, true)}`;
      const count = await countRows(this.db, asked, condition);
      return { count, rows: await findOverdue(this.db, asked, condition, limit, 'DESC') };
    });
  }

  private async list(rule: Rule, rows: OverdueRow[]): Promise<void> {
    if (rows.length === 0) return;
    const ids = rows.map(({ id }) => id);
    const released = await inRuleTransaction(
      this.db,
      rule,
      async (tx) => {
        const batches: Lines[] = [];
        for (const release of rule.releases)
          batches.push(await tx.backend.firing.readTotals(tx, release, ids));
        return tx.backend.firing.readLines(tx, batches, ids);
      },
      { readOnly: true },
    );
    const { event, confirm } = rule.definition;
    for (const { id, dueAtMs } of rows) {
      const entry = { rule: rule.name, id, dueAt: new Date(dueAtMs), release: released.get(id), event };
      this.log.info(entry, confirm ? 'dry run: would fire, if confirmed' : 'dry run: would fire');
    }
  }
}
