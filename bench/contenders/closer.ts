import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, startService, temporaryFolder } from '../../scripts/servers';
import type { Figures } from '../report/results';
import { memoryMb } from '../stage/observe';
import type { Order } from '../stage/orders';
import type { Addresses } from '../stage/stage';
import type { Assignment } from './closer-main';
import type { Contender, Scheduler } from './contender';

const CALLS_IN_FLIGHT = 1000;
export const ORDERS_PER_BULK_CALL = 1000;

/** A contender's closing process. */
export interface Closer {
  process: ChildProcess;
  pid: number;
  /** The product's HTTP address. */
  url?: string;
  /** SIGKILL. */
  kill(): Promise<void>;
}

/** `timeoutMs` is the shop's timeout, which the product needs a wait queue for. */
export async function startCloser(
  stage: Addresses,
  contender: Contender,
  timeoutMs?: number,
): Promise<Closer> {
  const { process, url } = contender.work
    ? { process: await forkCloser(stage, contender), url: undefined }
    : await serve(stage, contender, timeoutMs);
  const exited = once(process, 'exit');
  return {
    process,
    url,
    pid: Number(process.pid),
    async kill() {
      process.kill('SIGKILL');
      await exited;
    },
  };
}

/** Runs `work` with the contender's closing process up and its scheduler connected. */
export async function withContender<T>(
  stage: Addresses,
  contender: Contender,
  work: (scheduler: Scheduler, closer: Closer) => Promise<T>,
  timeoutMs?: number,
): Promise<T> {
  const closer = await startCloser(stage, contender, timeoutMs);
  try {
    const scheduler = await contender.connect(stage, closer.process);
    return await work(scheduler, closer).finally(() => scheduler.close());
  } finally {
    await closer.kill();
  }
}

/** Nothing for the others, whose processes also hold a TypeScript loader. */
export function productMemory({ url, pid }: Closer): Figures {
  return url ? { memoryMb: memoryMb(pid, 'peak') } : {};
}

/** One call for each order, as an order service makes them. */
export function scheduleEach(scheduler: Scheduler, orders: Order[]): Promise<void> {
  return inParallel(orders, CALLS_IN_FLIGHT, (order) => scheduler.schedule(order));
}

/** By the fastest way that the contender has. */
export function scheduleAll(scheduler: Scheduler, orders: Order[]): Promise<void> {
  const scheduleMany = scheduler.scheduleMany?.bind(scheduler);
  if (!scheduleMany) return scheduleEach(scheduler, orders);
  const chunks = Array.from({ length: Math.ceil(orders.length / ORDERS_PER_BULK_CALL) }, (_, index) =>
    orders.slice(index * ORDERS_PER_BULK_CALL, (index + 1) * ORDERS_PER_BULK_CALL),
  );
  return inParallel(chunks, 2, scheduleMany);
}

/** A TTL starts on arrival, and a thousand calls at once take a while to leave, so the first goes alone. */
export async function scheduleBurst(scheduler: Scheduler, orders: Order[]): Promise<void> {
  const first = scheduler.scheduleMany ? ORDERS_PER_BULK_CALL : 1;
  await scheduleAll(scheduler, orders.slice(0, first));
  await scheduleAll(scheduler, orders.slice(first));
}

async function inParallel<Item>(items: Item[], lanes: number, work: (item: Item) => Promise<unknown>) {
  const remaining = items.values();
  await Promise.all(
    Array.from({ length: Math.min(lanes, items.length) }, async () => {
      for (const item of remaining) await work(item);
    }),
  );
}

function serve(
  { databaseUrl, amqpUrl }: Addresses,
  { settings, checkout }: Contender,
  timeoutMs: number | undefined,
) {
  const cwd = temporaryFolder('bench');
  const lines = [settings, timeoutMs && `timeouts: [${timeoutMs}ms]`].filter(Boolean);
  if (lines.length > 0) writeFileSync(join(cwd, 'order-timeout.yml'), lines.join('\n'));
  const command: [string, string] = [process.execPath, checkout ? join(checkout, 'dist/cli/main.js') : CLI];
  return startService({ cwd, command, env: { DATABASE_URL: databaseUrl, AMQP_URL: amqpUrl } });
}

async function forkCloser(
  { databaseUrl, amqpUrl, redisPort, tables }: Addresses,
  { file, name, tuning }: Contender,
) {
  const child = fork(join(__dirname, 'closer-main.ts'));
  child.send({
    file,
    name,
    tuning,
    addresses: { databaseUrl, amqpUrl, redisPort, tables },
  } satisfies Assignment);
  await new Promise((resolve, reject) => {
    child.once('message', resolve).once('exit', () => {
      reject(new Error(`${name} did not start.`));
    });
  });
  return child;
}
