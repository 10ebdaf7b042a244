import { Command, InvalidArgumentError, Option } from 'commander';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runCommand } from '../scripts/command';
import { CONTENDERS, findContender } from './contenders';
import { otherBuild } from './contenders/order-timeout';
import { drawChart } from './report/chart';
import { figuresTable } from './report/figures';
import { Results } from './report/results';
import { describeSetting } from './report/setting';
import { targetsTable } from './report/targets';
import { startServers } from './stage/servers';
import { WORKLOADS } from './workloads';
import { FULL_SIZES, TINY_SIZES, type Bench } from './workloads/workload';

interface Options {
  only: string[];
  contenders: string[];
  against: string[];
  runs: number;
  orders?: number;
  tiny?: true;
  out: string;
}

function wholeNumber(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number above 0.');
}

function readOptions(): Options {
  const [workloads, names] = [Object.keys(WORKLOADS), CONTENDERS.map(({ name }) => name)];
  const newFolder = join(__dirname, 'results', new Date().toISOString().replaceAll(':', ''));
  return new Command('npm run bench --')
    .addOption(new Option('--only <workload...>', 'what to run').choices(workloads).default(workloads, 'all'))
    .option('--contenders <name...>', 'who runs, each as "pg-boss" or "pg-boss:batchSize=500"', names)
    .option('--against <folder...>', 'built checkouts of other versions, to measure in the same runs', [])
    .option('--runs <number>', 'how often each is measured', wholeNumber, 5)
    .option('--orders <number>', 'the size of the burst', wholeNumber)
    .addOption(new Option('--tiny', 'one small run, to show that the benchmark works').implies({ runs: 1 }))
    .option(
      '--out <folder>',
      'for samples.jsonl, report.md and chart.svg; samples already there count',
      newFolder,
    )
    .parse()
    .opts<Options>();
}

async function writeReport(bench: Bench, folder: string): Promise<void> {
  const { results } = bench;
  const measured = Object.keys(WORKLOADS).filter((workload) => results.labels(workload).length > 0);
  const tables = measured.map((workload) => figuresTable(results, workload));
  const report = `${[await describeSetting(bench), ...tables, targetsTable(bench)].join('\n\n')}\n`;
  writeFileSync(join(folder, 'report.md'), report);
  writeFileSync(join(folder, 'chart.svg'), drawChart(results));
}

runCommand(async () => {
  if (process.platform !== 'linux')
    throw new Error('The benchmark reads CPU time and memory from /proc. Run it on Linux.');
  const { only, runs, orders, tiny, out, ...options } = readOptions();
  const contenders = [...options.contenders.map(findContender), ...options.against.map(otherBuild)];
  const sizes = { ...(tiny ? TINY_SIZES : FULL_SIZES), ...(orders && { burst: orders }) };
  mkdirSync(out, { recursive: true });
  const results = new Results(join(out, 'samples.jsonl'));
  const bench: Bench = { servers: await startServers(), sizes, runs, contenders, results };

  for (const [index, workload] of only.entries()) {
    console.error(`Workload ${index + 1} of ${only.length}: ${workload}`);
    await WORKLOADS[workload]?.(bench);
    await writeReport(bench, out);
  }
  console.log(`\n${readFileSync(join(out, 'report.md'), 'utf8')}\nThe samples and the chart are in ${out}`);
  for (const failure of results.failures) console.error(`Failed: ${failure}`);
  return results.failures.length > 0 ? 1 : 0;
});
