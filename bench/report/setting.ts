import { cpus, totalmem } from 'node:os';
import { callManagement, queryOnce, run } from '../../scripts/servers';
import { dependencies } from '../package.json';
import { redisProgram, type Servers } from '../stage/servers';

/** The hardware and the versions, as a sentence. */
export async function describeSetting({ postgres, rabbit }: Servers): Promise<string> {
  const [database] = await queryOnce<{ server_version: string }>(postgres.url, 'SHOW server_version');
  const broker = (await callManagement(rabbit.managementUrl, 'overview')) as { rabbitmq_version: string };
  const versions = Object.entries({
    Node: process.versions.node,
    Postgres: database?.server_version.split(' ')[0],
    RabbitMQ: broker.rabbitmq_version,
    Redis: /v=(\S+)/.exec(await run(await redisProgram('redis-server'), ['--version']))?.[1],
    ...dependencies,
  }).map(([name, version]) => `${name} ${String(version)}`);
  const machine = `${cpus().length} cores (${String(cpus()[0]?.model)}) and ${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `Everything shared one machine with ${machine}: ${versions.join(', ')}.`;
}
