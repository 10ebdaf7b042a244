import { rounded, table } from './markdown';
import type { Results } from './results';

/** The figures whose spread is shown beside their median. */
const WITH_RANGE = ['perSecond', 'bulkPerSecond', 'lastEventMs', 'p99Ms', 'buyersPercent'];
/** Counts that a median would hide, so they are added up over the runs. */
const TOTALS = /^(stalls|early$|deadlocks$|open$)/;

const HEADINGS: Record<string, string> = {
  orders: 'Orders',
  elapsedMs: 'Last commit, ms',
  lastEventMs: 'Last event, ms',
  perSecond: 'Orders a second',
  bulkPerSecond: 'In bulk calls',
  allowedPerSecond: 'Allowed',
  closerCpuMs: 'Node CPU, ms',
  databaseCpuMs: 'Database CPU, ms',
  brokerCpuMs: 'Broker CPU, ms',
  memoryMb: 'Service memory, MB',
  brokerMemoryMb: 'Broker memory, MB',
  brokerWrittenMb: 'Broker disk writes, MB',
  brokerEmptyAfterMs: 'Broker empty, ms after the last commit',
  checkouts: 'Checkouts',
  closed: 'Closed',
  early: 'Early, in all',
  p50Ms: 'p50, ms',
  p99Ms: 'p99, ms',
  buyersPercent: "Buyers' rate, %",
  deadlocks: 'Deadlocks, in all',
  worstWaitMs: 'Slowest checkout, ms',
  stallsOnLock: "Stalls on the closer's lock",
  stallsOnDisk: 'On the disk',
  stallsOnCpu: 'On the CPU',
  stallsUnexplained: 'Unexplained',
  latestMs: 'Latest close, ms',
  open: 'Still open, in all',
  queriesPerMinute: 'Queries a minute',
  cpuMsPerMinute: 'Node CPU, ms a minute',
};

/** The medians of one workload: these figures, or all. A contender that has none of them is left out. */
export function figuresTable(results: Results, workload: string, wanted?: string[]): string {
  const figures = wanted ?? [
    ...new Set(results.of(workload).flatMap((sample) => Object.keys(sample.figures))),
  ];
  const cell = (label: string, figure: string): string => {
    const values = results.values(workload, label, figure);
    if (values.length === 0) return '';
    if (TOTALS.test(figure)) return String(values.reduce((sum, value) => sum + value));
    const range = ` (${rounded(Math.min(...values))}–${rounded(Math.max(...values))})`;
    const showRange = values.length > 1 && WITH_RANGE.includes(figure);
    return rounded(results.median(workload, label, figure)) + (showRange ? range : '');
  };
  const rows = results.labels(workload).flatMap((label) => {
    const [runs, cells] = [results.of(workload, label), figures.map((figure) => cell(label, figure))];
    const failed = runs.filter(({ error }) => error).length;
    if (failed === 0 && !cells.some(Boolean)) return [];
    return [[label, `${runs.length}${failed > 0 ? `, **${failed} failed**` : ''}`, ...cells]];
  });
  return table(['', 'Runs', ...figures.map((figure) => HEADINGS[figure] ?? figure)], rows);
}
