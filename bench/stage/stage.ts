import { Pool } from 'pg';
import { migrate } from '../../dist/database/postgres/migrate';
import { createDatabase, createVhost } from '../../scripts/servers';
import { checkOutcome, createStock } from './orders';
import { startRedis, type Redis, type Servers } from './servers';

/** Enough for the checkouts that queue up behind a locked stock row. */
export const SHOP_CONNECTIONS = 20;

export interface Addresses {
  databaseUrl: string;
  amqpUrl: string;
  redisPort: number;
}

/** The database, vhost and Redis of one run. */
export interface Stage extends Addresses {
  servers: Servers;
  redis: Redis;
  /** The shop's own connections. */
  pool: Pool;
}

/** Runs `work` on a new stage, checks the stock and the history, and drops the stage. */
export async function onStage<T>(servers: Servers, work: (stage: Stage) => Promise<T>): Promise<T> {
  const [database, vhost, redis] = await Promise.all([
    createDatabase(servers.postgres.url),
    createVhost(servers.rabbit),
    startRedis(),
  ]);
  const pool = new Pool({
    connectionString: database.url,
    max: SHOP_CONNECTIONS,
    idleTimeoutMillis: 0,
    options: '-c search_path=order_timeout',
  });
  // Dropping the database ends connections that are still closing.
  pool.on('error', () => undefined);
  try {
    await migrate(database.url);
    await createStock(pool);
    const addresses = { databaseUrl: database.url, amqpUrl: vhost.url, redisPort: redis.port };
    const result = await work({ ...addresses, servers, redis, pool });
    await checkOutcome(pool);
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
