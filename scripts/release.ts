import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { inCheckout } from './checkout';
import { run, temporaryFolder } from './servers';

export const RELEASES = { '0.1.0': 'a3bfed2' };

/** Builds an earlier release from git's history, on this checkout's dependencies. Resolves to its command's file. */
export async function buildRelease(version: keyof typeof RELEASES): Promise<string> {
  const parent = temporaryFolder('release');
  const cwd = join(parent, version);
  // The build keeps its state in node_modules, so the release gets a folder of its own below ours.
  mkdirSync(join(cwd, 'node_modules'), { recursive: true });
  symlinkSync(inCheckout('node_modules'), join(parent, 'node_modules'));
  symlinkSync(inCheckout('node_modules/.bin'), join(cwd, 'node_modules/.bin'));
  await run('git', ['archive', '-o', join(parent, 'source.tar'), RELEASES[version]], { cwd: inCheckout() });
  await run('tar', ['xf', '../source.tar'], { cwd });
  await run(process.execPath, ['--import', 'tsx', 'scripts/build.ts'], { cwd });
  return join(cwd, 'dist/cli/main.js');
}
