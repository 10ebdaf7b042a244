import type { Contender } from '../contenders/contender';
import type { Figures, Results } from '../report/results';
import type { Servers } from '../stage/servers';

export const FULL_SIZES = {
  burst: 50_000,
  oldOrders: 2_000_000,
  busyPerSecond: 1000,
  busyWindowMs: 6000,
  quietWindowMs: 25_000,
  /** In each round. */
  scheduled: 5000,
  schedulingMs: 1000,
  /** Over HTTP, while the broker is down. */
  placedInOutage: 2000,
  fewWaiting: 10_000,
  manyWaiting: 1_000_000,
  contentionMs: 3000,
  badRows: 20_000,
  idleMs: 20_000,
  /** Orders for each call that may run at once. */
  callRounds: 50,
};

export type Sizes = typeof FULL_SIZES;

/** Enough to run every line of the benchmark, and too little to measure anything. */
export const TINY_SIZES: Sizes = {
  burst: 200,
  oldOrders: 2000,
  busyPerSecond: 100,
  busyWindowMs: 500,
  quietWindowMs: 1000,
  scheduled: 200,
  schedulingMs: 100,
  placedInOutage: 20,
  fewWaiting: 10,
  manyWaiting: 1000,
  contentionMs: 500,
  badRows: 100,
  idleMs: 3000,
  callRounds: 5,
};

/** What a workload runs with. */
export interface Bench {
  workload: string;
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
export async function interleave({ workload, runs, results }: Bench, entries: Entry[]): Promise<void> {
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

/** The job queue that closed the burst fastest, or all of them where the burst has not been run. */
export function fastestPeer(bench: Bench): Contender[] {
  const peers = ofKind(bench, 'peer');
  const fastest = bench.results.best('burst', 'perSecond', peers, Math.max);
  return peers.filter(({ name }) => name === (fastest ?? name));
}
