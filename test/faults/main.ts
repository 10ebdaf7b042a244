// `npm run test:faults`. docs/faults.md says what each suite shows.
import { Argument, program } from 'commander';
import { runCommand } from '../../scripts/command';
import { cases } from './suites/cases';
import { furtherMutations, mutations } from './suites/mutations';
import { longOnOwnTables, ownTables } from './suites/own-tables';
import { cluster, long, versions, withDefaults, withQueuesOnly } from './suites/seeded';
import { soak } from './suites/soak';

const SUITES = {
  defaults: withDefaults,
  'queues-only': withQueuesOnly,
  cases: () => cases(),
  mutations,
  cluster,
  postgres: ownTables('postgres'),
  mysql: ownTables('mysql'),
  'further-mutations': furtherMutations,
  'cases-full': () => cases({ OUTAGE_ORDERS: '100000' }),
  versions,
  soak,
  long,
  'long-postgres-set': longOnOwnTables('postgres', 'set'),
  'long-postgres-call': longOnOwnTables('postgres', 'call'),
  'long-mysql-set': longOnOwnTables('mysql', 'set'),
  'long-mysql-call': longOnOwnTables('mysql', 'call'),
} satisfies Record<string, (seed: string) => Promise<boolean>>;

type Suite = keyof typeof SUITES;

/** The lanes run side by side, as each spends much of its time waiting. A third would starve Postgres on two cores. */
const SHORT_PASS: Suite[][] = [
  ['defaults', 'mutations', 'cluster', 'postgres'],
  ['queues-only', 'cases', 'mysql'],
];

runCommand(async () => {
  program
    .name('npm run test:faults --')
    .addArgument(
      new Argument('[suites...]', 'run in turn; the default is the short pass').choices(Object.keys(SUITES)),
    )
    .option('--seed <text>', 'decides the orders and the order and length of the faults', '1')
    .parse();
  const { seed } = program.opts<{ seed: string }>();
  const lanes = program.args.length > 0 ? [program.args as Suite[]] : SHORT_PASS;
  const failed: Suite[] = [];
  await Promise.all(
    lanes.map(async (lane) => {
      for (const suite of lane) {
        const passed = await SUITES[suite](seed).catch((error: unknown) => {
          console.error(`${suite}:`, error);
          return false;
        });
        if (!passed) failed.push(suite);
      }
    }),
  );
  console.log(`\n${lanes.flat().length - failed.length} passed, ${failed.length} failed`);
  for (const suite of failed) console.log(`To repeat: npm run test:faults -- ${suite} --seed ${seed}`);
  return failed.length === 0 ? 0 : 1;
});
