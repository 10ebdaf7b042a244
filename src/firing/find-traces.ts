import type { Database } from '../database/database';
import { isCallRule, type Rule } from '../database/rule/rule';
import type { TraceContext } from '../observe/trace-context';

/** By id, the trace of each row's latest firing, or of the call whose outcome is not recorded yet. */
export function findTraces(
  db: Database,
  rule: Rule,
  ids: string[],
): Promise<Map<string, TraceContext | null>> {
  const query = {
    where: { rule: rule.name, rowId: { in: ids } },
    select: { rowId: true, traceContext: true },
  };
  return db.transaction(async ({ models }) => {
    // The calls first: a record is deleted by the commit that writes its history.
    const calls = isCallRule(rule) ? await models.call.findMany(query) : [];
    const firings = await models.history.findMany({ ...query, orderBy: { id: 'asc' } });
    return new Map(
      [...firings, ...calls].map(({ rowId, traceContext }) => [
        rule.id.normalize(rowId) ?? rowId,
        traceContext,
      ]),
    );
  });
}
