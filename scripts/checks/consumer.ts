import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inCheckout } from '../checkout';
import { run } from '../servers';

const TYPED = `
  import { ConfigError, createService, type Handler, type Settings } from 'order-timeout';
  import { createPublisher } from 'order-timeout/client';
  import { fireDue, type FiredRow } from 'order-timeout/testing';

  const handler: Handler = async ({ id, dueAt, data, signal }) => [id.length, dueAt.getTime(), data.total, signal.aborted];
  const due = { column: 'createdAt', after: '30m', zone: 'UTC' };
  const settings: Settings = { broker: 'off', rules: { close: { table: 'Order', due, when: 'a', done: 'b', handler } } };

  export async function use(): Promise<FiredRow[]> {
    const service = createService({ settings, logger: console, http: { port: 0 } });
    await service.start().catch((error: unknown) => error instanceof ConfigError);
    await service.scheduleMany([1, '2'], { timeout: '30m' });
    await createPublisher({ url: 'amqp://localhost' }).close();
    // @ts-expect-error A misspelt key.
    createService({ settings: { rules: { close: { table: 'Order', due, wehn: 'a' } } } });
    return (await fireDue({ databaseUrl: 'postgresql://localhost/test', settings, ahead: '31m' })).fired;
  }`;

/** The declarations that are public. One more, or a dependency's, means that an internal type has leaked. */
const PUBLIC_TYPES = [
  'broker/client/index',
  'broker/publish-error',
  'config/error',
  'config/settings-input',
  'index',
  'testing/index',
  'testing/result',
].map((name) => `order-timeout/dist/${name}.d.ts`);

/** Compiles a program against the installed package, as ESM and as CommonJS, with no types of Node's. */
export async function checkTypes(cwd: string): Promise<void> {
  const files = ['typed.mts', 'typed.cts'];
  for (const file of files) writeFileSync(join(cwd, file), TYPED);
  const compilerOptions = { strict: true, noEmit: true, module: 'nodenext', types: [], skipLibCheck: false };
  writeFileSync(join(cwd, 'tsconfig.json'), JSON.stringify({ compilerOptions, files }));
  const listed = await run(process.execPath, [inCheckout('node_modules/.bin/tsc'), '--listFiles'], { cwd });
  const read = listed
    .split('\n')
    .flatMap((path) => /.*node_modules\/(?!typescript\/)(.*)/.exec(path)?.[1] ?? []);
  assert.deepEqual(read.sort(), PUBLIC_TYPES);
}

const USE = `
  (async () => {
    const exported = Object.keys(library).filter((name) => !['default', '__esModule', 'module.exports'].includes(name));
    if (exported.sort().join() !== 'ConfigError,PublishError,createService') throw new Error('It exports ' + exported);
    const service = library.createService({ settings: {} });
    await service.start();
    await service.schedule('A-2', { timeout: '1d' });
    await service.stop();
    await fireDue({ databaseUrl: process.env.DATABASE_URL, settings: {}, ahead: '1h' });
  })();`;

const PROGRAMS = {
  'library.cjs': `const library = require('order-timeout'); const { fireDue } = require('order-timeout/testing'); ${USE}`,
  'library.mjs': `import * as library from 'order-timeout'; import { fireDue } from 'order-timeout/testing'; ${USE}`,
};

/** Each program must exit by itself, and sooner than an idle connection would close. */
export async function checkLibrary(cwd: string, env: NodeJS.ProcessEnv): Promise<void> {
  for (const [file, code] of Object.entries(PROGRAMS)) {
    writeFileSync(join(cwd, file), code);
    await run(process.execPath, [file], { cwd, env, timeout: 50_000 });
  }
}
