import { createConnection, type Connection as Driver, type QueryOptions } from 'mariadb';
import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { isRefusal, mysqlError, NoAnswer, TimedOut } from './errors';
import { AT_REST, NEW_SESSION, STATEMENT_TIMEOUT_MS } from './session';
import { bind } from './sql-text';
import type { Address } from './url';

const SILENCE_MS = 1500;
const PROBE_TIMEOUT_MS = 3000;
const SERVER_HAS_NO_TLS = 'ER_SERVER_SSL_DISABLED';
const INTERRUPTED = 1317;

interface Link {
  driver: Driver;
  socket: Socket;
}

/** How the server lists a session. After a failover, the id alone could be someone else's. */
interface Identity {
  id: bigint;
  host: string;
}

export interface ConnectionOptions {
  statementTimeoutMs?: number;
  /** When the server last answered any connection, by `performance.now()`. Those of one pool share it. */
  heard?: { at: number };
}

/**
 * A session that notices a half-open link within seconds, and limits how long a statement runs, which MySQL
 * itself does only for SELECT. While a statement is unanswered, a second connection asks what has become of it.
 */
export class Connection {
  /** The link was lost without a sign, so others that took the same route are lost too. */
  wentSilent = false;

  private constructor(
    private readonly link: Link,
    private readonly identity: Identity,
    private readonly address: Address,
    private readonly options: Required<ConnectionOptions>,
  ) {}

  static async open(address: Address, options: ConnectionOptions = {}): Promise<Connection> {
    const { statementTimeoutMs = STATEMENT_TIMEOUT_MS, heard = { at: 0 } } = options;
    const link = await openLink(address);
    try {
      const [identity] = await briefly<Identity>(
        link,
        ...NEW_SESSION,
        'SELECT id AS id, host AS host FROM information_schema.processlist WHERE id = CONNECTION_ID()',
      );
      return new Connection(link, identity as Identity, address, { statementTimeoutMs, heard });
    } catch (error) {
      link.socket.destroy();
      throw asAnswer(error);
    }
  }

  get usable(): boolean {
    return this.link.driver.isValid() && !this.link.socket.destroyed;
  }

  async query<Result>(request: string | QueryOptions, values?: unknown[]): Promise<Result> {
    const statement = { startedAt: performance.now(), answered: false, killed: false };
    const watch = setTimeout(() => void this.watch(statement), SILENCE_MS).unref();
    try {
      const result = await this.link.driver.query<Result>(request, values);
      this.options.heard.at = performance.now();
      // An interrupted SLEEP() or stored function may return as if it had finished.
      if (statement.killed) throw new TimedOut(this.options.statementTimeoutMs);
      return result;
    } catch (error) {
      const timedOut = statement.killed && mysqlError(error)?.code === INTERRUPTED;
      throw timedOut ? new TimedOut(this.options.statementTimeoutMs) : asAnswer(error);
    } finally {
      statement.answered = true;
      clearTimeout(watch);
    }
  }

  /** Undoes a transaction's settings. */
  async rest(): Promise<void> {
    await this.query(AT_REST).catch(() => this.destroy());
  }

  /** Fails the statement under way. */
  destroy(reason = 'the connection was closed'): void {
    this.link.socket.destroy(new Error(reason));
  }

  close(): Promise<void> {
    return closeLink(this.link);
  }

  private async watch(statement: { startedAt: number; answered: boolean; killed: boolean }): Promise<void> {
    const unanswered = (): boolean => !statement.answered;
    for (let doubts = 0; unanswered();) {
      const [askedAt, bytesRead] = [performance.now(), this.link.socket.bytesRead];
      const working = await this.probe(async (probe) => {
        if (!unanswered() || askedAt - statement.startedAt < this.options.statementTimeoutMs) return;
        statement.killed = true;
        await briefly(probe, `KILL QUERY ${this.identity.id}`);
      });
      // A server too busy to take the probe still answers some of the others.
      const alive = (working ?? this.options.heard.at > askedAt) || this.link.socket.bytesRead > bytesRead;
      // Twice, since the answer may have been on its way when the server called the session idle.
      doubts = alive ? 0 : doubts + (working === undefined ? 2 : 1);
      if (doubts >= 2 && unanswered()) {
        this.wentSilent = true;
        this.destroy('the link went silent');
      }
      await sleep(doubts ? 200 : SILENCE_MS, undefined, { ref: false });
    }
  }

  /** Whether the server is still working for this session; `undefined` where the probe got no answer either. */
  private async probe(ifWorking: (probe: Link) => Promise<void>): Promise<boolean | undefined> {
    const sessions = `SELECT 1 FROM information_schema.processlist WHERE id = $1 AND host = $2 AND command <> 'Sleep'`;
    let probe: Link | undefined;
    try {
      probe = await openLink(this.address);
      const found = await briefly(probe, bind(sessions, [this.identity.id, this.identity.host]));
      if (found.length > 0) await ifWorking(probe);
      return found.length > 0;
    } catch (error) {
      // A refusal, such as "too many connections", still shows that the route is open.
      return isRefusal(error) ? true : undefined;
    } finally {
      if (probe) void closeLink(probe);
    }
  }
}

/** The socket is ours, because the driver's own `destroy` needs a working route to the server. */
async function openLink(address: Address): Promise<Link> {
  const { path, host, port, login } = address;
  const socket = path ? connect(path) : connect({ host, port, noDelay: true, keepAlive: true });
  // The same errors reject the login, or the statement under way.
  socket.on('error', () => undefined);
  try {
    const driver = await createConnection({ ...login, logParam: false, stream: () => socket });
    driver.on('error', () => undefined);
    return { driver, socket };
  } catch (error) {
    socket.destroy();
    if (!address.tlsOptional || (error as { code?: string }).code !== SERVER_HAS_NO_TLS)
      throw asAnswer(error);
    return openLink({ ...address, login: { ...login, ssl: false } });
  }
}

async function closeLink({ driver, socket }: Link): Promise<void> {
  const limit = setTimeout(() => socket.destroy(new Error('timed out')), SILENCE_MS);
  await driver.end().catch(() => undefined);
  clearTimeout(limit);
  socket.destroy();
}

/** Runs statements that take the server no time, and resolves to the rows of the last. */
async function briefly<Row>({ driver, socket }: Link, ...statements: string[]): Promise<Row[]> {
  const limit = setTimeout(() => socket.destroy(new Error('timed out')), PROBE_TIMEOUT_MS);
  try {
    return (await Promise.all(statements.map((text) => driver.query<Row[]>(text)))).at(-1) ?? [];
  } finally {
    clearTimeout(limit);
  }
}

function asAnswer(error: unknown): unknown {
  return mysqlError(error) ? error : new NoAnswer(error);
}
