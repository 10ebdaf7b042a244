import { ConfigError } from '../../config/error';
import type { Refusal } from '../catalog';
import type { Sql } from '../database';

export interface Server {
  product: 'MySQL' | 'MariaDB';
  version: string;
  /** `null` where no binary log is written. */
  binlogFormat: string | null;
}

/** SKIP LOCKED came with MySQL 8.0.1, and the collation of our own tables with 8.0.17. */
const OLDEST = { MySQL: '8.0.17', MariaDB: '10.6.0' };

export async function readServer(sql: Pick<Sql, 'rows'>): Promise<Server> {
  type Row = { banner: string; binlogFormat: string | null };
  const [row] = await sql.rows<Row>(
    'SELECT VERSION() AS banner, IF(@@log_bin AND @@sql_log_bin, @@binlog_format, NULL) AS binlogFormat',
  );
  const { banner, binlogFormat } = row as Row;
  return {
    product: /mariadb/i.test(banner) ? 'MariaDB' : 'MySQL',
    version: /^[\d.]+/.exec(banner)?.[0] ?? banner,
    binlogFormat,
  };
}

export function refuseServer({ product, version, binlogFormat }: Server): Refusal | undefined {
  if (version.localeCompare(OLDEST[product], 'en', { numeric: true }) < 0) {
    return {
      message: `${product} ${version} is too old: the service needs SKIP LOCKED, so that it never waits for a checkout.`,
      fix: `Upgrade to ${product} ${OLDEST[product]} or later.`,
    };
  }
  if (binlogFormat !== 'STATEMENT') return undefined;
  return {
    message:
      'binlog_format is STATEMENT, which allows no change under READ COMMITTED. ' +
      'Under any stricter level, closing orders would keep new ones from being inserted.',
    fix: "Run \"SET GLOBAL binlog_format = 'ROW'\", and set the same in the server's option file.",
  };
}

export async function requireUsableServer(sql: Pick<Sql, 'rows'>): Promise<void> {
  const refusal = refuseServer(await readServer(sql));
  if (refusal) throw new ConfigError(`DATABASE_URL: ${refusal.message}\n${refusal.fix}`);
}

/** For a table that a rule reads or changes. A view has no engine. */
export function refuseTable({
  name,
  sql,
  engine,
}: {
  name: string;
  sql: string;
  engine: string | null;
}): Refusal | undefined {
  if (engine === null || engine === 'InnoDB') return undefined;
  return {
    message: `${name} is a ${engine} table, without InnoDB's transactions and row locks, so a crash could close an order and keep its stock.`,
    fix: `Run "ALTER TABLE ${sql} ENGINE = InnoDB".`,
  };
}
