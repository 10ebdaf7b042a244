import type { Catalog } from './catalog';
import type { Checks } from './checks';
import type { Dialect } from './dialect';
import type { FiringSteps } from './firing-steps';
import type { Prisma } from './generated/client';
import type { OwnTables } from './own-tables';
import type { Store } from './store';
import type { Survey } from './survey';

/** All that differs between the databases. The rest of the service is written once, against this. */
export interface Backend {
  dialect: Dialect;
  catalog: Catalog;
  firing: FiringSteps;
  store: Store;
  checks: Checks;
  survey: Survey;
  /** The migrations create the tables of the bundled shop. */
  hasBundledShop: boolean;
}

export interface Sql {
  namespace: string | undefined;
  /** The URL's `?schema=`. */
  shopSchema: string | undefined;
  own: OwnTables;
  readonly backend: Backend;
  rows<Row>(text: string, ...values: unknown[]): Promise<Row[]>;
  /** Resolves to the number of rows affected. */
  run(text: string, ...values: unknown[]): Promise<number>;
}

export interface Transaction extends Sql {
  /** Only here, because Prisma shifts a `timestamptz` in any session zone but UTC. */
  models: Prisma.TransactionClient;
}

export interface TransactionOptions {
  /** UTC unless given. `null` keeps the database's own. */
  zone?: string | null;
  lockTimeoutMs?: number;
  statementTimeoutMs?: number;
  readOnly?: boolean;
  /** Further statements in the database's own SQL, without parameters, sent along with the settings. */
  prelude?: string[];
}

export interface DatabaseOptions {
  connections?: number;
  /** The part of the URL's `connection_limit` that this pool may take, where a process has several. */
  share?: number;
  namespace?: string;
}

export interface Database extends Sql {
  /** The URL's `connection_limit`. */
  readonly connectionLimit: number | undefined;
  transaction<T>(work: (tx: Transaction) => Promise<T>, options?: TransactionOptions): Promise<T>;
  /** The names of the migrations that it lacks. Throws a `ConfigError` where this version cannot work with it. */
  pendingMigrations(): Promise<string[]>;
  /** Applies them, and resolves to their names. */
  migrate(): Promise<string[]>;
  close(): Promise<void>;
}
