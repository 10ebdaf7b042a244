import type { Sql } from '../../database/database';
import type { Rule } from '../../database/rule/rule';
import type { OpenedCall } from '../../database/store';
import type { RowTraces } from '../../firing/row-traces';
import { rowAttributes, startSpan } from '../../observe/spans';
import { storeTraces } from './call-records';

/**
 * Gives each call that has no trace yet a span, and stores it with the call's record. Every attempt and the firing
 * become its children, on whichever replica they happen.
 */
export async function traceCalls(
  tx: Sql,
  rule: Rule,
  traces: RowTraces | undefined,
  calls: OpenedCall[],
): Promise<void> {
  const begun = calls.filter(({ trace }) => trace === null);
  for (const call of begun) {
    const attributes = rowAttributes(rule.name, [call.id]);
    const { span, trace } = startSpan(`claim ${rule.name}`, traces?.of(rule, call.id), { attributes });
    span.end();
    call.trace = trace ?? null;
  }
  await storeTraces(
    tx,
    rule,
    begun.filter(({ trace }) => trace !== null),
  );
}
