import { isMysqlUrl } from '../config/urls';
import type { Database, DatabaseOptions } from './database';
import type * as Mysql from './mysql/database';
import { PostgresDatabase } from './postgres/database';

/** Connects at the first statement. MySQL's driver and client are loaded only for a URL that needs them. */
export function openDatabase(url: string, options?: DatabaseOptions): Database {
  if (!isMysqlUrl(url)) return new PostgresDatabase(url, options);
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- import() fails inside a user's jest.
  const { MysqlDatabase } = require('./mysql/database') as typeof Mysql;
  return new MysqlDatabase(url, options);
}
