import { connect } from 'amqplib';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { inCheckout } from '../checkout';
import { erlangEnvironment } from './erlang';
import { passwordIn, shortHash, temporaryFolder } from './folders';
import { freePort, LOOPBACK, portIn } from './ports';
import { run, startDaemon } from './processes';
import { findRabbit } from './programs';
import { callManagement, type BrokerAddress } from './vhosts';

export const BROKER_USER = 'order-timeout';

export interface RabbitOptions {
  /** Taken from conda-forge. The default is RABBITMQ_VERSION, else whichever is found. */
  version?: string;
  /** Kept after the run. The default is a temporary folder. */
  dataDir?: string;
  /** Further keys of rabbitmq.conf. */
  settings?: Record<string, string | number>;
  /** Replaces rabbitmq/advanced.config; `[].` gives the broker's defaults. */
  advancedConfig?: string;
  /** Beside the management plugin. */
  plugins?: string[];
}

export interface Rabbit extends BrokerAddress {
  nodeName: string;
  /** Of the Erlang VM itself. */
  readonly pid: number;
  logFile: string;
  stop(): Promise<void>;
  /** SIGKILL. */
  kill(): Promise<void>;
  /** Starts it again, on the same ports and data. */
  start(): Promise<void>;
  /** Kills it and deletes its data. `start()` then brings up the same user and the vhost `/`, and nothing else. */
  wipe(): Promise<void>;
  /** Runs rabbitmqctl and returns what it printed. */
  ctl(...args: string[]): Promise<string>;
}

/** A node's data is tied to its name, so the name follows from the folder. */
function nodeNameFor(folder: string): string {
  return `rabbit-${shortHash(folder)}@localhost`;
}

function writeConfiguration(
  folder: string,
  settings: Record<string, string | number>,
  { advancedConfig, plugins = [] }: RabbitOptions,
): void {
  const shared = (name: string) => readFileSync(inCheckout('rabbitmq', name), 'utf8');
  const write = (name: string, text: string) => {
    writeFileSync(join(folder, name), text, { mode: 0o600 });
  };
  mkdirSync(join(folder, 'conf.d'), { recursive: true });
  write('conf.d/1-shared.conf', shared('rabbitmq.conf'));
  write(
    'conf.d/2-private.conf',
    Object.entries(settings)
      .map(([key, value]) => `${key} = ${value}\n`)
      .join(''),
  );
  write('advanced.config', advancedConfig ?? shared('advanced.config'));
  // Without the Prometheus plugin, which would need one more port for each private broker.
  write('enabled_plugins', `[${['rabbitmq_management', ...plugins].join(',')}].`);
}

async function probe({ url, managementUrl }: BrokerAddress): Promise<void> {
  const connection = await connect(url, { timeout: 10_000 });
  await connection.on('error', () => undefined).close();
  await callManagement(managementUrl, 'whoami');
}

export async function startRabbit(options: RabbitOptions = {}): Promise<Rabbit> {
  const { scripts, erlang } = await findRabbit(options.version);
  const folder = resolve(options.dataDir ?? temporaryFolder('rabbitmq'));
  const [data, logFile, nodeName] = [join(folder, 'data'), join(folder, 'log'), nodeNameFor(folder)];
  const amqpPort = await portIn(folder, 'amqp');
  const managementPort = await portIn(folder, 'management');
  const password = passwordIn(folder);
  const address = {
    url: `amqp://${BROKER_USER}:${password}@${LOOPBACK}:${amqpPort}`,
    managementUrl: `http://${BROKER_USER}:${password}@${LOOPBACK}:${managementPort}`,
  };

  const settings = {
    'listeners.tcp.default': `${LOOPBACK}:${amqpPort}`,
    'management.tcp.ip': LOOPBACK,
    'management.tcp.port': managementPort,
    // A private broker should work on a nearly full disk too.
    'disk_free_limit.absolute': '50MB',
    default_user: BROKER_USER,
    default_pass: password,
    ...options.settings,
  };
  writeConfiguration(folder, settings, options);
  writeFileSync(join(folder, '.erlang.cookie'), password, { mode: 0o600 });

  const env = {
    ...(await erlangEnvironment(erlang)),
    HOME: folder,
    RABBITMQ_NODENAME: nodeName,
    RABBITMQ_DIST_PORT: String(await freePort()),
    // The first two do not exist. Naming them keeps the files of a system-wide broker from being read.
    RABBITMQ_CONF_ENV_FILE: join(folder, 'rabbitmq-env.conf'),
    RABBITMQ_CONFIG_FILE: join(folder, 'rabbitmq'),
    RABBITMQ_CONFIG_FILES: join(folder, 'conf.d'),
    RABBITMQ_ADVANCED_CONFIG_FILE: join(folder, 'advanced.config'),
    RABBITMQ_ENABLED_PLUGINS_FILE: join(folder, 'enabled_plugins'),
    RABBITMQ_MNESIA_BASE: data,
    RABBITMQ_LOG_BASE: folder,
    // Makes the start script replace itself with the VM, so that a signal reaches the broker and not a shell.
    RUNNING_UNDER_SYSTEMD: 'true',
  };
  const boot = () =>
    startDaemon(join(scripts, 'rabbitmq-server'), [], {
      cwd: folder,
      env,
      logFile,
      probe: () => probe(address),
    });
  let daemon = await boot();

  return {
    ...address,
    nodeName,
    logFile,
    get pid() {
      return daemon.pid;
    },
    stop: () => daemon.end('SIGTERM'),
    kill: () => daemon.end('SIGKILL'),
    async start() {
      if (!daemon.running()) daemon = await boot();
    },
    async wipe() {
      await daemon.end('SIGKILL');
      rmSync(data, { recursive: true, force: true });
    },
    ctl: (...args) => run(join(scripts, 'rabbitmqctl'), ['--quiet', ...args], { cwd: folder, env }),
  };
}
