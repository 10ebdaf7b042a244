import type { Command } from 'commander';
import { ConfigError } from '../config/error';
import { runDoctor } from '../admin/doctor/run-doctor';
import { describeFinding, type Finding } from '../rules/finding';
import { command, loadContext } from './context';
import { print, printJson } from './terminal';

const LABEL_WIDTH = 9;

export const doctorCommand = command(
  'doctor',
  'Check the settings against the database and RabbitMQ. Changes nothing.',
  ['doctor', 'doctor --config shop.yml --json'],
)
  .option('--json', 'print JSON')
  .action(async ({ json }: { json?: boolean }, invoked: Command) => {
    const findings = await examine(invoked);
    const ok = findings.every(({ level }) => level !== 'fatal');
    if (json) printJson({ ok, findings });
    else print(findings.map(formatFinding).join('\n'));
    if (!ok) process.exitCode = 1;
  });

async function examine(invoked: Command): Promise<Finding[]> {
  try {
    const { environment, settings } = loadContext(invoked);
    return await runDoctor(environment, settings);
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return [{ level: 'fatal', subject: 'settings', message: error.message }];
  }
}

export function formatFinding(finding: Finding): string {
  return (
    finding.level.padEnd(LABEL_WIDTH) +
    describeFinding(finding).replaceAll('\n', `\n${' '.repeat(LABEL_WIDTH)}`)
  );
}
