import { PrismaMariaDb } from '@prisma/adapter-mariadb';
import type { Database, DatabaseOptions, Sql, Transaction, TransactionOptions } from '../database';
import { poolSize } from '../pool-size';
import { mysqlBackend } from './backend';
import { requireUsableServer } from './check-server';
import { describeQuery } from './describe-query';
import { throwAsServerError } from './errors';
import { Prisma, PrismaClient } from './generated/client';
import { migrate, pendingMigrations } from './migrate';
import { inNamespace, mysqlOwnTables, type MysqlOwnTables } from './own-tables';
import { Pool, POOL_WAIT_MS } from './pool';
import { inTransaction, STATEMENT_TIMEOUT_MS } from './session';
import { bind } from './sql-text';
import type { MysqlColumn } from './types';
import { readAddress, type Address } from './url';
import { findZone, offsetAt } from './zones';

/** Starts each statement of ours, which names its tables itself and may hold any text. */
const RAW = '/* order-timeout */ ';

export interface MysqlSql extends Sql {
  own: MysqlOwnTables;
}

export interface MysqlTransaction extends MysqlSql {
  /** Under the types of Postgres's models, which are the same but for the outbox's `historyIds`. */
  models: Transaction['models'];
}

/**
 * Prisma over a watched pool. In results, a whole number or a truth value is a number or a bigint, as the
 * server likes, and a zero date cannot be read: select ids as text, and other numbers as doubles.
 */
export class MysqlDatabase implements Database {
  readonly backend = mysqlBackend;
  readonly own: MysqlOwnTables;
  readonly namespace: string | undefined;
  readonly shopSchema = undefined;
  readonly connectionLimit: number | undefined;
  private readonly address: Address;
  private readonly pool: Pool;
  private readonly prisma: PrismaClient;

  constructor(
    private readonly url: string,
    options: DatabaseOptions & { statementTimeoutMs?: number } = {},
  ) {
    this.address = readAddress(url);
    this.connectionLimit = this.address.connections;
    this.namespace = options.namespace;
    this.own = mysqlOwnTables(options.namespace);
    this.pool = new Pool(this.address, {
      size: poolSize(options, this.address.connections),
      statementTimeoutMs: options.statementTimeoutMs,
      rewrite: (sql) => (sql.startsWith(RAW) ? sql : inNamespace(sql, this.own)),
    });
    const adapter = new PrismaMariaDb(this.pool as never, { useTextProtocol: true });
    this.prisma = new PrismaClient({ adapter, errorFormat: 'minimal' });
  }

  rows<Row>(text: string, ...values: unknown[]): Promise<Row[]> {
    return this.over(this.prisma).rows(text, ...values);
  }

  /** An UPDATE counts the rows that it matched, changed or not. */
  run(text: string, ...values: unknown[]): Promise<number> {
    return this.over(this.prisma).run(text, ...values);
  }

  transaction<T>(work: (tx: MysqlTransaction) => Promise<T>, options: TransactionOptions = {}): Promise<T> {
    const attempt = async (models: Prisma.TransactionClient): Promise<T> => {
      const { sql, throwIfFailed } = failingAsWhole(this.over(models));
      const tx = { ...sql, models: models as unknown as Transaction['models'] };
      for (const statement of openingStatements(options)) await tx.run(statement);
      const result = await work(tx);
      throwIfFailed();
      return result;
    };
    // Prisma's own time-out does not cancel a query, so the connection enforces the limits instead.
    return this.prisma
      .$transaction(attempt, { maxWait: 3 * POOL_WAIT_MS, timeout: 20 * STATEMENT_TIMEOUT_MS })
      .catch(throwAsServerError);
  }

  describeQuery(query: string): Promise<MysqlColumn[]> {
    return describeQuery(this.address, query).catch(throwAsServerError);
  }

  async pendingMigrations(): Promise<string[]> {
    await requireUsableServer(this);
    return pendingMigrations(this);
  }

  migrate(): Promise<string[]> {
    return migrate(this.url, this.namespace);
  }

  async close(): Promise<void> {
    await this.prisma.$disconnect();
    await this.pool.close();
  }

  private over(client: Prisma.TransactionClient): MysqlSql {
    return {
      own: this.own,
      backend: this.backend,
      namespace: this.namespace,
      shopSchema: this.shopSchema,
      rows: async <Row>(text: string, ...values: unknown[]) =>
        client.$queryRawUnsafe<Row[]>(RAW + bind(text, values)).catch(throwAsServerError),
      run: async (text, ...values) =>
        client.$executeRawUnsafe(RAW + bind(text, values)).catch(throwAsServerError),
    };
  }
}

/**
 * After an error, only ROLLBACK runs, as on Postgres. A deadlock ends the transaction on the server, and each later
 * statement would commit by itself.
 */
function failingAsWhole(inner: MysqlSql): { sql: MysqlSql; throwIfFailed: () => void } {
  let failure: { error: unknown } | undefined;
  const throwIfFailed = (): void => {
    if (failure) throw failure.error;
  };
  const guarded = async <T>(text: string, statement: () => Promise<T>): Promise<T> => {
    if (text.startsWith('ROLLBACK')) failure = undefined;
    throwIfFailed();
    try {
      return await statement();
    } catch (error) {
      failure = { error };
      throw error;
    }
  };
  const sql: MysqlSql = {
    ...inner,
    rows: <Row>(text: string, ...values: unknown[]) => guarded(text, () => inner.rows<Row>(text, ...values)),
    run: (text, ...values) => guarded(text, () => inner.run(text, ...values)),
  };
  return { sql, throwIfFailed };
}

function openingStatements({
  zone = 'UTC',
  lockTimeoutMs,
  statementTimeoutMs,
  readOnly,
  prelude = [],
}: TransactionOptions): string[] {
  const rules = zone === null ? null : findZone(zone);
  if (rules === undefined) throw new RangeError(`There is no time zone ${String(zone)}.`);
  return [
    inTransaction(rules && offsetAt(rules, Date.now()), lockTimeoutMs, statementTimeoutMs),
    // It replaces the transaction that Prisma has begun, whose mode can no longer be changed.
    ...(readOnly ? ['START TRANSACTION READ ONLY'] : []),
    ...prelude,
  ];
}
