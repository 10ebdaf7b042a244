import { rounded, table } from './markdown';
import type { Results } from './results';

/** The figures whose spread is shown beside their median. */
const WITH_RANGE = ['perSecond', 'p99Ms', 'open', 'notStored'];

const HEADINGS: Record<string, string> = {
  orders: 'Orders',
  elapsedMs: 'Last commit, ms',
  perSecond: 'Orders a second',
  bulkPerSecond: 'In bulk calls',
  allowedPerSecond: 'Allowed',
  postgresCpuMs: 'Postgres CPU, ms',
  mysqlCpuMs: 'MySQL CPU, ms',
  brokerCpuMs: 'Broker CPU, ms',
  closerCpuMs: 'Node CPU, ms',
  memoryMb: 'Peak memory, MB',
  brokerEmptyMs: 'Broker empty, ms',
  lastEventMs: 'Last event, ms',
  checkouts: 'Checkouts',
  closed: 'Closed',
  early: 'Early',
  p50Ms: 'p50, ms',
  p99Ms: 'p99, ms',
  buyersPercent: "Buyers' rate, %",
  deadlocks: 'Deadlocks',
  worstWaitMs: 'Slowest checkout, ms',
  latestMs: 'Latest close, ms',
  open: 'Still open',
  notStored: 'With no job left',
  queriesPerMinute: 'Queries a minute',
  cpuMsPerMinute: 'Node CPU, ms a minute',
};

/** The medians of one workload. */
export function figuresTable(results: Results, workload: string): string {
  const samples = results.samples.filter((sample) => sample.workload === workload);
  const figures = [...new Set(samples.flatMap((sample) => Object.keys(sample.figures)))];
  const cell = (label: string, figure: string): string => {
    const values = results.values(workload, label, figure);
    if (values.length === 0) return '';
    const range = ` (${rounded(Math.min(...values))}–${rounded(Math.max(...values))})`;
    const showRange = values.length > 1 && WITH_RANGE.includes(figure);
    return rounded(results.median(workload, label, figure)) + (showRange ? range : '');
  };
  return table(
    [workload, 'Runs', ...figures.map((figure) => HEADINGS[figure] ?? figure)],
    results
      .labels(workload)
      .map((label) => [
        label,
        String(samples.filter((sample) => sample.label === label).length),
        ...figures.map((figure) => cell(label, figure)),
      ]),
  );
}
