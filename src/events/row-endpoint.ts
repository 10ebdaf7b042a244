import { BACK_OFF_MS } from '../config/tuning';
import { classify, describeError } from '../database/errors';
import type { RequestedRow, RowClaim } from '../database/store';
import type { Engine } from '../firing/engine';
import { setAside } from '../firing/set-aside';
import type { Source } from '../database/rule/source';
import type { Rule } from '../database/rule/rule';
import { waitAfter, type Answer } from './http-client';
import type { Requests } from './request-queue';

/** What `confirm` and `call` each do with a rule's due rows. */
export interface RowEndpoint<C extends RowClaim = RowClaim> extends Pick<
  Requests<C>,
  'concurrency' | 'giveBack' | 'send' | 'record'
> {
  claim(rows: RequestedRow[]): Promise<C[]>;
}

export interface RowFailure {
  row: RequestedRow;
  reason: string;
  waitMs?: number;
}

/** A row whose request did not get it any further, with the wait before its next. */
export function unanswered({ row, attempts }: RowClaim, answer: Answer, reason: string): RowFailure {
  const [firstMs, longestMs] = BACK_OFF_MS.unconfirmed;
  const backOffMs = Math.max(Math.min(firstMs * 2 ** attempts, longestMs), answer.busyMs ?? 0);
  return { row, reason, waitMs: waitAfter(answer, backOffMs) };
}

export async function setAsideRows(
  engine: Engine,
  rule: Rule,
  state: 'failed' | 'unconfirmed',
  failures: RowFailure[],
): Promise<void> {
  for (const [source, some] of bySource(failures, ({ row }) => row.source)) {
    const reasons = new Map(some.map(({ row, reason }) => [row.id, reason]));
    const waitsMs = Object.fromEntries(some.map(({ row, waitMs }) => [row.id, waitMs]));
    await setAside(engine, rule, { state, reasons, source, waitsMs });
  }
}

export function bySource<Item>(items: Item[], sourceOf: (item: Item) => Source): Map<Source, Item[]> {
  const sources = new Set(items.map(sourceOf));
  return new Map([...sources].map((source) => [source, items.filter((item) => sourceOf(item) === source)]));
}

export interface Sifted<Item, Result> {
  results: Result[];
  bad: { item: Item; reason: string }[];
}

/** Where the rule's SQL raises on some of the items, halves them until it has the results of all the others. */
export async function apartFromBad<Item, Result>(
  items: Item[],
  work: (items: Item[]) => Promise<Result[]>,
): Promise<Sifted<Item, Result>> {
  try {
    return { results: items.length > 0 ? await work(items) : [], bad: [] };
  } catch (error) {
    if (classify(error) !== 'row') throw error;
    if (items.length === 1)
      return { results: [], bad: items.map((item) => ({ item, reason: describeError(error) })) };
    const half = Math.ceil(items.length / 2);
    const [first, second] = [
      await apartFromBad(items.slice(0, half), work),
      await apartFromBad(items.slice(half), work),
    ];
    return { results: [...first.results, ...second.results], bad: [...first.bad, ...second.bad] };
  }
}

/** Claims what it can, and sets aside the rows on which the rule's SQL raises. */
export async function claimGoodRows<C>(
  engine: Engine,
  rule: Rule,
  rows: RequestedRow[],
  claim: (rows: RequestedRow[]) => Promise<C[]>,
): Promise<C[]> {
  const { results, bad } = await apartFromBad(rows, claim);
  await setAsideRows(
    engine,
    rule,
    'failed',
    bad.map(({ item, reason }) => ({ row: item, reason })),
  );
  return results;
}
