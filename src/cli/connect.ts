import type { Command } from 'commander';
import { Link } from '../broker/link';
import { requireAmqpUrls } from '../config/environment';
import { ConfigError } from '../config/error';
import type { Database } from '../database/database';
import { loadContext, withDatabase, type Context } from './context';

/** Runs a command on the database of an installation that has been started before. */
export function withInstalled<T>(
  invoked: Command,
  work: (db: Database, context: Context) => Promise<T>,
): Promise<T> {
  const context = loadContext(invoked);
  const onceMigrated = async (db: Database): Promise<T> => {
    const pending = await db.pendingMigrations();
    if (pending.length === 0) return work(db, context);
    throw new ConfigError(
      `Migrations are pending: ${pending.join(', ')}. Check that DATABASE_URL and the settings are the service's, or run "order-timeout migrate".`,
    );
  };
  return withDatabase(context.environment, onceMigrated, context.settings.namespace);
}

/** Tries each node once. Where none answers, the work still runs, and the link's `problem` says why. With `broker: off` it gets no link. */
export async function withLink<T>(
  { environment, settings }: Context,
  work: (link: Link | undefined) => Promise<T>,
): Promise<T> {
  if (settings.brokerOff) return work(undefined);
  const urls = requireAmqpUrls(environment);
  const link = new Link(urls, { name: 'order-timeout command', namespace: settings.namespace });
  try {
    await link.tryEachNode();
    return await work(link);
  } finally {
    await link.close();
  }
}
