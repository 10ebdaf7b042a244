import type { Sql, Transaction } from '../../database/database';
import type { Engine, Firing } from '../../firing/engine';
import type { Source } from '../../database/rule/source';
import { FiringSpans } from '../../firing/firing-spans';
import { writeHistory } from '../../firing/write-history';
import { isTooLarge } from '../../rules/row-data';
import type { CallRule } from '../../database/rule/rule';
import { inRuleTransaction } from '../../database/rule/rule-transaction';
import { idsOf } from '../../database/store-sql';
import { apartFromBad, bySource } from '../row-endpoint';
import { deleteCalls, deleteHolds, readCalls, readData, type CallState } from './call-records';

export interface Settled {
  /** As they were read. A row whose record another replica has settled is absent. */
  calls: CallState[];
  /** Rows on which `done` or `when` raises. */
  unreadable: { item: string; reason: string }[];
}

/**
 * Reads called rows again. One that is done gets its history and event; one that is neither done nor open is
 * forgotten. Any replica may do this at any time, because only the one that deletes a record writes its history.
 */
export async function settleCalls(engine: Engine, rule: CallRule, ids: string[]): Promise<Settled> {
  const { results: calls, bad: unreadable } = await apartFromBad(ids, (some) =>
    inRuleTransaction(engine.db, rule, (tx) => readCalls(tx, rule, rule.action.done, some), {
      readOnly: true,
    }),
  );
  const ended = calls.filter(({ row, isOver }) => row === 'done' || (row === 'neither' && isOver));
  if (ended.length === 0) return { calls, unreadable };

  const done = await withCurrentData(
    engine,
    rule,
    ended.filter(({ row }) => row === 'done'),
  );
  const spans = new FiringSpans(rule);
  const record = async (tx: Transaction) => {
    const ours = await deleteCalls(tx, rule, ended);
    await deleteHolds(
      tx,
      rule,
      ended.filter(({ id }) => ours.has(id)),
    );
    return writeFirings(
      tx,
      engine,
      rule,
      done.filter(({ id }) => ours.has(id)),
      spans,
    );
  };
  const firings = await spans.around(() => engine.db.transaction(record));
  for (const [source, some] of firings)
    engine.observer.fired(rule, source, { firings: some, followUps: [], warnings: [] });
  return { calls, unreadable };
}

/** The row is closed whatever its `data` now does, so the values of the last call stand in for any that cannot be had. */
async function withCurrentData({ db }: Engine, rule: CallRule, calls: CallState[]): Promise<CallState[]> {
  if (!rule.data) return calls;
  const { results } = await apartFromBad(idsOf(calls), (some) =>
    inRuleTransaction(db, rule, (tx) => readData(tx, rule, some), { readOnly: true }),
  );
  const current = new Map(results.map(({ id, data }) => [id, data]));
  return calls.map((call) => ({
    ...call,
    data: [current.get(call.id), call.data].find((data) => data && !isTooLarge(data)) ?? null,
  }));
}

async function writeFirings(tx: Sql, engine: Engine, rule: CallRule, calls: CallState[], spans: FiringSpans) {
  const firings = new Map<Source, Firing[]>();
  for (const [source, some] of bySource(calls, ({ source }) => source)) {
    const traces = spans.start(
      source,
      idsOf(some),
      some.map(({ trace }) => trace),
    );
    const heading = { rule: rule.name, source, event: rule.definition.event, traces };
    const { firedAtMs } = await writeHistory(tx, engine, heading, some);
    firings.set(
      source,
      some.map(({ id, dueAtMs }) => ({ id, latenessMs: firedAtMs - dueAtMs })),
    );
  }
  return firings;
}
