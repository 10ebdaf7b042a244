import { createPublisher, PublishError, type OrderPublisher } from './broker/client';
import { noPublisher } from './broker/client/no-publisher';
import { readServiceOptions } from './config/library-options';
import type { Settings } from './config/settings-input';
import { logTo } from './observe/app-log';
import { createLog } from './observe/log';
import { serviceOf } from './service';

export { PublishError, type OrderId, type PublishErrorCode, type ScheduleOptions } from './broker/client';
export { ConfigError } from './config/error';
export type { Handler, HandlerCall, RuleSettings, Settings } from './config/settings-input';

type Write = (message: string) => unknown;

/** `console`, or a logger from pino, Fastify, winston or Nest. Any other gets one line of text for each entry. */
export type Logger = { warn: Write; error: Write } & ({ info: Write } | { log: Write });

export interface ServiceOptions {
  /** Default: `DATABASE_URL` in `process.env`. */
  databaseUrl?: string;
  /** For a cluster, one for each node. Default: `AMQP_URL` in `process.env`. */
  amqpUrl?: string | readonly string[];
  /** An object of the settings file's shape, or the file's path. Default: order-timeout.yml, where it exists. */
  settings?: Settings | string;
  /** Serves the API, the dashboard and the metrics. Without it, no port is opened. */
  http?: {
    port: number;
    /** Default 127.0.0.1. Any address beyond loopback needs a token. */
    host?: string;
    /** Default: `API_TOKEN` in `process.env`. */
    apiToken?: string;
  };
  /** Whether `start` applies pending migrations. Default true. */
  migrate?: boolean;
  /** Default: JSON lines on standard output. */
  logger?: Logger;
}

export interface Service extends Omit<OrderPublisher, 'close'> {
  /**
   * Migrates, checks the rules and starts firing them. It waits for the database for as long as that is down, but not
   * for RabbitMQ. It rejects with a `ConfigError` where a rule does not fit its tables, and then leaves nothing open.
   */
  start(): Promise<void>;
  /** Waits for the work under way, and closes everything. It is safe twice, and it ends a `start` under way. */
  stop(): Promise<void>;
}

/** Checks the options, and throws a `ConfigError` for a mistake in them. It opens nothing until it is used. */
export function createService(options: ServiceOptions = {}): Service {
  const read = readServiceOptions(options);
  const service = serviceOf({
    ...read,
    log: options.logger ? logTo(options.logger as object) : createLog('info'),
  });
  let publisher: OrderPublisher | undefined;
  let stopped: Promise<unknown> | undefined;
  const publish = (): OrderPublisher => {
    if (stopped) throw new PublishError('closed', 'The service is stopped.');
    const url = read.environment.amqpUrls;
    return (publisher ??= url ? createPublisher({ url, namespace: read.settings.namespace }) : noPublisher);
  };
  return {
    start() {
      stopped = undefined;
      return service.start();
    },
    async stop() {
      stopped ??= Promise.all([publisher?.close(), service.stop()]);
      publisher = undefined;
      await stopped;
    },
    schedule: async (...args) => publish().schedule(...args),
    scheduleMany: async (...args) => publish().scheduleMany(...args),
  };
}
