import type { LastHour, Minute } from '../../admin/reports/status-schema.js';
import { html, svg, type Child } from './dom.mjs';
import type { Texts } from './english.mjs';
import { formatCount, formatMinute, formatSpan, t } from './language.mjs';

const HEIGHT = 100;
const FEWEST_MINUTES = 15;
const LEVELS = [1, 0.5, 0];

interface Chart {
  title: string;
  /** From the bottom of a bar up. */
  series: (keyof Texts['series'])[];
  values: (minute: Minute) => number[];
  /** Whether each series starts where the one below it ends, or at zero. */
  stacked: boolean;
  format: (value: number) => string;
}

export function charts({ minutes: hour, estimated }: LastHour): Child {
  // A young installation would otherwise show a sliver at the right edge.
  const first = hour.findIndex(({ p99LatenessMs }) => p99LatenessMs !== null);
  const minutes = hour.slice(first === -1 ? 0 : Math.min(first, hour.length - FEWEST_MINUTES));
  const titled = (title: string): string => (estimated ? `${title} (${t.estimated})` : title);
  const sources = ['message', 'backlog', 'sweep', 'read'] as const;
  const firings = html(
    'section',
    { id: 'firings', class: 'card' },
    ...draw(minutes, {
      title: titled(t.firings),
      series: [...sources],
      values: ({ firings }) => sources.map((source) => firings[source]),
      stacked: true,
      format: formatCount,
    }),
  );
  const lateness = html(
    'section',
    { id: 'lateness', class: 'card' },
    ...draw(minutes, {
      title: titled(t.lateness),
      series: ['median', 'p99'],
      values: ({ medianLatenessMs, p99LatenessMs }) => [medianLatenessMs ?? 0, p99LatenessMs ?? 0],
      stacked: false,
      format: formatSpan,
    }),
  );
  return html('div', { class: 'pair', 'data-key': 'charts' }, firings, lateness);
}

function draw(minutes: Minute[], chart: Chart): Child[] {
  const { title, series, format } = chart;
  const highest = roundUp(Math.max(...minutes.flatMap((minute) => topsOf(minute, chart))));
  const list = (kind: string, labels: string[]) =>
    html('ol', { class: `${kind} note` }, ...labels.map((label) => html('li', {}, label)));
  const times = [0, Math.floor(minutes.length / 2), -1].flatMap((index) => minutes.at(index) ?? []);
  const legend = series.map((name) => html('li', { class: name }, t.series[name]));
  const plot = svg(
    'svg',
    {
      viewBox: `0 0 ${minutes.length} ${HEIGHT}`,
      preserveAspectRatio: 'none',
      role: 'img',
      'aria-label': title,
    },
    ...LEVELS.map((level) => svg('line', { x2: minutes.length, y1: level * HEIGHT, y2: level * HEIGHT })),
    ...minutes.map((minute, index) => bar(minute, index, HEIGHT / highest, chart)),
  );
  return [
    html('div', { class: 'heading' }, html('h2', {}, title), html('ul', { class: 'legend note' }, ...legend)),
    html(
      'div',
      { class: 'chart' },
      list(
        'levels',
        LEVELS.map((level) => format(level * highest)),
      ),
      plot,
      list(
        'times',
        times.map(({ at }) => formatMinute(at)),
      ),
    ),
  ];
}

function bar(minute: Minute, index: number, scale: number, chart: Chart): SVGElement {
  const { series, format } = chart;
  const [values, tops] = [chart.values(minute), topsOf(minute, chart)];
  const lines = series.map((name, level) => `${t.series[name]}: ${format(values[level] ?? 0)}`);
  const segments = series.map((name, level) => {
    const [bottom, top] = [(tops[level - 1] ?? 0) * scale, (tops[level] ?? 0) * scale];
    return (
      top > bottom &&
      svg('rect', { class: name, x: index + 0.12, width: 0.76, y: HEIGHT - top, height: top - bottom })
    );
  });
  return svg(
    'g',
    {},
    svg('title', {}, [formatMinute(minute.at), ...lines].join('\n')),
    svg('rect', { x: index, width: 1, height: HEIGHT }),
    ...segments,
  );
}

function topsOf(minute: Minute, { values, stacked }: Chart): number[] {
  let sum = 0;
  return values(minute).map((value) => (stacked ? (sum += value) : value));
}

/** To a round number whose half is whole. */
function roundUp(value: number): number {
  const step = 2 * 10 ** Math.floor(Math.log10(Math.max(value / 2, 1)));
  return Math.max(Math.ceil(value / step), 1) * step;
}
