import type { Database } from '../../database/database';
import type { Rule } from '../../database/rule/rule';
import { discardParked, replayParked, type Selection } from '../repair/clear-parked';
import { retryUnrouted, retryWebhooks, type EventSelection } from '../repair/retry-events';
import { endBackOff, type RowSelection } from '../repair/retry-rows';
import type { NewAct, Origin } from './act';
import { isRepeat, recordAct } from './record-act';

/** The repairs, each kept as an act. Each resolves to how many rows, events or messages it affected. */
export function repairs(db: Database, origin: Origin) {
  /** Doing a repair twice is harmless, so its act is stored afterwards, and only if it changed something. */
  async function recorded(work: (acts: NewAct[]) => Promise<number>): Promise<number> {
    if (await isRepeat(db, origin)) return 0;
    const acts: NewAct[] = [];
    const count = await work(acts);
    await db.transaction(async (tx) => {
      for (const [index, act] of acts.entries())
        if (!(await recordAct(tx, act, index === 0 ? origin : { ...origin, idempotency: undefined }))) return;
    });
    return count;
  }

  const single = (kind: NewAct['kind'], work: () => Promise<number>): Promise<number> =>
    recorded(async (acts) => {
      const count = await work();
      if (count > 0) acts.push({ kind, detail: { count } });
      return count;
    });

  return {
    retryRows: (rules: readonly Rule[], { ids, skipped }: RowSelection) =>
      recorded(async (acts) => {
        let total = 0;
        for (const rule of rules) {
          // One by one, so that each row's timeline has its act.
          for (const id of ids.length > 0 ? ids : [undefined]) {
            const count = await endBackOff(db, rule, { ids: id === undefined ? [] : [id], skipped });
            if (count > 0)
              acts.push({
                kind: 'retry_row',
                rule: rule.name,
                rowId: id && rule.id.normalize(id),
                detail: { count },
              });
            total += count;
          }
        }
        return total;
      }),
    retryWebhooks: (names: string[]) => single('retry_webhook', () => retryWebhooks(db, names)),
    retryEvents: (selection: EventSelection) => single('retry_events', () => retryUnrouted(db, selection)),
    replayParked: (selection: Omit<Selection, 'db'>) =>
      single('replay_parked', () => replayParked({ db, ...selection })),
    discardParked: (selection: Omit<Selection, 'db'>) =>
      single('discard_parked', () => discardParked({ db, ...selection })),
  };
}
