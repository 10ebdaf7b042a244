import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { scripts } from '../../package.json';
import { inCheckout } from '../../scripts/checkout';
import { run, temporaryFolder } from '../../scripts/servers';
import { parseSettings } from '../../src/config/load-settings';
import { cli, SECRET } from '../support';
import { PAGES, snippets } from './pages';

/** A snippet may show only a part of a rule, or of a release. */
function asSettings(part) {
  if (['rules', 'webhooks', 'broker', 'namespace', 'messageId'].some((key) => key in part)) return part;
  const release = {
    from: 'lines',
    order: 'order_id',
    quantity: 'qty',
    to: 'stock',
    match: { sku: 'sku' },
    add: 'free',
  };
  const action = part.call ? { done: 'closed' } : { set: 'closed = true' };
  const rule = { table: 'orders', due: { column: 'due_at' }, when: 'NOT closed', ...action };
  return { rules: { close: { ...rule, ...(part.order ? { release: [{ ...release, ...part }] } : part) } } };
}

test.each(snippets('yaml'))('the settings in %s are valid (%#)', (_page, code) => {
  const variables = { HOOK_SECRET: SECRET, SHOP_TOKEN: 'token' };
  expect(() => parseSettings(stringify(asSettings(parse(code))), { variables })).not.toThrow();
});

test('every command, flag and npm script in a shell snippet exists', async () => {
  const shell = snippets('sh')
    .map(([, code]) => code)
    .join('');
  execFileSync('bash', ['-n'], { input: shell });
  for (const [, name] of shell.matchAll(/^npm run ([\w:]+)/gm)) expect(scripts).toHaveProperty([name]);
  const uses = [...shell.matchAll(/^(?:npx )?order-timeout (\w+)([^#\n]*)/gm)];
  expect(uses.length).toBeGreaterThan(20);

  for (const command of new Set(uses.map(([, name]) => name))) {
    const { stdout } = await cli([command, '--help']);
    expect(stdout).toContain(`Usage: order-timeout ${command}`);
    const flags = uses.flatMap(([, name, rest]) => (name === command && rest.match(/--[\w-]+/g)) || []);
    expect(stdout.match(/--[\w-]+/g)).toEqual(expect.arrayContaining(flags));
  }
});

test("the users' TypeScript passes a strict compiler, and their JavaScript parses", async () => {
  const cwd = temporaryFolder('snippets');
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(inCheckout(), join(cwd, 'node_modules/order-timeout'));
  symlinkSync(inCheckout('node_modules/@types'), join(cwd, 'node_modules/@types'));
  const theirs =
    'declare const order: { id: string }; declare function cancelOrder(id: string): Promise<void>;\n';
  const pages = PAGES.filter((page) => page !== 'docs/contributing.md');
  const files = snippets('ts', pages).map(([, code], index) => {
    writeFileSync(join(cwd, `${index}.mts`), theirs + code);
    return `${index}.mts`;
  });
  expect(files).not.toEqual([]);

  const flags = ['--strict', '--noEmit', '--skipLibCheck', '--module', 'nodenext', '--types', 'node'];
  await run(process.execPath, [inCheckout('node_modules/.bin/tsc'), ...flags, ...files], { cwd });
  for (const [, input] of snippets('js'))
    execFileSync(process.execPath, ['--input-type=module', '--check'], { input });
});
