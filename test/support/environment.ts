import { connect as connectBroker, type Options } from 'amqplib';
import type { Client } from 'pg';
import { callManagement, createVhost } from '../../scripts/servers';
import type { ManagementRequest } from '../../scripts/servers/vhosts';
import { cli, serve, type CliOptions, type ServeOptions } from './commands';
import { ignore, openMysql, openPostgres } from './databases';
import { runningServers } from './servers';

interface EnvironmentOptions {
  /** Postgres by default, or one of `MYSQL_FLAVOURS`. */
  server?: string;
  /** The zone of a Postgres database. */
  zone?: string;
}

/** A fresh empty database and vhost, with the means to look into them and to run the product on them. */
export async function createEnvironment({ server = 'postgres', zone }: EnvironmentOptions = {}) {
  const { rabbit, ...databases } = runningServers();
  const open = server === 'postgres' ? openPostgres : openMysql;
  const [database, vhost] = await Promise.all([open(databases[server].url, zone), createVhost(rabbit)]);
  const urls = { DATABASE_URL: database.url, AMQP_URL: vhost.url };
  const broker = (await connectBroker(vhost.url, { noDelay: true })).on('error', ignore);
  const openChannel = async () => (await broker.createConfirmChannel()).on('error', ignore);
  const channel = await openChannel();
  const clients: Client[] = [];
  const services: ReturnType<typeof serve>[] = [];

  return {
    databaseUrl: database.url,
    databaseName: database.name,
    /** The server's administrator, on this database. */
    adminUrl: database.adminUrl,
    amqpUrl: vhost.url,
    managementUrl: rabbit.managementUrl,
    vhost: vhost.name,
    channel,

    /** The rows; of several statements, those of the last. */
    sql: database.sql,

    /** A connection of its own, for holding a transaction open. */
    async connect() {
      const client = (await database.connect()) as Client;
      clients.push(client);
      return client;
    },

    /** Publishes to the exchange `order-timeout`, and waits for the confirm. */
    publish(body: unknown, routingKey = '', properties: Options.Publish = {}) {
      const content = Buffer.from(
        typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body),
      );
      return new Promise<void>((resolve, reject) => {
        channel.publish('order-timeout', routingKey, content, { persistent: true, ...properties }, (error) =>
          error ? reject(error) : resolve(),
        );
      });
    },

    /** Messages that are ready in a queue, given by its full name. Rejects where there is no such queue. */
    async depth(queue: string) {
      // Asking about a missing queue closes the channel.
      const own = await openChannel();
      const { messageCount } = await own.checkQueue(queue);
      await own.close();
      return messageCount;
    },

    /** The JSON answer of the management API, as in `/api/queues/${vhost}`. Rejects unless the status is 2xx. */
    management: (path: string, init?: ManagementRequest) => callManagement(rabbit.managementUrl, path, init),

    serve(options: ServeOptions = {}) {
      const service = serve({ ...options, env: { ...urls, ...options.env } });
      services.push(service);
      return service;
    },

    cli: (args: string[], options: CliOptions = {}) =>
      cli(args, { ...options, env: { ...urls, ...options.env } }),

    async dispose() {
      await Promise.allSettled(clients.map((client) => client.end()));
      await Promise.allSettled(services.map(async (service) => (await service).stop()));
      await Promise.allSettled([database.close(), broker.close()]);
      await Promise.all([database.drop(), vhost.drop()]);
    },
  };
}

export type Environment = Awaited<ReturnType<typeof createEnvironment>>;

/** One environment for the file or `describe`. The object is empty until `beforeAll`, so do not destructure it. */
export function useEnvironment(options?: EnvironmentOptions) {
  const environment = {} as Environment;
  beforeAll(async () => {
    Object.assign(environment, await createEnvironment(options));
  });
  afterAll(() => environment.dispose?.());
  return environment;
}
