import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { CLI } from '../../scripts/servers';
import { useEnvironment } from '../support';

const env = useEnvironment();

test('a command whose reader has gone ends quietly', async () => {
  const child = spawn(process.execPath, [CLI, 'migrate'], {
    cwd: __dirname,
    env: { DATABASE_URL: env.databaseUrl },
  });
  child.stdout.destroy();

  const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'exit')]);

  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
});

test('status does not say that orders are closing while no replica runs', async () => {
  await env.cli(['migrate']);

  expect(await env.cli(['status'])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^Nothing can close: no replica is running/),
  });
});
