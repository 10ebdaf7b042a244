import { Pool } from 'pg';
import { migrate } from '../../dist/database/postgres/migrate';
import { createDatabase, createVhost } from '../../scripts/servers';
import { checkOutcome, createStock, loadOrders } from './orders';
import { startRedis, type Redis, type Servers } from './servers';

/** Enough for the checkouts that queue up behind a locked stock row. */
export const SHOP_CONNECTIONS = 20;
/** The `application_name` of the shop's own connections. */
export const SHOP_APPLICATION = 'shop';

/** Where `orders`, `order_items` and `stock` are. */
export interface Tables {
  schema: string;
  idType: 'text' | 'bigint';
  /** SQL that runs with each batch, whose orders it names as `$ids`. */
  couponStep?: string;
}

/** The tables that a run closes orders in. */
export interface Shop {
  tables: Tables;
  /** What the product needs in its settings file for them. */
  settings?: string;
  /** A first guess at the time that loading an order takes, and that `settle` takes besides. */
  setUp: { loadMsPerOrder: number; settleMs: number };
  /** A database with no trace of an earlier run. */
  open(servers: Servers): Promise<{ url: string; drop(): Promise<void> }>;
  createStock(pool: Pool): Promise<void>;
  /** Places orders with one deadline, and resolves to their ids. */
  loadOrders(pool: Pool, count: number, dueAtMs: number): Promise<string[]>;
  /** Throws if an order, its history or its stock is wrong. */
  checkOutcome(pool: Pool): Promise<void>;
}

export const BUNDLED_SHOP: Shop = {
  tables: { schema: 'order_timeout', idType: 'text' },
  setUp: { loadMsPerOrder: 0.05, settleMs: 1000 },
  open: ({ postgres }) => createDatabase(postgres.url),
  createStock,
  loadOrders: (pool, count, dueAtMs) => loadOrders(pool, (dueAtMs % 36 ** 5).toString(36), count, dueAtMs),
  checkOutcome,
};

export interface Addresses {
  databaseUrl: string;
  amqpUrl: string;
  redisPort: number;
  tables: Tables;
}

/** The database, vhost and Redis of one run. */
export interface Stage extends Addresses {
  servers: Servers;
  redis: Redis;
  /** The shop's own connections. */
  pool: Pool;
}

/** Runs `work` on a new stage, checks the stock and the history, and drops the stage. */
export async function onStage<T>(
  servers: Servers,
  work: (stage: Stage) => Promise<T>,
  shop = BUNDLED_SHOP,
): Promise<T> {
  const [database, vhost, redis] = await Promise.all([
    shop.open(servers),
    createVhost(servers.rabbit),
    startRedis(),
  ]);
  const pool = new Pool({
    connectionString: database.url,
    max: SHOP_CONNECTIONS,
    idleTimeoutMillis: 0,
    application_name: SHOP_APPLICATION,
    options: '-c search_path=order_timeout',
  });
  // Dropping the database ends connections that are still closing.
  pool.on('error', () => undefined);
  try {
    await migrate(database.url);
    await shop.createStock(pool);
    const addresses = { databaseUrl: database.url, amqpUrl: vhost.url, redisPort: redis.port };
    const result = await work({ ...addresses, tables: shop.tables, servers, redis, pool });
    await shop.checkOutcome(pool);
    return result;
  } finally {
    await pool.end();
    await Promise.all([database.drop(), vhost.drop(), redis.stop()]);
  }
}

/** Leaves the tables as they would be had the orders been placed a while ago: vacuumed, analyzed and on disk. */
export async function settle({ pool }: Stage): Promise<void> {
  await pool.query('VACUUM ANALYZE');
  await pool.query('CHECKPOINT');
}
