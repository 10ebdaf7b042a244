import type { Command } from 'commander';
import { requireDatabaseUrl } from '../config/environment';
import { migrate } from '../database/migrate';
import { command, loadContext } from './context';
import { print, printJson } from './terminal';

export const migrateCommand = command(
  'migrate',
  'Create or update the tables in the schema order_timeout, or in that of the namespace.',
  ['migrate'],
)
  .option('--json', 'print JSON')
  .action(async ({ json }: { json?: boolean }, invoked: Command) => {
    const { environment, settings } = loadContext(invoked);
    const applied = await migrate(requireDatabaseUrl(environment), settings.namespace);
    if (json) printJson({ applied });
    else print(applied.length > 0 ? `Applied ${applied.join(', ')}.` : 'The database is up to date.');
  });
