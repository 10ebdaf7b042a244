import { connect } from 'amqplib';
import { run } from '../../../scripts/servers';
import type { Stage } from './stage';

/** Asks over AMQP, because the management API's counts are seconds old. */
export function inspectQueue({ amqpUrls }: Stage, queue: string) {
  return Promise.any(
    amqpUrls.map(async (url) => {
      const connection = (await connect(url, { timeout: 5000 })).on('error', () => undefined);
      try {
        const channel = (await connection.createChannel()).on('error', () => undefined);
        return await channel.checkQueue(queue);
      } finally {
        await connection.close();
      }
    }),
  );
}

export async function readVersions(stage: Stage, node = process.execPath): Promise<string> {
  const broker = await stage.manage<{ rabbitmq_version: string }>('overview');
  const [server] = await stage.database.sql<{ version: string }>('SELECT version() AS version');
  const number = (text = '') => /[\d.]+/.exec(text)?.[0];
  const nodeVersion = number(await run(node, ['--version']));
  return `RabbitMQ ${broker.rabbitmq_version}, ${stage.database.product} ${number(server?.version)}, Node ${nodeVersion}`;
}
