import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { callManagement, createVhost, startProxy, temporaryFolder } from '../../../scripts/servers';
import type { ServiceOptions } from '../../../scripts/servers/service';
import type { ManagementRequest } from '../../../scripts/servers/vhosts';
import { openDatabase } from './database';
import { Replica } from './replica';
import type { Servers } from './servers';

const WEBHOOK_SECRET = `whsec_${Buffer.alloc(24, 'faults').toString('base64')}`;

export interface StageOptions {
  /** Turns `sweep` and `drain` off, so that neither can hide a lost wake-up. */
  queuesOnly: boolean;
  /** The default is every event. */
  webhookEvents?: string[];
  command?: ServiceOptions['command'];
}

/** Two replicas on a fresh database and vhost. They reach both through proxies; the run itself goes direct. */
export async function openStage(servers: Servers, options: StageOptions, webhookUrl: string) {
  const { queuesOnly, webhookEvents, command } = options;
  const database = await openDatabase(servers);
  const vhost = await createVhost(servers.nodes[0]);
  const amqpUrls = servers.nodes.map(({ url }) => new URL(`/${vhost.name}`, url).href);
  const databaseProxy = await startProxy(database.url);
  const brokerProxies = await Promise.all(amqpUrls.map(startProxy));

  const cwd = temporaryFolder('replicas');
  const settings = {
    ...(queuesOnly && { sweep: 'off', drain: 'off' }),
    webhooks: [{ url: webhookUrl, secret: WEBHOOK_SECRET, events: webhookEvents }],
  };
  const env = { DATABASE_URL: databaseProxy.url, AMQP_URL: brokerProxies.map(({ url }) => url).join(',') };
  const deaths: string[] = [];
  const createReplica = () => new Replica({ cwd, env, command }, (death) => deaths.push(death));
  const replicas = [createReplica(), createReplica()];

  return {
    ...servers,
    broker: servers.nodes[0],
    queuesOnly,
    vhost: vhost.name,
    amqpUrls,
    databaseProxy,
    brokerProxies,
    database,
    replicas,
    createReplica,
    deaths,

    async startReplicas(shopSettings: object): Promise<void> {
      writeFileSync(join(cwd, 'order-timeout.yml'), stringify({ ...settings, ...shopSettings }));
      await Promise.all(replicas.map((replica) => replica.start()));
    },

    /** Calls the management API of the first node that is up. */
    async manage<Answer>(path: string, request?: ManagementRequest): Promise<Answer> {
      let failure: unknown;
      for (const { managementUrl } of servers.nodes) {
        try {
          return (await callManagement(managementUrl, path, request)) as Answer;
        } catch (error) {
          failure = error;
        }
      }
      throw failure;
    },

    async close(): Promise<void> {
      await Promise.all(replicas.map((replica) => replica.kill()));
      database.close();
      await Promise.all([databaseProxy, ...brokerProxies].map((proxy) => proxy.close()));
    },
  };
}

export type Stage = Awaited<ReturnType<typeof openStage>>;
