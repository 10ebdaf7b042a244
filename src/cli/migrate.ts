import type { Command } from 'commander';
import { requireDatabaseUrl } from '../config/environment';
import { openDatabase } from '../database/open';
import { command, loadContext } from './context';
import { print, printJson } from './terminal';

export const migrateCommand = command(
  'migrate',
  "Create or update the service's own tables, or those of the namespace.",
  ['migrate'],
)
  .option('--json', 'print JSON')
  .action(async ({ json }: { json?: boolean }, invoked: Command) => {
    const { environment, settings } = loadContext(invoked);
    const db = openDatabase(requireDatabaseUrl(environment), { namespace: settings.namespace });
    const applied = await db.migrate().finally(() => db.close());
    if (json) printJson({ applied });
    else print(applied.length > 0 ? `Applied ${applied.join(', ')}.` : 'The database is up to date.');
  });
