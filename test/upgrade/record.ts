// Records what this version leaves behind as fixtures/<version>: npm run record:upgrade
import { cpSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect, type Channel } from 'amqplib';
import { version } from '../../package.json';
import { runCommand } from '../../scripts/command';
import {
  callManagement,
  createDatabase,
  createMysqlDatabase,
  createVhost,
  queryMysqlOnce,
  queryOnce,
  startMysql,
  startPostgres,
  startRabbit,
  type MysqlFlavour,
  type Postgres,
  type Rabbit,
} from '../../scripts/servers';
import { dumpMysql, dumpPostgres } from './dump';
import { leaveRulesUnfinished } from './unfinished-rules';
import { leaveWorkUnfinished } from './unfinished-work';

const FOLDER = join(__dirname, 'fixtures', version);

async function takeMessages(channel: Channel, queues: string[]) {
  const messages = [];
  for (const queue of queues) {
    for (let message; (message = await channel.get(queue, { noAck: true }));) {
      messages.push({
        queue,
        properties: message.properties,
        bodyBase64: message.content.toString('base64'),
      });
    }
  }
  return messages;
}

async function record(postgres: Postgres, broker: Rabbit): Promise<void> {
  const [database, vhost] = await Promise.all([createDatabase(postgres.url), createVhost(broker)]);
  const channel = await (await connect(vhost.url)).on('error', () => undefined).createChannel();
  await callManagement(broker.managementUrl, `policies/${vhost.name}/small`, {
    method: 'PUT',
    body: { pattern: 'parked', 'apply-to': 'queues', definition: { 'max-length': 1 } },
  });
  await leaveWorkUnfinished({ databaseUrl: database.url, amqpUrl: vhost.url, channel });

  const dump = await dumpPostgres(postgres, database.url);
  type Definitions = Record<'queues' | 'exchanges' | 'bindings', { name: string }[]>;
  const { queues, exchanges, bindings } = (await callManagement(
    broker.managementUrl,
    `definitions/${vhost.name}`,
  )) as Definitions;
  const messages = await takeMessages(
    channel,
    queues.map(({ name }) => name),
  );

  mkdirSync(FOLDER, { recursive: true });
  cpSync(join(__dirname, 'order-timeout.yml'), join(FOLDER, 'order-timeout.yml'));
  writeFileSync(join(FOLDER, 'database.sql'), dump);
  writeFileSync(join(FOLDER, 'topology.json'), JSON.stringify({ queues, exchanges, bindings }));
  writeFileSync(join(FOLDER, 'messages.json'), JSON.stringify(messages));
}

async function recordRules(postgres: Postgres): Promise<void> {
  const save = (name: string, dump: string) => writeFileSync(join(FOLDER, `rules.${name}.sql`), dump);
  const onPostgres = async () => {
    const { url } = await createDatabase(postgres.url);
    const sql = (text: string) => queryOnce(url, text);
    await leaveRulesUnfinished({ databaseUrl: url, prefix: 'order_timeout.', instant: 'timestamptz', sql });
    save('postgres', await dumpPostgres(postgres, url));
  };
  const onMysql = async (name: string, flavour: MysqlFlavour) => {
    const server = await startMysql({ flavour });
    const { url } = await createMysqlDatabase(server.url);
    const sql = (text: string) => queryMysqlOnce(url, text);
    await leaveRulesUnfinished({ databaseUrl: url, prefix: 'order_timeout_', instant: 'timestamp', sql });
    save(name, await dumpMysql(url));
    await server.stop();
  };
  await Promise.all([onPostgres(), onMysql('mysql', 'mysql-8.4'), onMysql('mariadb', 'mariadb')]);
  cpSync(join(__dirname, 'rules.yml'), join(FOLDER, 'rules.yml'));
}

runCommand(async () => {
  if (existsSync(FOLDER))
    throw new Error(`${FOLDER} exists. A fixture never changes; raise the version first.`);
  const [postgres, broker] = await Promise.all([startPostgres(), startRabbit()]);
  await record(postgres, broker);
  await recordRules(postgres);
  return 0;
});
