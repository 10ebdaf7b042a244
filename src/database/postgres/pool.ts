import { setTimeout as sleep } from 'node:timers/promises';
import { Pool, type PoolClient } from 'pg';
import { Connection } from './connection';
import { readActivity, type Activity } from './read-activity';
import type { Address } from './url';

export const POOL_WAIT_MS = 10_000;
export const STATEMENT_TIMEOUT_MS = 30_000;

/** Also the time that an answer which Postgres has just sent is given to arrive. */
const WATCH_MS = 500;
/** Postgres is asked about a statement each time that it has been silent for this long. */
const ASK_AFTER_MS = 1000;
/** By then Postgres would have cancelled the statement, and said so. */
const GIVE_UP_AFTER_MS = STATEMENT_TIMEOUT_MS + 5000;

type Connected = (error: Error | undefined, client: PoolClient | undefined, done: () => void) => void;

interface Silence {
  bytesRead: number;
  /** Counted in steps, so that a frozen process does not take its own absence for the server's. */
  ms: number;
  askAtMs: number;
}

/**
 * A pool that gets over a half-open link within seconds. It gives up a silent statement only where Postgres, asked
 * on a fresh connection, is not working on it, or where the statement's time limit has passed.
 */
export class WatchedPool extends Pool {
  private readonly connections = new Set<Connection>();
  private readonly inUse = new Map<Connection, Silence>();
  private readonly watch = setInterval(() => this.checkSilence(), WATCH_MS).unref();
  private asking = false;

  constructor(
    private readonly address: Address,
    max: number,
  ) {
    super({
      max,
      Client: class extends Connection {
        constructor() {
          super({ ...address.config, application_name: 'order-timeout' });
        }
      },
      connectionTimeoutMillis: Math.max(POOL_WAIT_MS, address.config.connectionTimeoutMillis),
      idleTimeoutMillis: 60_000,
    });
    const own = (client: PoolClient): Connection => client as unknown as Connection;
    this.on('error', () => undefined);
    this.on('connect', (client) => this.connections.add(own(client)));
    this.on('remove', (client) => this.connections.delete(own(client)));
    this.on('acquire', (client) => this.inUse.set(own(client), silenceAt(-1)));
    this.on('release', (_error, client) => this.inUse.delete(own(client)));
  }

  /** The pool's own `query` asks with a callback. */
  override connect(): Promise<PoolClient>;
  override connect(callback: Connected): void;
  override connect(callback?: Connected): Promise<PoolClient> | undefined {
    const connected = this.address.connect(() => super.connect());
    if (!callback) return connected;
    connected.then(
      (client) => callback(undefined, client, (error?: Error) => client.release(error)),
      (error: unknown) => callback(error as Error, undefined, () => undefined),
    );
    return undefined;
  }

  /** Fails what is under way. Later work connects afresh. */
  dropConnections(): void {
    for (const connection of this.connections) connection.destroy();
  }

  async close(): Promise<void> {
    await this.end();
    clearInterval(this.watch);
  }

  private checkSilence(): void {
    for (const [connection, silence] of this.inUse) {
      const { bytesRead, readyForQuery } = connection;
      if (readyForQuery || bytesRead !== silence.bytesRead) {
        this.inUse.set(connection, silenceAt(readyForQuery ? -1 : bytesRead));
      } else if ((silence.ms += WATCH_MS) >= GIVE_UP_AFTER_MS) connection.destroy();
    }
    const silent = [...this.inUse].filter(([, { ms, askAtMs }]) => ms >= askAtMs);
    if (silent.length === 0 || this.asking) return;
    this.asking = true;
    void this.dropLost(silent).finally(() => (this.asking = false));
  }

  private async dropLost(silent: [Connection, Silence][]): Promise<void> {
    const bytesBefore = this.bytesRead();
    let lost = silent.map(([connection]) => connection);
    // Asked twice, because a statement may have ended just before the first answer.
    for (let look = 0; look < 2 && lost.length > 0; look++) {
      if (look > 0) await sleep(WATCH_MS, undefined, { ref: false });
      const activity = await readActivity(this.address);
      if (activity.kind === 'unreachable' && this.bytesRead() === bytesBefore) this.dropUnused();
      for (const [connection, silence] of silent) {
        // A statement outside a transaction has no time limit, so one that is seen to run may go on.
        if (activity.kind === 'direct' && !isStopped(connection, activity)) silence.ms = 0;
        silence.askAtMs = silence.ms + ASK_AFTER_MS;
      }
      const stillSilent = silent.filter(([connection, { bytesRead }]) => connection.bytesRead === bytesRead);
      lost = stillSilent
        .map(([each]) => each)
        .filter((each) => lost.includes(each) && isStopped(each, activity));
    }
    for (const connection of lost) connection.destroy();
    if (lost.length > 0) this.dropUnused();
  }

  /** Those that carry no work took the same route as one that is in doubt, and each would cost the same wait. */
  private dropUnused(): void {
    for (const connection of this.connections) {
      const silence = this.inUse.get(connection);
      if (!silence || (connection.isBeginning && silence.ms >= WATCH_MS)) connection.destroy();
    }
  }

  private bytesRead(): number {
    return [...this.connections].reduce((sum, { bytesRead }) => sum + bytesRead, 0);
  }
}

function silenceAt(bytesRead: number): Silence {
  return { bytesRead, ms: 0, askAtMs: ASK_AFTER_MS };
}

/** Whether it is certain that no backend works for this connection. Behind a pooler, any of them might. */
function isStopped(connection: Connection, activity: Activity): boolean {
  if (activity.kind === 'direct') return !activity.working.includes(connection.processID);
  return activity.kind === 'pooled' && activity.working.length === 0;
}
