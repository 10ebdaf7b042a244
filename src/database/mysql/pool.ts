import type { QueryOptions } from 'mariadb';
import PQueue from 'p-queue';
import { Connection, type ConnectionOptions } from './connection';
import { mysqlError, NoAnswer } from './errors';
import type { Address } from './url';

export const POOL_WAIT_MS = 10_000;
const IDLE_MS = 60_000;
/** `read_only` and `super_read_only`, and `innodb_read_only`. */
const READ_ONLY_SERVER = [1290, 1836];

/** What Prisma's adapter uses of a connection. */
interface Lease {
  query(request: QueryOptions, values?: unknown[]): Promise<unknown>;
  release(): void;
  on(): void;
  off(): void;
}

export interface PoolOptions extends Pick<ConnectionOptions, 'statementTimeoutMs'> {
  size: number;
  /** Sees each statement before it is sent. */
  rewrite: (sql: string) => string;
}

/**
 * Stands in for the driver's pool, which retries a refused login in silence and reports a time-out ten seconds
 * later, so that a wrong password and a stopped server would look alike.
 */
export class Pool {
  private readonly slots: PQueue;
  private readonly open = new Set<Connection>();
  private readonly idle = new Map<Connection, NodeJS.Timeout>();
  private readonly heard = { at: 0 };

  constructor(
    private readonly address: Address,
    private readonly options: PoolOptions,
  ) {
    this.slots = new PQueue({ concurrency: options.size });
  }

  async query(request: QueryOptions, values?: unknown[]): Promise<unknown> {
    const lease = await this.lend(() => Promise.resolve());
    try {
      return await lease.query(request, values);
    } finally {
      lease.release();
    }
  }

  /** The adapter asks for one for each transaction. */
  getConnection(): Promise<Lease> {
    return this.lend((connection) => connection.rest());
  }

  async close(): Promise<void> {
    await this.slots.onIdle();
    await Promise.all([...this.open].map((connection) => this.retire(connection)));
  }

  private lend(afterUse: (connection: Connection) => Promise<void>): Promise<Lease> {
    return new Promise((resolve, reject) => {
      let wanted = true;
      const limit = setTimeout(() => {
        wanted = false;
        reject(new NoAnswer(`all ${this.options.size} connections stayed busy`));
      }, POOL_WAIT_MS);
      const use = async (): Promise<void> => {
        clearTimeout(limit);
        if (!wanted) return;
        const connection = await this.take();
        await new Promise<void>((release) => resolve(this.lease(connection, release)));
        await afterUse(connection);
        this.idle.set(connection, setTimeout(() => void this.retire(connection), IDLE_MS).unref());
      };
      this.slots.add(use).catch(reject);
    });
  }

  private async take(): Promise<Connection> {
    for (const connection of [...this.idle.keys()].reverse()) {
      clearTimeout(this.idle.get(connection));
      this.idle.delete(connection);
      if (connection.usable) return connection;
      void this.retire(connection);
    }
    const connection = await Connection.open(this.address, { ...this.options, heard: this.heard });
    this.open.add(connection);
    return connection;
  }

  private retire(connection: Connection): Promise<void> {
    clearTimeout(this.idle.get(connection));
    this.idle.delete(connection);
    this.open.delete(connection);
    return connection.close();
  }

  private lease(connection: Connection, release: () => void): Lease {
    const query = async (request: QueryOptions, values?: unknown[]): Promise<unknown> => {
      try {
        return await connection.query({ ...request, sql: this.options.rewrite(request.sql) }, values);
      } catch (error) {
        // The idle ones took the same route, and each would cost the same wait.
        if (connection.wentSilent) for (const other of this.idle.keys()) other.destroy();
        // After a failover, old connections lead to a replica for as long as they live.
        if (READ_ONLY_SERVER.includes(mysqlError(error)?.code ?? 0))
          for (const any of this.open) any.destroy();
        throw error;
      }
    };
    return { query, release, on: () => undefined, off: () => undefined };
  }
}
