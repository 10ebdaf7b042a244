// `npm run build`: generates the Prisma clients, compiles src/ and copies its assets. Skips what is up to date.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join, relative } from 'node:path';
import { bin } from '../package.json';

const STATE = 'node_modules/.cache/order-timeout';
const BUILD_INFO = join(STATE, 'tsbuildinfo');

function listFiles(folder: string): string[] {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .sort();
}

function fingerprint(files: string[]): string {
  const hash = createHash('sha1');
  for (const file of files) hash.update(file).update(readFileSync(file));
  return hash.digest('hex');
}

/** Runs `work` unless both the inputs and the output folder are as its last run left them. */
function step(name: string, inputs: string[], output: string, work: (outputIntact: boolean) => void): void {
  const stamp = join(STATE, name);
  const [lastInputs, lastOutput] = existsSync(stamp) ? readFileSync(stamp, 'utf8').split(' ') : [];
  const currentInputs = fingerprint(['package-lock.json', ...inputs]);
  const outputIntact = lastOutput === fingerprint(listFiles(output));
  if (outputIntact && lastInputs === currentInputs) return;
  rmSync(stamp, { force: true });
  work(outputIntact);
  writeFileSync(stamp, `${currentInputs} ${fingerprint(listFiles(output))}`);
}

function runTool(name: string, args: string[], env: NodeJS.ProcessEnv = {}): void {
  const { status, stdout, stderr } = spawnSync(process.execPath, [join('node_modules/.bin', name), ...args], {
    env: { ...process.env, ...env },
    encoding: 'utf8',
  });
  if (status === 0) return;
  console.error(stdout + stderr);
  process.exit(1);
}

function generateClient(schema: string): void {
  // The CLI downloads its schema engine unless it is given the path of one, though `generate` never runs it.
  runTool('prisma', ['generate', '--schema', schema], {
    PRISMA_SCHEMA_ENGINE_BINARY: process.execPath,
    CHECKPOINT_DISABLE: '1',
  });
}

function compile(outputIntact: boolean): void {
  // An incremental tsc neither notices a missing output nor removes that of a deleted source.
  if (!outputIntact) rmSync(BUILD_INFO, { force: true });
  for (const file of listFiles('dist')) {
    const source = join('src', relative('dist', file));
    const typed = source.replace(/\.(m?)(js|d\.ts)$/, '.$1ts');
    if (!existsSync(source) && !existsSync(typed)) rmSync(file);
  }
  runTool('tsc', ['--incremental', '--tsBuildInfoFile', BUILD_INFO]);
  // The page's script is for a browser. `npm run check` checks its types, which would double the time here.
  runTool('tsc', ['-p', 'src/http/dashboard', '--noCheck', '--noResolve']);
  cpSync('src', 'dist', { recursive: true, filter: (path) => !/(\.m?ts|tsconfig\.json)$/.test(path) });
  for (const file of Object.values(bin).filter(existsSync)) chmodSync(file, 0o755);
}

process.chdir(join(__dirname, '..'));
mkdirSync(STATE, { recursive: true });
for (const [name, folder] of Object.entries({ generate: '', 'generate-mysql': 'mysql' })) {
  const schema = join('prisma', folder, 'schema.prisma');
  step(name, [schema], join('src/database', folder, 'generated'), () => generateClient(schema));
}
step('compile', ['tsconfig.json', ...listFiles('src')], 'dist', compile);
