import { PrismaPg } from '@prisma/adapter-pg';
import type { Database, DatabaseOptions, Transaction, TransactionOptions } from '../database';
import { NoAnswerError, serverError, WriteInReadError } from '../errors';
import { Prisma, PrismaClient } from '../generated/client';
import { ownTables, type OwnTables } from '../own-tables';
import { poolSize } from '../pool-size';
import { literal } from '../sql-text';
import { postgresBackend } from './backend';
import { migrate, pendingMigrations } from './migrate';
import { POOL_WAIT_MS, STATEMENT_TIMEOUT_MS, WatchedPool } from './pool';
import { Address } from './url';

/** Frees the locks of a frozen or cut-off replica, which would otherwise stall every checkout. */
const IDLE_IN_TRANSACTION_MS = 3000;
const READ_ONLY_SERVER = '25006';

/** Prisma over a watched pool. It keeps no session state, so it works behind a transaction pooler. */
export class PostgresDatabase implements Database {
  readonly backend = postgresBackend;
  readonly namespace: string | undefined;
  readonly shopSchema: string | undefined;
  readonly connectionLimit: number | undefined;
  readonly own: OwnTables;
  private readonly pool: WatchedPool;
  private readonly prisma: PrismaClient;

  constructor(
    private readonly url: string,
    options: DatabaseOptions = {},
  ) {
    const address = new Address(url);
    this.namespace = options.namespace;
    this.shopSchema = address.schema;
    this.connectionLimit = address.connections;
    this.own = ownTables(options.namespace);
    this.pool = new WatchedPool(address, poolSize(options, address.connections));
    // Given a pool of another copy of pg, as beside an application's own, the adapter would take it for settings.
    const adapter = new PrismaPg({}, { schema: this.own.schema });
    Object.assign(adapter, { externalPool: this.pool });
    this.prisma = new PrismaClient({ adapter, errorFormat: 'minimal' });
  }

  rows<Row>(text: string, ...values: unknown[]): Promise<Row[]> {
    return this.call(this.prisma.$queryRawUnsafe<Row[]>(text, ...values));
  }

  run(text: string, ...values: unknown[]): Promise<number> {
    return this.call(this.prisma.$executeRawUnsafe(text, ...values));
  }

  async transaction<T>(work: (tx: Transaction) => Promise<T>, options: TransactionOptions = {}): Promise<T> {
    let own: { error: unknown } | undefined;
    const attempt = async (models: Prisma.TransactionClient): Promise<T> => {
      const tx: Transaction = {
        namespace: this.namespace,
        shopSchema: this.shopSchema,
        own: this.own,
        backend: this.backend,
        models,
        rows: <Row>(text: string, ...values: unknown[]) =>
          this.call(models.$queryRawUnsafe<Row[]>(text, ...values), options.readOnly),
        run: (text, ...values) => this.call(models.$executeRawUnsafe(text, ...values), options.readOnly),
      };
      try {
        await tx.run(openingStatements(options));
        return await work(tx);
      } catch (error) {
        if (!isFromPrisma(error)) own = { error };
        throw error;
      }
    };
    // Prisma's own time-out does not cancel a query, so Postgres enforces the limits instead.
    const limits = { maxWait: 2 * POOL_WAIT_MS, timeout: 20 * STATEMENT_TIMEOUT_MS };
    try {
      return await this.call(this.prisma.$transaction(attempt, limits));
    } catch (error) {
      throw own ? own.error : error;
    }
  }

  pendingMigrations(): Promise<string[]> {
    return pendingMigrations(this);
  }

  migrate(): Promise<string[]> {
    return migrate(this.url, this.namespace);
  }

  async close(): Promise<void> {
    await this.prisma.$disconnect();
    await this.pool.close();
  }

  private async call<T>(query: Promise<T>, readOnly = false): Promise<T> {
    try {
      return await query;
    } catch (error) {
      const answer = serverError(error);
      if (!answer) throw new NoAnswerError(error);
      if (answer.code === READ_ONLY_SERVER && readOnly) throw new WriteInReadError(error);
      // After a failover, old connections lead to a standby for as long as they live.
      if (answer.code === READ_ONLY_SERVER) this.pool.dropConnections();
      throw error;
    }
  }
}

function openingStatements(options: TransactionOptions): string {
  const { zone = 'UTC', lockTimeoutMs = 5000, readOnly = false, prelude = [] } = options;
  return [
    // "Lock first, judge second" needs a new snapshot for each statement, whatever the database's default.
    `SET TRANSACTION ISOLATION LEVEL READ COMMITTED${readOnly ? ', READ ONLY' : ''}`,
    `SET LOCAL lock_timeout = ${lockTimeoutMs}`,
    `SET LOCAL statement_timeout = ${options.statementTimeoutMs ?? STATEMENT_TIMEOUT_MS}`,
    `SET LOCAL idle_in_transaction_session_timeout = ${IDLE_IN_TRANSACTION_MS}`,
    ...(zone === null ? [] : [`SET LOCAL timezone = ${literal(zone)}`, 'SET LOCAL datestyle = ISO']),
    ...prelude,
  ].join(';');
}

/** A model call whose link fails throws the driver's bare error, which carries no mark but its text. */
function isFromPrisma(error: unknown): boolean {
  return (
    error instanceof Prisma.PrismaClientKnownRequestError ||
    error instanceof Prisma.PrismaClientUnknownRequestError ||
    (error instanceof Error &&
      /^(Connection terminated|Client has encountered a connection error)/.test(error.message))
  );
}
