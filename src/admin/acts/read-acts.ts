import type { Database } from '../../database/database';
import type { Act } from './act';

export interface ActSelection {
  /** As our own tables spell them: see `normalize` of a rule's id. */
  rowIds?: string[];
  rule?: string;
  kinds?: Act['kind'][];
  limit?: number;
}

/** The latest acts, newest first. */
export async function readActs(
  db: Database,
  { rowIds, rule, kinds, limit = 100 }: ActSelection = {},
): Promise<Act[]> {
  const where = { rowId: rowIds && { in: rowIds }, rule, kind: kinds && { in: kinds } };
  const acts = await db.transaction(({ models }) =>
    models.act.findMany({ where, orderBy: { id: 'desc' }, take: limit }),
  );
  return acts.map(({ actedAt, kind, rule, rowId, reason, via, detail }) => ({
    atMs: actedAt.getTime(),
    kind: kind as Act['kind'],
    rule,
    rowId,
    reason,
    via: via as Act['via'],
    detail: JSON.parse(detail ?? '{}') as Act['detail'],
  }));
}
