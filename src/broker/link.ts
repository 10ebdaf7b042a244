import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, type AmqpConnectionManager } from 'amqp-connection-manager';
import type { Channel, ChannelModel, ConfirmChannel } from 'amqplib';
import { brokerNames, type BrokerNames } from './names';
import { explainFailure, optionsIn, type Failure } from './url';

const CONNECT_TIMEOUT_MS = 3000;
const RECONNECT_MS = 250;
const CLOSE_TIMEOUT_MS = 1000;

export interface LinkOptions {
  /** Shown in the management UI. */
  name: string;
  namespace?: string;
  /** A silent link is given up after two or three of these. `?heartbeat=` in a URL wins. */
  heartbeatSeconds?: number;
}

/**
 * One connection, reopened for ever across the given nodes; `change` is emitted when `problem` changes.
 * It hands out plain channels, because the manager's ChannelWrapper acknowledges the wrong message after a
 * reconnect, buffers without bound and hides returns.
 */
export class Link extends EventEmitter<{ change: [] }> {
  /** Why nothing can be published now. */
  problem: string | undefined = 'not connected yet';
  /** Why the last connection was lost or not made. */
  failure: Failure | undefined;
  readonly names: BrokerNames;
  private readonly namespace: string | undefined;
  private readonly manager: AmqpConnectionManager;
  private socketAbort = new AbortController();

  constructor(
    private readonly urls: string[],
    { name, namespace, heartbeatSeconds = 2 }: LinkOptions,
  ) {
    super();
    this.namespace = namespace;
    this.names = brokerNames(namespace);
    const currentSignal = (): AbortSignal => this.socketAbort.signal;
    const node = (url: string) => ({
      url,
      connectionOptions: {
        ...optionsIn(url),
        noDelay: true,
        timeout: CONNECT_TIMEOUT_MS,
        clientProperties: { connection_name: name },
        get signal() {
          return currentSignal();
        },
      },
    });
    const lose = ({ err, url }: { err?: Error; url?: unknown }): void => {
      // amqplib only half-closes a socket that it gives up, which on a dead link stays open for minutes.
      this.socketAbort.abort();
      this.socketAbort = new AbortController();
      this.failure = explainFailure(err, typeof url === 'string' ? url : undefined);
      const { cause, fix } = this.failure;
      this.change(`not connected: ${cause}${fix ? `. ${fix.replace(/\.$/, '')}` : ''}`);
    };
    this.manager = connect(null, {
      // Asked before each round of the nodes, so a renewed certificate is read at the next reconnect.
      findServers: () => Promise.resolve(urls).then((all) => all.map(node)),
      heartbeatIntervalInSeconds: heartbeatSeconds,
      reconnectTimeInSeconds: RECONNECT_MS / 1000,
    });
    this.manager.on('connect', () => this.change(undefined));
    this.manager.on('unblocked', () => this.change(undefined));
    this.manager.on('blocked', ({ reason }) => this.change(`RabbitMQ blocks publishers: ${reason}`));
    this.manager.on('connectFailed', lose);
    this.manager.on('disconnect', lose);
  }

  get connected(): boolean {
    return this.manager.isConnected();
  }

  /** Resolves once it is connected, or has tried each node. */
  async tryEachNode(): Promise<void> {
    for (let tried = 0; tried < this.urls.length && !this.connected; tried++) await once(this, 'change');
  }

  /** Runs `work` on a further connection to the same broker. Where none answers, its `problem` says why. */
  async withAnother<T>(role: string, work: (link: Link) => Promise<T>): Promise<T> {
    const link = new Link(this.urls, { name: `order-timeout ${role}`, namespace: this.namespace });
    try {
      await link.tryEachNode();
      return await work(link);
    } finally {
      await link.close();
    }
  }

  async openChannel(): Promise<Channel> {
    return withoutCrashes(await this.connection().createChannel());
  }

  async openConfirmChannel(): Promise<ConfirmChannel> {
    return withoutCrashes(await this.connection().createConfirmChannel());
  }

  async close(): Promise<void> {
    const closed = this.manager.close().catch(() => undefined);
    await Promise.race([closed, sleep(CLOSE_TIMEOUT_MS, undefined, { ref: false })]);
    this.socketAbort.abort();
  }

  private connection(): ChannelModel {
    const { connection } = this.manager;
    if (!connection) throw new Error(this.problem);
    return connection;
  }

  private change(problem: string | undefined): void {
    this.problem = problem;
    this.emit('change');
  }
}

/** Closes a channel that may be closed already. */
export async function closeChannel(channel: Channel): Promise<void> {
  try {
    // If the link is lost before the broker's answer, `close()` never settles.
    await Promise.race([channel.close(), new Promise((resolve) => channel.once('close', resolve))]);
  } catch {
    // The broker or a lost link got there first.
  }
}

/** An `error` with no listener would end the process; the same error rejects the call that caused it. */
function withoutCrashes<C extends Channel>(channel: C): C {
  channel.on('error', () => undefined);
  return channel;
}
