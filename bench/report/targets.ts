import { CONTENDERS } from '../contenders';
import { limit } from '../contenders/limit';
import { orderTimeout, orderTimeoutInBulk } from '../contenders/order-timeout';
import { polling } from '../contenders/polling';
import { CALL_CONCURRENCIES, callLabel } from '../workloads/call';
import { BAD_ROWS, BUYERS_DESCENDING, BUYERS_OF_ALL, STUCK_STOCK } from '../workloads/contention';
import { BROKER_DOWN, TENFOLD_LOAD, USUAL_LOAD } from '../workloads/memory';
import { STALL_MS } from '../workloads/stalls';
import { table } from './markdown';
import type { Results } from './results';

const [EACH, BULK] = [orderTimeout.name, orderTimeoutInBulk.name];
const PEERS = CONTENDERS.filter(({ kind }) => kind === 'peer');
const MEMORY_MB = 250;

type Target = [what: string, measured: number, bound: '≥' | '≤', target: number];

/** The figures of one workload. Each is NaN where a sample is missing. */
function reader(results: Results, workload: string) {
  const median = (figure: string, label = EACH) => results.median(workload, label, figure);
  return {
    median,
    ratio: (figure: string, other: string, label = EACH) => median(figure, label) / median(figure, other),
    worst: (figure: string, label = EACH) =>
      results.values(workload, label, figure).toSorted((a, b) => b - a)[0] ?? NaN,
    bestPeer: (figure: string, pick: typeof Math.max) =>
      results.best(workload, figure, PEERS, pick) ?? 'a job queue',
  };
}

const TARGETS: Record<string, (read: ReturnType<typeof reader>) => Target[]> = {
  burst({ median, ratio, worst, bestPeer }) {
    const peer = bestPeer('perSecond', Math.max);
    return [
      [`Burst, a message each: speed ÷ the fastest job queue's (${peer})`, ratio('perSecond', peer), '≥', 2],
      ['Burst, a message each: speed ÷ hand-written SQL', ratio('perSecond', limit.name), '≥', 0.8],
      ['Burst, `scheduleMany`: speed ÷ hand-written SQL', ratio('perSecond', limit.name, BULK), '≥', 0.9],
      [
        'Burst, `scheduleMany`: broker empty, ms after the last commit',
        median('brokerEmptyAfterMs', BULK),
        '≤',
        1000,
      ],
      [
        'Burst: memory in the worst run, MB',
        Math.max(worst('memoryMb'), worst('memoryMb', BULK)),
        '≤',
        MEMORY_MB,
      ],
    ];
  },
  events({ median }) {
    const lag = (label: string) => median('lastEventMs', label) / median('elapsedMs', label);
    return [
      ['Events, a message each: time to the last event ÷ to the last commit', lag(EACH), '≤', 2],
      ['Events, `scheduleMany`: time to the last event ÷ to the last commit', lag(BULK), '≤', 2],
    ];
  },
  scheduling({ ratio, bestPeer }) {
    const [peer, bulkPeer] = [bestPeer('perSecond', Math.max), bestPeer('bulkPerSecond', Math.max)];
    return [
      [
        `Scheduling in bulk: speed ÷ the fastest job queue's (${bulkPeer})`,
        ratio('bulkPerSecond', bulkPeer, BULK),
        '≥',
        1,
      ],
      [
        `Scheduling one by one: speed ÷ the fastest job queue's (${peer})`,
        ratio('perSecond', peer, BULK),
        '≥',
        1,
      ],
    ];
  },
  busy: (read) => lateness('Busy', read),
  quiet: (read) => lateness('Quiet', read),
  checkouts({ ratio, worst, bestPeer }) {
    const peer = bestPeer('elapsedMs', Math.min);
    return [
      [`Checkouts: p99 wait ÷ that under the fastest job queue (${peer})`, ratio('p99Ms', peer), '≤', 0.5],
      [
        `Checkouts: unexplained stalls over ${STALL_MS} ms in the worst run`,
        worst('stallsUnexplained'),
        '≤',
        0,
      ],
    ];
  },
  memory: ({ median, ratio }) => [
    ['Memory with the broker down, MB', median('memoryMb', BROKER_DOWN), '≤', MEMORY_MB],
    ['Memory at ten times the burst, MB', median('memoryMb', TENFOLD_LOAD), '≤', MEMORY_MB],
    ['Memory at ten times the burst ÷ at the burst', ratio('memoryMb', USUAL_LOAD, TENFOLD_LOAD), '≤', 1.2],
  ],
  contention: ({ median, worst }) => [
    ...[BUYERS_DESCENDING, BUYERS_OF_ALL].flatMap((label): Target[] => [
      [`When ${label}: their rate, %`, median('buyersPercent', label), '≥', 85],
      [`When ${label}: deadlocks in the worst run`, worst('deadlocks', label), '≤', 0],
    ]),
    [`When ${STUCK_STOCK}: the slowest checkout of another, ms`, worst('worstWaitMs', STUCK_STOCK), '≤', 300],
    [`When ${BAD_ROWS}: the latest close of a healthy one, ms`, worst('latestMs', BAD_ROWS), '≤', 10_000],
  ],
  call: ({ median }) =>
    CALL_CONCURRENCIES.map(callLabel).map((label) => [
      `Calls: speed ÷ what ${label} allows`,
      median('perSecond', label) / median('allowedPerSecond', label),
      '≥',
      0.9,
    ]),
  mysql: ({ ratio, worst }) => [
    ['MySQL, a message each: speed ÷ hand-written SQL', ratio('perSecond', limit.name), '≥', 0.7],
    ['MySQL, `scheduleMany`: speed ÷ hand-written SQL', ratio('perSecond', limit.name, BULK), '≥', 0.7],
    [
      'MySQL: memory in the worst run, MB',
      Math.max(worst('memoryMb'), worst('memoryMb', BULK)),
      '≤',
      MEMORY_MB,
    ],
  ],
  waiting: ({ median, ratio }) => [
    ['Many waiting: memory, MB', median('memoryMb', 'many'), '≤', MEMORY_MB],
    ['Many waiting: memory ÷ that with few', ratio('memoryMb', 'few', 'many'), '≤', 1.2],
    ['Many waiting: p99 lateness ÷ that with few', ratio('p99Ms', 'few', 'many'), '≤', 1.5],
  ],
};

function lateness(shop: string, { ratio, worst, bestPeer }: ReturnType<typeof reader>): Target[] {
  const peer = bestPeer('p99Ms', Math.min);
  return [
    [`${shop} shop: p99 lateness ÷ the best job queue's (${peer})`, ratio('p99Ms', peer), '≤', 1],
    [`${shop} shop: orders closed early in the worst run`, worst('early'), '≤', 0],
  ];
}

/** The targets of the workloads that were run. Each ratio is one of two medians of one workload. */
export function targetsTable(results: Results): string {
  const rows = Object.entries(TARGETS)
    .filter(([workload]) => results.of(workload).length > 0)
    .flatMap(([workload, targets]) => targets(reader(results, workload)))
    .map(([what, measured, bound, target]) => {
      if (Number.isNaN(measured)) return [what, '', `${bound} ${target}`, 'not measured'];
      const met = bound === '≥' ? measured >= target : measured <= target;
      return [what, threeDigits(measured), `${bound} ${target}`, met ? 'met' : '**missed**'];
    });
  return table(['order-timeout', 'Measured', 'Target', ''], rows);
}

/** Where the poller wins, and where it does not. */
export function pollingTable(results: Results): string {
  const comparisons = [
    ['Burst, a message each: time to the last commit', 'burst', 'elapsedMs', EACH],
    ['Burst, `scheduleMany`: time to the last commit', 'burst', 'elapsedMs', BULK],
    ['Busy shop: p99 lateness', 'busy', 'p99Ms', EACH],
    ['Quiet shop: p99 lateness', 'quiet', 'p99Ms', EACH],
  ] as const;
  const rows = comparisons.flatMap(([what, workload, figure, label]) => {
    const ratio = reader(results, workload).ratio(figure, polling.name, label);
    return Number.isNaN(ratio)
      ? []
      : [[what, threeDigits(ratio), ratio < 1 ? 'order-timeout' : '**polling**']];
  });
  return table(['', 'order-timeout ÷ polling every 100 ms', 'Ahead'], rows);
}

function threeDigits(value: number): string {
  return String(Number(value.toPrecision(3)));
}
