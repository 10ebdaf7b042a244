import { readFileSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { withContender } from '../contenders/closer';
import { orderTimeout } from '../contenders/order-timeout';
import type { Figures } from '../report/results';
import { cpuMs } from '../stage/observe';
import { onStage, type Stage } from '../stage/stage';
import { fillWithWaiting } from './waiting';
import { interleave, type Bench, type Sizes } from './workload';

const START_UP_MS = 2000;
const LOG_PLANS = ['session_preload_libraries = auto_explain', 'auto_explain.log_min_duration = 0'];

/** Has Postgres log the plan of each query that the service makes while nothing is due. */
export function idle(bench: Bench): Promise<void> {
  return interleave(bench, [
    {
      label: orderTimeout.name,
      measure: () => onStage(bench.servers, (stage) => measure(stage, bench.sizes)),
    },
  ]);
}

async function measure(stage: Stage, { fewWaiting, idleMs }: Sizes): Promise<Figures> {
  const { logFile } = stage.servers.postgres;
  // Events that no queue was bound for stay in the outbox. Postgres rightly uses no index on an empty table.
  await stage.pool.query(
    `INSERT INTO outbox (event, history_ids, created_at)
     SELECT 'order.closed', '{}', now() FROM generate_series(1, ${fewWaiting})`,
  );
  await fillWithWaiting(stage, fewWaiting);
  const database = new URL(stage.databaseUrl).pathname.slice(1);
  for (const setting of LOG_PLANS) await stage.pool.query(`ALTER DATABASE ${database} SET ${setting}`);

  return withContender(stage, orderTimeout, async (_scheduler, closer) => {
    await sleep(START_UP_MS);
    const [logSize, cpuBeforeMs] = [statSync(logFile).size, cpuMs([closer.pid])];
    await sleep(idleMs);
    const plans = readFileSync(logFile).subarray(logSize).toString().split('Query Text:').slice(1);
    const perMinute = (count: number) => (count * 60_000) / idleMs;
    const figures: Figures = {
      queriesPerMinute: perMinute(plans.length),
      cpuMsPerMinute: perMinute(cpuMs([closer.pid]) - cpuBeforeMs),
    };
    for (const [scan] of plans
      .join()
      .matchAll(/(Seq Scan on|Index (Only )?Scan (Backward )?(using|on)) \w+/g)) {
      figures[scan] = (figures[scan] ?? 0) + perMinute(1);
    }
    return figures;
  });
}
