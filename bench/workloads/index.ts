import { burst, wideBurst } from './burst';
import { call } from './call';
import { checkouts } from './checkouts';
import { contention } from './contention';
import { events } from './events';
import { idle } from './idle';
import { memory } from './memory';
import { mysql } from './mysql';
import { scheduling } from './scheduling';
import { busy, quiet } from './steady';
import { waiting } from './waiting';
import type { Bench } from './workload';

interface Workload {
  run: (bench: Bench) => Promise<void>;
  /** Fixed here, so that no result decides how many runs there are. */
  runs: number;
  /** It runs only when named, and with --tiny. */
  extra?: true;
}

/** In the order in which they run. Those that leave the servers much to clean up come last. */
export const WORKLOADS: Record<string, Workload> = {
  burst: { run: burst, runs: 5 },
  events: { run: events, runs: 3 },
  checkouts: { run: checkouts, runs: 3 },
  busy: { run: busy, runs: 3 },
  quiet: { run: quiet, runs: 3 },
  scheduling: { run: scheduling, runs: 3 },
  contention: { run: contention, runs: 3 },
  call: { run: call, runs: 3 },
  mysql: { run: mysql, runs: 3 },
  wide: { run: wideBurst, runs: 3 },
  memory: { run: memory, runs: 1 },
  idle: { run: idle, runs: 1, extra: true },
  waiting: { run: waiting, runs: 3, extra: true },
};
