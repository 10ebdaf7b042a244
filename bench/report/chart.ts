import { rounded } from './markdown';
import type { Results } from './results';

const [WIDTH, LABELS_WIDTH, BARS_WIDTH, ROW_HEIGHT] = [760, 270, 410, 24];

const PANELS = [
  {
    workload: 'burst',
    figure: 'perSecond',
    sign: -1,
    title: 'Burst: orders closed a second (more is better)',
  },
  { workload: 'busy', figure: 'p99Ms', sign: 1, title: 'Busy shop: p99 lateness in ms (less is better)' },
  { workload: 'quiet', figure: 'p99Ms', sign: 1, title: 'Quiet shop: p99 lateness in ms (less is better)' },
];

/** An SVG with a bar for each median, and a line from the lowest run to the highest. */
export function drawChart(results: Results): string {
  const rows = PANELS.flatMap((panel) => drawPanel(results, panel));
  const height = (rows.length + 1) * ROW_HEIGHT;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" font-family="sans-serif" font-size="13" fill="#1f2328">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    ...rows.map((row, index) => `<g transform="translate(0 ${(index + 1) * ROW_HEIGHT})">${row}</g>`),
    '</svg>\n',
  ].join('\n');
}

function drawPanel(results: Results, { workload, figure, sign, title }: (typeof PANELS)[number]): string[] {
  const bars = results
    .labels(workload)
    .map((label) => ({
      label,
      median: results.median(workload, label, figure),
      values: results.values(workload, label, figure),
    }))
    .filter(({ values }) => values.length > 0)
    .sort((a, b) => sign * (a.median - b.median));
  if (bars.length === 0) return [];
  const largest = Math.max(...bars.flatMap(({ values }) => values));
  const width = (value: number) => Math.max(1, Math.round((value / largest) * BARS_WIDTH));
  const rows = bars.map(({ label, median, values }) => {
    const [low, high] = [
      LABELS_WIDTH + width(Math.min(...values)),
      LABELS_WIDTH + width(Math.max(...values)),
    ];
    const colour = label.startsWith('order-timeout') ? '#e8590c' : '#adb5bd';
    return (
      `<text x="${LABELS_WIDTH - 8}" text-anchor="end">${label}</text>` +
      `<rect x="${LABELS_WIDTH}" y="-13" width="${width(median)}" height="17" fill="${colour}"/>` +
      `<path d="M${low} -4.5H${high}" stroke="#1f2328"/>` +
      `<text x="${high + 6}">${rounded(median)}</text>`
    );
  });
  return [`<text x="12" font-weight="bold">${title}</text>`, ...rows, ''];
}
