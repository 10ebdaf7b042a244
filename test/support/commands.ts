import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { CLI, startService } from '../../scripts/servers';

interface CommandOptions {
  /** Written to order-timeout.yml in the command's folder. */
  config?: string | object;
  /** An undefined value unsets a variable. */
  env?: NodeJS.ProcessEnv;
  /** The default is a new empty folder. */
  cwd?: string;
}

export type ServeOptions = CommandOptions & {
  args?: string[];
  ready?: boolean;
  command?: [string, ...string[]];
};
export type CliOptions = CommandOptions;

function prepareFolder({ config, cwd }: CommandOptions) {
  const folder = cwd ?? mkdtempSync(join(tmpdir(), 'order-timeout-command-'));
  if (config !== undefined) {
    writeFileSync(join(folder, 'order-timeout.yml'), typeof config === 'string' ? config : stringify(config));
  }
  return { folder, remove: () => cwd ?? rmSync(folder, { recursive: true, force: true }) };
}

/** Runs the real `order-timeout serve`. An environment's own `serve` also gives it the servers, and stops it. */
export async function serve(options: ServeOptions = {}) {
  const { folder, remove } = prepareFolder(options);
  try {
    const service = await startService({ env: {}, ...options, cwd: folder });
    service.process.once('exit', remove);
    return service;
  } catch (error) {
    remove();
    throw error;
  }
}

/** Runs `order-timeout` to its end. An environment's own `cli` also gives it the servers. */
export function cli(args: string[], options: CliOptions = {}) {
  const { folder, remove } = prepareFolder(options);
  const env = { PATH: process.env.PATH, PORT: '0', ...options.env };
  const limits = { timeout: 90_000, killSignal: 'SIGKILL', maxBuffer: 2 ** 28 } as const;
  return new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve) => {
    const child = execFile(
      process.execPath,
      [CLI, ...args],
      { cwd: folder, env, ...limits },
      (_, stdout, stderr) => {
        remove();
        resolve({ code: child.exitCode, stdout, stderr });
      },
    );
  });
}
