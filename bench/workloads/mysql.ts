import type { Connection } from 'mariadb';
import { setTimeout as sleep } from 'node:timers/promises';
import { openDatabase } from '../../dist/database/open';
import {
  connectMysql,
  createMysqlDatabase,
  createVhost,
  startMysql,
  type Mysql,
} from '../../scripts/servers';
import { productMemory, scheduleBurst, withContender } from '../contenders/closer';
import type { Contender } from '../contenders/contender';
import { BY_HAND, closeByHand } from '../contenders/mysql-by-hand';
import type { Figures } from '../report/results';
import { checkOutcome, countOf, loadOrders, RULE, TABLES } from '../stage/mysql-shop';
import { cpuMeter, sleepUntil } from '../stage/observe';
import { BUNDLED_SHOP } from '../stage/stage';
import { interleave, ofKind, type Bench } from './workload';

/** Durability stays at its defaults: the redo log and the binary log are flushed at each commit. */
const SETTINGS = { innodb_buffer_pool_size: '1G', innodb_redo_log_capacity: '1G' };
/** MySQL records no commit times, so the end is watched for. */
const POLL_MS = 20;
const LIMIT_MS = 300_000;
const QUIET_MS = 300;

interface Run {
  bench: Bench;
  server: Mysql;
  databaseUrl: string;
  shop: Connection;
  /** For the set-up, as a multiple of what it takes on a quiet machine. */
  headroom: number;
}

/** Resolves to nothing if the set-up ran into the deadline. */
type Measure = (run: Run) => Promise<Figures | undefined>;

/** A burst on a shop's own tables on MySQL 8.4. */
export async function mysql(bench: Bench): Promise<void> {
  const server = await startMysql({ flavour: 'mysql-8.4', settings: SETTINGS });
  const entries = ofKind(bench, 'product', 'product in bulk', 'other build', 'limit').map((contender) => ({
    label: contender.name,
    measure: () =>
      onNewShop(bench, server, contender.kind === 'limit' ? byHand : (run) => byService(run, contender)),
  }));
  await interleave(bench, entries).finally(() => server.kill());
}

async function onNewShop(bench: Bench, server: Mysql, measure: Measure, headroom = 1): Promise<Figures> {
  const database = await createMysqlDatabase(server.url);
  const [shop, db] = [await connectMysql(database.url), openDatabase(database.url)];
  try {
    await db.migrate().finally(() => db.close());
    await shop.query(TABLES);
    const figures = await measure({ bench, server, databaseUrl: database.url, shop, headroom });
    if (figures) return await checkOutcome(shop).then(() => figures);
  } finally {
    await shop.end();
    await database.drop();
  }
  console.error('The set-up ran into the deadline. Making it again.');
  return onNewShop(bench, server, measure, headroom * 2);
}

async function byService(run: Run, product: Contender): ReturnType<Measure> {
  const { bench, databaseUrl, shop, headroom } = run;
  const count = bench.sizes.burst;
  const vhost = await createVhost(bench.servers.rabbit);
  const contender = { ...product, settings: `rules: ${JSON.stringify({ close: RULE })}` };
  const messages = product.kind === 'product in bulk' ? 0 : count;
  const timeoutMs = Math.ceil((1 + messages * 0.0001) * headroom) * 1000;
  return withContender(
    { databaseUrl, amqpUrl: vhost.url, redisPort: 0, tables: BUNDLED_SHOP.tables },
    contender,
    async (scheduler, closer) => {
      const dueAtMs = Date.now() + loadingMs(run) + timeoutMs;
      const orders = (await loadOrders(shop, count, dueAtMs)).map((id) => ({ id, dueAtMs, timeoutMs }));
      if (Date.now() > dueAtMs - timeoutMs) return undefined;
      await sleepUntil(dueAtMs - timeoutMs);
      await scheduleBurst(scheduler, orders);
      const figures = await watch(run, dueAtMs, closer.pid, () => untilAllClosed(shop, count));
      return figures && { ...figures, ...productMemory(closer) };
    },
    timeoutMs,
  ).finally(() => vhost.drop());
}

async function byHand(run: Run): ReturnType<Measure> {
  const dueAtMs = Date.now() + loadingMs(run) + QUIET_MS;
  await loadOrders(run.shop, run.bench.sizes.burst, dueAtMs);
  const lanes = await Promise.all(Array.from({ length: BY_HAND.lanes }, () => connectMysql(run.databaseUrl)));
  return watch(run, dueAtMs, undefined, () => Promise.all(lanes.map(closeByHand))).finally(() =>
    Promise.all(lanes.map((lane) => lane.end())),
  );
}

function loadingMs({ bench, headroom }: Run): number {
  return Math.ceil((500 + bench.sizes.burst * 0.08) * headroom);
}

/** Without `closerPid`, this process does the closing. */
async function watch(
  { bench, server }: Run,
  dueAtMs: number,
  closerPid: number | undefined,
  closing: () => Promise<unknown>,
): ReturnType<Measure> {
  if (Date.now() > dueAtMs - QUIET_MS) return undefined;
  await sleepUntil(dueAtMs - QUIET_MS / 2);
  const cpu = cpuMeter({
    closerCpuMs: closerPid,
    databaseCpuMs: server.pid,
    brokerCpuMs: closerPid && bench.servers.rabbit.pid,
  });
  const ownCpu = process.cpuUsage();
  await sleepUntil(dueAtMs);
  await closing();
  const [elapsedMs, orders, { user, system }] = [
    Date.now() - dueAtMs,
    bench.sizes.burst,
    process.cpuUsage(ownCpu),
  ];
  return { elapsedMs, perSecond: (orders / elapsedMs) * 1000, closerCpuMs: (user + system) / 1000, ...cpu() };
}

/** The shared SKU is back in full with the last commit, and one row costs nothing to watch. */
async function untilAllClosed(shop: Connection, count: number): Promise<void> {
  const limitMs = Date.now() + LIMIT_MS;
  while ((await countOf(shop, `SELECT available FROM stock WHERE sku = 'flash'`)) < count) {
    if (Date.now() > limitMs) throw new Error(`The burst was not closed within ${LIMIT_MS / 1000} s.`);
    await sleep(POLL_MS);
  }
}
