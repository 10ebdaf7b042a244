import type { Result } from '../run';

const EXAMPLES_SHOWN = 3;

export function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1] ?? NaN;
}

const seconds = (ms: number) => (ms / 1000).toFixed(2);

export function tally(keys: string[]): string {
  const counts = new Map<string, number>();
  for (const key of keys.toSorted()) counts.set(key, (counts.get(key) ?? 0) + 1);
  return [...counts].map(([key, count]) => `${count} ${key}`).join(', ');
}

function recoveryTable({ recoveries }: Result): string[] {
  const row = (name: string, ...cells: (string | number)[]) =>
    name.padEnd(52) + cells.map((cell) => String(cell).padStart(16)).join('');
  const spread = (values: number[]) =>
    `${seconds(percentile(values, 0.5))} / ${seconds(percentile(values, 1))}`;
  const line = (name: string, among: Result['recoveries']) =>
    row(
      name,
      among.length,
      spread(among.map(({ closingMs }) => closingMs)),
      spread(among.map(({ wholeMs }) => wholeMs)),
    );
  const names = [...new Set(recoveries.map(({ fault }) => fault))].sort();
  return [
    row('Seconds to recover, median / longest', 'times', 'closing again', 'whole again'),
    ...names.map((name) =>
      line(
        name,
        recoveries.filter(({ fault }) => fault === name),
      ),
    ),
    line('all', recoveries),
  ];
}

export function brokenGuarantees({ violations }: Result): string[] {
  return Object.keys(violations).filter((kind) => violations[kind]?.length);
}

/** Prints the result, and returns whether every count is 0. */
export function report(result: Result): boolean {
  const { scenario, versions, durationMs, seen, history, summary, violations } = result;
  const closes = history.filter(({ event }) => event === 'order.closed');
  const latenessMs = closes.map(({ dueAtMs, committedAtMs }) => committedAtMs - Number(dueAtMs));
  const [p50, p99, longest] = [0.5, 0.99, 1].map((share) => seconds(percentile(latenessMs, share)));
  const unqueued = history.filter(({ eventId }) => !seen.inQueue.has(eventId));
  const excuses = unqueued.map(({ eventId, unrouted }) =>
    unrouted
      ? 'had no queue bound'
      : seen.wipedEvents.has(eventId)
        ? 'were wiped with the queue'
        : 'are missing',
  );
  const lines = [
    `\n== ${scenario.name}: seed ${scenario.seed}, ${versions}, ${Math.round(durationMs / 1000)} s`,
    ...summary,
    `${history.length} events; of those not seen in the queue, ${tally(excuses) || 'there are none'}`,
    `Closed by: ${tally(closes.map(({ source }) => source))}`,
    `Lateness, outages and bad rows included: p50 ${p50} s, p99 ${p99} s, longest ${longest} s`,
    ...recoveryTable(result),
    ...Object.entries(violations).map(([kind, found]) =>
      `${kind.padEnd(28)}${found.length}  ${found.slice(0, EXAMPLES_SHOWN).join('; ')}`.trimEnd(),
    ),
  ];
  console.log(lines.join('\n'));
  return brokenGuarantees(result).length === 0;
}
