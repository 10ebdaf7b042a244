import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { format, resolveConfig } from 'prettier';
import { inCheckout } from '../../scripts/checkout';
import { WORKLOADS } from '../workloads';
import { drawChart } from './chart';
import { figuresTable } from './figures';
import type { Results } from './results';
import { pollingTable, targetsTable } from './targets';

export const SETTING_FILE = 'setting.txt';

/** `<!-- bench: NAME FIGURE... -->` opens a part of the page that is written from the samples. */
const BLOCK = /(<!-- bench: ([\w ]+?) -->)[^]*?(<!-- \/bench -->)/g;

/** Every figure of the workloads that have samples. */
export function fullReport(results: Results): string {
  const tables = Object.keys(WORKLOADS)
    .filter((workload) => results.of(workload).length > 0)
    .map((workload) => `## ${workload}\n\n${figuresTable(results, workload)}`);
  return `${[readSetting(results), ...tables, '## Targets', targetsTable(results)].join('\n\n')}\n`;
}

/** Writes the tables of docs/performance.md, and its chart. */
export async function writeDocs(results: Results): Promise<void> {
  const page = inCheckout('docs', 'performance.md');
  const text = readFileSync(page, 'utf8').replace(
    BLOCK,
    (_all, open: string, words: string, close: string) =>
      `${open}\n\n${block(results, words.split(' '))}\n\n${close}`,
  );
  writeFileSync(page, await format(text, { ...(await resolveConfig(page)), filepath: page }));
  writeFileSync(inCheckout('docs', 'performance.svg'), drawChart(results));
}

function block(results: Results, [name = '', ...figures]: string[]): string {
  if (name === 'setting') return readSetting(results);
  if (name === 'targets') return targetsTable(results);
  if (name === 'polling') return pollingTable(results);
  if (!(name in WORKLOADS)) throw new Error(`docs/performance.md asks for "${name}", which is no workload.`);
  return results.of(name).length > 0 ? figuresTable(results, name, figures) : 'Not measured.';
}

function readSetting({ folder }: Results): string {
  const file = join(folder, SETTING_FILE);
  return existsSync(file) ? readFileSync(file, 'utf8').trim() : '';
}
