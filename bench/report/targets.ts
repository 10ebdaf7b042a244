import { CONTENDERS } from '../contenders';
import { BY_HAND } from '../contenders/mysql-by-hand';
import { orderTimeout } from '../contenders/order-timeout';
import { ttlQueue } from '../contenders/recipes';
import { IDLE_BROKER } from '../workloads/burst';
import { CALL_CONCURRENCIES, callLabel } from '../workloads/call';
import { BAD_ROWS, BUYERS_DESCENDING, BUYERS_OF_ALL, STUCK_STOCK } from '../workloads/contention';
import { ODD_DEADLINES, ONE_HOP } from '../workloads/steady';
import { ofKind, type Bench } from '../workloads/workload';
import { table } from './markdown';

type Target = [what: string, measured: number, bound: '≥' | '≤', target: number];

/** Each ratio is one of two medians. A target whose workload was not run is left out. */
export function targetsTable(bench: Bench): string {
  const rows = targets(bench)
    .filter(([, measured]) => Number.isFinite(measured))
    .map(([what, measured, bound, target]) => [
      what,
      String(Number(measured.toPrecision(3))),
      `${bound} ${target}`,
      (bound === '≥' ? measured >= target : measured <= target) ? 'met' : '**missed**',
    ]);
  return table(['order-timeout', 'Measured', 'Target', ''], rows);
}

function targets(bench: Bench): Target[] {
  const { results } = bench;
  const ours = (workload: string, figure: string) => results.median(workload, orderTimeout.name, figure);
  const ratio = (workload: string, figure: string, label: string, other: string) =>
    results.median(workload, label, figure) / results.median(workload, other, figure);
  const best = (kind: string, workload: string, figure: string, pick: typeof Math.max): string => {
    const among = CONTENDERS.filter((contender) => contender.kind === kind);
    return String(results.best(workload, figure, among, pick)?.label);
  };
  const speed = (workload: string, other: string) => ratio(workload, 'perSecond', orderTimeout.name, other);
  const p99 = (workload: string, other: string) => ratio(workload, 'p99Ms', orderTimeout.name, other);
  const burstPeer = best('peer', 'burst', 'perSecond', Math.max);
  const limit = best('limit', 'burst', 'perSecond', Math.max);
  const steadyPeer = best('peer', 'steady', 'p99Ms', Math.min);
  const checkoutPeer = best('peer', 'checkouts', 'p99Ms', Math.min);
  const schedulingPeer = best('peer', 'scheduling', 'perSecond', Math.max);
  const bulkPeer = best('peer', 'scheduling', 'bulkPerSecond', Math.max);
  const overBulk = ours('scheduling', 'perSecond') / results.median('scheduling', bulkPeer, 'bulkPerSecond');
  const early = Math.max(...results.values('steady', orderTimeout.name, 'early'));
  const worst = (label: string, figure: string) => Math.max(...results.values('contention', label, figure));
  return [
    ...ofKind(bench, 'other build').map(({ name }): Target => [
      `Burst: speed ÷ that of ${name}`,
      speed('burst', name),
      '≥',
      0.95,
    ]),
    [`Burst: speed ÷ the fastest peer's (${burstPeer})`, speed('burst', burstPeer), '≥', 1.5],
    [`Burst: speed ÷ the limit (${limit})`, speed('burst', limit), '≥', 0.8],
    [
      'The same with one wake-up, so an idle broker',
      ratio('burst', 'perSecond', IDLE_BROKER, limit),
      '≥',
      0.8,
    ],
    ['Burst: speed ÷ one transaction per message', speed('burst', ttlQueue.name), '≥', 25],
    ['Burst: peak memory, MB', ours('burst', 'memoryMb'), '≤', 250],
    ['Large burst: time ÷ that of the usual one', ratio('large', 'elapsedMs', 'large', 'usual'), '≤', 12],
    [`Checkouts: p99 wait ÷ that under ${checkoutPeer}`, p99('checkouts', checkoutPeer), '≤', 1],
    ...[BUYERS_DESCENDING, BUYERS_OF_ALL].flatMap((label): Target[] => [
      [`When ${label}: their rate, %`, results.median('contention', label, 'buyersPercent'), '≥', 85],
      ['The same: deadlocks, worst run', worst(label, 'deadlocks'), '≤', 0],
    ]),
    [`When ${STUCK_STOCK}: the slowest checkout of another, ms`, worst(STUCK_STOCK, 'worstWaitMs'), '≤', 300],
    [`When ${BAD_ROWS}: the latest close of a healthy one, ms`, worst(BAD_ROWS, 'latestMs'), '≤', 10_000],
    ['Steady: closed early, worst run', early, '≤', 0],
    [`Steady: p99 lateness ÷ the best peer's (${steadyPeer})`, p99('steady', steadyPeer), '≤', 1],
    [
      'Steady: p99 lateness of odd deadlines ÷ that of one hop',
      ratio('steady', 'p99Ms', ODD_DEADLINES, ONE_HOP),
      '≤',
      2,
    ],
    [
      `Scheduling: speed ÷ the fastest peer's (${schedulingPeer})`,
      speed('scheduling', schedulingPeer),
      '≥',
      1,
    ],
    [`The same against the fastest bulk call (${bulkPeer})`, overBulk, '≥', 1],
    ...CALL_CONCURRENCIES.map(callLabel).map((label): Target => [
      `Calls: speed ÷ what ${label} allows`,
      results.median('call', label, 'perSecond') / results.median('call', label, 'allowedPerSecond'),
      '≥',
      0.9,
    ]),
    [`MySQL: speed ÷ that of ${BY_HAND.name}`, speed('mysql', BY_HAND.name), '≥', 0.7],
    ['MySQL: peak memory, MB', ours('mysql', 'memoryMb'), '≤', 250],
    ['Many waiting: peak memory ÷ that with few', ratio('waiting', 'memoryMb', 'many', 'few'), '≤', 1.2],
    ['Many waiting: peak memory, MB', results.median('waiting', 'many', 'memoryMb'), '≤', 250],
    ['Many waiting: p99 lateness ÷ that with few', ratio('waiting', 'p99Ms', 'many', 'few'), '≤', 1.5],
  ];
}
