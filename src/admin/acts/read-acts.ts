import type { Database } from '../../database/database';
import type { ActEntry } from '../reports/story-schema';
import type { Act } from './act';

/** The latest acts, newest first: those on rows with these spellings of an id, or else all. */
export async function readActs(db: Database, limit: number, rowIds?: string[]): Promise<ActEntry[]> {
  const where = { rowId: rowIds && { in: rowIds } };
  const acts = await db.transaction(({ models }) =>
    models.act.findMany({ where, orderBy: { id: 'desc' }, take: limit }),
  );
  return acts.map(({ actedAt, kind, rule, rowId, reason, via, detail }) => ({
    kind: kind as Act['kind'],
    rule,
    id: rowId,
    via: via as Act['via'],
    at: actedAt.toISOString(),
    reason,
    until: (JSON.parse(detail ?? '{}') as { until?: string }).until ?? null,
  }));
}
