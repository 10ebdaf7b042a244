import type { Database } from '../database/database';
import type { Log } from '../observe/log';
import { awaitingFiring, overdue, withinLookBack } from '../rules/conditions';
import { inRuleTransaction } from '../rules/rule-transaction';
import { countRows, findOverdue, type OverdueRow } from '../firing/find-overdue';
import { readLines, readTotals, type Lines } from '../firing/read-lines';
import type { Rule } from '../rules/rule';

/** Of each rule, the most recent ones. The count covers them all. */
const LISTED_ROWS = 1000;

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
      const condition = this.migrated
        ? awaitingFiring(rule, 0)
        : `${overdue(rule)} AND ${withinLookBack(rule)}`;
      const count = await countRows(this.db, rule, condition);
      const rows = await findOverdue(this.db, rule, condition, LISTED_ROWS, 'DESC');
      const before = this.reported.get(rule);
      await this.list(rule, rows.filter(({ id }) => !before?.rows.has(id)).reverse());
      if (count !== before?.count)
        this.log.info({ rule: rule.name, count }, 'dry run: rows that would fire now');
      this.reported.set(rule, { count, rows: new Set(rows.map(({ id }) => id)) });
    }
  }

  private async list(rule: Rule, rows: OverdueRow[]): Promise<void> {
    if (rows.length === 0) return;
    const ids = rows.map(({ id }) => id);
    const released = await inRuleTransaction(
      this.db,
      rule,
      async (tx) => {
        const batches: Lines[] = [];
        for (const release of rule.releases) batches.push(await readTotals(tx, release, ids));
        return readLines(tx, batches, ids);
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
