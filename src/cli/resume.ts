import type { Command } from 'commander';
import { resume } from '../firing/pause';
import { withInstalled } from './connect';
import { command } from './context';
import { print, printJson } from './terminal';

export const resumeCommand = command('resume', 'End a pause. Whatever fell due meanwhile fires now.', [
  'resume',
])
  .option('--json', 'print JSON')
  .action(async ({ json }: { json?: boolean }, invoked: Command) => {
    await withInstalled(invoked, resume);
    if (json) printJson({ paused: false });
    else print('Resumed.');
  });
