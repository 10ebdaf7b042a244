import Table from 'cli-table3';
import prettyMs from 'pretty-ms';
import { COUNT_LIMIT } from '../admin/reports/status-schema';
import { print, printable } from './terminal';

const BORDERS =
  'top top-mid top-left top-right bottom bottom-mid bottom-left bottom-right left left-mid mid mid-mid right right-mid';

/** Someone else's text, which cannot pass for a further line of ours. */
export function oneLine(text: string): string {
  return printable(text).replaceAll('\n', '\\n');
}

/** After an empty line. A table with no rows is left out. */
export function printTable(head: string[], rows: (string | number | null)[][]): void {
  if (rows.length === 0) return;
  const table = new Table({
    head: head.map((title) => title.toUpperCase()),
    chars: { ...Object.fromEntries(BORDERS.split(' ').map((border) => [border, ''])), middle: '  ' },
    style: { head: [], border: [], 'padding-left': 0, 'padding-right': 0 },
  });
  for (const row of rows) table.push(row.map((cell) => oneLine(String(cell ?? '-'))));
  print(`\n${table.toString().replace(/ +$/gm, '')}`);
}

export function roughly(ms: number): string {
  return prettyMs(Math.abs(ms), { unitCount: 2 });
}

/** A count that may have stopped at the limit. */
export function bounded(count: number | null): string | null {
  return count === COUNT_LIMIT ? `${count}+` : (count?.toString() ?? null);
}

export function countOf(count: number, noun: string, plural = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : plural}`;
}
