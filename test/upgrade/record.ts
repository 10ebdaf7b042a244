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
} from '../../scripts/servers';
import { withServers, type Servers } from '../faults/stage/servers';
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

async function record({ postgres, nodes: [broker] }: Servers): Promise<void> {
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

/** MariaDB's dump is the one that every flavour can restore. */
async function recordRules({ postgres }: Servers): Promise<void> {
  const mysql = await startMysql({ flavour: 'mariadb' });
  const [onPostgres, onMysql] = await Promise.all([
    createDatabase(postgres.url),
    createMysqlDatabase(mysql.url),
  ]);
  await Promise.all([
    leaveRulesUnfinished({
      databaseUrl: onPostgres.url,
      prefix: 'order_timeout.',
      instant: 'timestamptz',
      sql: (text) => queryOnce(onPostgres.url, text),
    }),
    leaveRulesUnfinished({
      databaseUrl: onMysql.url,
      prefix: 'order_timeout_',
      instant: 'timestamp',
      sql: (text) => queryMysqlOnce(onMysql.url, text),
    }),
  ]);
  cpSync(join(__dirname, 'rules.yml'), join(FOLDER, 'rules.yml'));
  writeFileSync(join(FOLDER, 'rules.postgres.sql'), await dumpPostgres(postgres, onPostgres.url));
  writeFileSync(join(FOLDER, 'rules.mysql.sql'), await dumpMysql(onMysql.url));
  await mysql.stop();
}

runCommand(async () => {
  if (existsSync(FOLDER))
    throw new Error(`${FOLDER} exists. A fixture never changes; raise the version first.`);
  await withServers({}, (servers) => record(servers).then(() => recordRules(servers)));
  return 0;
});
