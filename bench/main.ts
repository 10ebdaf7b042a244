import { Command, InvalidArgumentError, Option } from 'commander';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runCommand } from '../scripts/command';
import { CONTENDERS, findContender } from './contenders';
import { otherBuild } from './contenders/order-timeout';
import { Results } from './report/results';
import { describeSetting } from './report/setting';
import { fullReport, SETTING_FILE, writeDocs } from './report/write';
import { startServers } from './stage/servers';
import { WORKLOADS } from './workloads';
import { FULL_SIZES, TINY_SIZES } from './workloads/workload';

const PUBLISHED = join(__dirname, 'published');

interface Options {
  only?: string[];
  contenders: string[];
  against: string[];
  runs?: number;
  orders?: number;
  tiny?: true;
  publish?: true;
  report?: true;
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
    .addOption(new Option('--only <workload...>', 'what to run').choices(workloads))
    .option('--contenders <name...>', 'who runs, each as "pg-boss" or "pg-boss:batchSize=500"', names)
    .option('--against <folder...>', 'built checkouts of other versions, to measure in the same runs', [])
    .option('--runs <number>', 'how often each is measured', wholeNumber)
    .option('--orders <number>', 'the size of the burst', wholeNumber)
    .addOption(new Option('--tiny', 'one small run, to show that the benchmark works').implies({ runs: 1 }))
    .option(
      '--out <folder>',
      'for the samples and report.md; a workload replaces its earlier samples',
      newFolder,
    )
    .addOption(
      new Option(
        '--publish',
        'measure with the fixed sizes and runs into bench/published, then do as --report',
      ).conflicts(['contenders', 'against', 'runs', 'orders', 'tiny', 'out']),
    )
    .option(
      '--report',
      'measure nothing, and write the tables and the chart of the docs from bench/published',
    )
    .parse()
    .opts<Options>();
}

/** Resolves to the number of runs that failed. */
async function measure(options: Options, results: Results): Promise<number> {
  if (process.platform !== 'linux')
    throw new Error('The benchmark reads CPU time and memory from /proc. Run it on Linux.');
  const { only, runs, orders, tiny } = options;
  const contenders = [...options.contenders.map(findContender), ...options.against.map(otherBuild)];
  const sizes = { ...(tiny ? TINY_SIZES : FULL_SIZES), ...(orders && { burst: orders }) };
  const chosen = Object.entries(WORKLOADS).filter(
    ([name, { extra }]) => only?.includes(name) ?? tiny ?? !extra,
  );
  const servers = await startServers();
  writeFileSync(join(results.folder, SETTING_FILE), `${await describeSetting(servers)}\n`);

  let failures = 0;
  for (const [workload, { run, runs: fixedRuns }] of chosen) {
    const startMs = Date.now();
    results.forget(workload);
    await run({ workload, servers, sizes, runs: runs ?? fixedRuns, contenders, results }).catch(
      (error: unknown) => {
        failures++;
        console.error(`${workload} FAILED:`, error);
      },
    );
    failures += results.of(workload).filter(({ error }) => error).length;
    console.error(`${workload} took ${Math.round((Date.now() - startMs) / 1000)} s`);
    if (options.publish) await writeDocs(results);
  }
  return failures;
}

runCommand(async () => {
  const options = readOptions();
  const isPublished = options.publish ?? options.report;
  const results = new Results(isPublished ? PUBLISHED : options.out);
  const failures = options.report ? 0 : await measure(options, results);
  if (isPublished) await writeDocs(results);
  else writeFileSync(join(results.folder, 'report.md'), fullReport(results));
  console.log(`\n${fullReport(results)}\nThe samples are in ${results.folder}`);
  if (failures > 0) console.error(`${failures} of the runs failed.`);
  return failures > 0 ? 1 : 0;
});
