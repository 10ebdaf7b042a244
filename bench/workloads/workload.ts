import type { Contender } from '../contenders/contender';
import type { Figures, Results } from '../report/results';
import type { Servers } from '../stage/servers';

export const FULL_SIZES = {
  burst: 50_000,
  /** For the recipes that take a transaction for each order. */
  unbatchedBurst: 1000,
  largeBurst: 500_000,
  ordersPerSecond: 1000,
  steadyWindowMs: 15_000,
  steadyTimeoutsMs: [1000, 2000, 5000],
  /** In each round. */
  scheduled: 5000,
  schedulingMs: 2000,
  fewWaiting: 10_000,
  manyWaiting: 1_000_000,
  contentionMs: 4000,
  badRows: 20_000,
  idleMs: 20_000,
  crashOrders: 3000,
  crashPatienceMs: 6000,
  /** Orders for each call that may run at once. */
  callRounds: 75,
};

export type Sizes = typeof FULL_SIZES;

/** Enough to run every line of the benchmark, and too little to measure anything. */
export const TINY_SIZES: Sizes = {
  burst: 500,
  unbatchedBurst: 50,
  largeBurst: 1000,
  ordersPerSecond: 100,
  steadyWindowMs: 1000,
  steadyTimeoutsMs: [1000],
  scheduled: 200,
  schedulingMs: 100,
  fewWaiting: 10,
  manyWaiting: 1000,
  contentionMs: 500,
  badRows: 100,
  idleMs: 6000,
  crashOrders: 100,
  crashPatienceMs: 2000,
  callRounds: 10,
};

export interface Bench {
  servers: Servers;
  sizes: Sizes;
  runs: number;
  contenders: Contender[];
  results: Results;
}

/** One line of a workload's table. */
export interface Entry {
  label: string;
  measure(): Promise<Figures>;
}

/** Measures each entry once in each run. Their order rotates, so that none always follows the same one. */
export async function interleave(
  { runs, results }: Bench,
  workload: string,
  entries: Entry[],
): Promise<void> {
  for (let run = 1; run <= runs; run++) {
    const first = (run - 1) % entries.length;
    for (const entry of [...entries.slice(first), ...entries.slice(0, first)]) {
      await results.record({ workload, label: entry.label, run }, () => entry.measure());
    }
  }
}

export function ofKind({ contenders }: Bench, ...kinds: Contender['kind'][]): Contender[] {
  return contenders.filter(({ kind }) => kinds.includes(kind));
}
