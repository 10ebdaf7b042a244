import { join } from 'node:path';
import {
  condaEnvironment,
  freePort,
  queryOnce,
  run,
  startDaemon,
  startPostgres,
  startRabbit,
  temporaryFolder,
  type Postgres,
  type Rabbit,
} from '../../scripts/servers';

/** Durability stays at its defaults: fsync and synchronous_commit are on. */
const POSTGRES_SETTINGS = {
  track_commit_timestamp: 'on',
  max_connections: 200,
  shared_buffers: '1GB',
  min_wal_size: '512MB',
  max_wal_size: '4GB',
};
/** As many files of 16 MB as `min_wal_size` keeps. */
const WAL_FILES = 32;
/** As BullMQ's guide to production advises. */
const REDIS_SETTINGS = {
  appendonly: 'yes',
  appendfsync: 'everysec',
  'maxmemory-policy': 'noeviction',
  save: '',
};

/** What all runs share. */
export interface Servers {
  postgres: Postgres;
  rabbit: Rabbit;
}

export interface Redis {
  port: number;
  pid: number;
  stop(): Promise<void>;
}

export async function startServers(): Promise<Servers> {
  const [postgres, rabbit] = await Promise.all([
    startPostgres({ settings: POSTGRES_SETTINGS }),
    startRabbit(),
  ]);
  await growWal(postgres);
  return { postgres, rabbit };
}

/** A server that has run for a while reuses its log's files. A new one stalls all commits to create each. */
async function growWal({ url }: Postgres): Promise<void> {
  for (let file = 0; file < WAL_FILES; file++)
    await queryOnce(url, "SELECT pg_logical_emit_message(false, '', ''), pg_switch_wal()");
  await queryOnce(url, 'CHECKPOINT');
}

export async function redisProgram(name: 'redis-server' | 'redis-cli'): Promise<string> {
  return join(await condaEnvironment(['redis-server']), 'bin', name);
}

export async function startRedis(): Promise<Redis> {
  const [dir, port] = [temporaryFolder('redis'), await freePort()];
  const settings = Object.entries({ bind: '127.0.0.1', port, dir, ...REDIS_SETTINGS });
  const args = settings.flatMap(([name, value]) => [`--${name}`, String(value)]);
  const cli = await redisProgram('redis-cli');
  const daemon = await startDaemon(await redisProgram('redis-server'), args, {
    logFile: join(dir, 'log'),
    probe: () => run(cli, ['-p', String(port), 'ping']),
  });
  return { port, pid: daemon.pid, stop: () => daemon.end('SIGKILL') };
}
