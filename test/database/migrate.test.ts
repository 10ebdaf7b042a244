import { useEnvironment } from '../support';

const env = useEnvironment();

const pretendApplied = (name: string) =>
  env.sql(
    `INSERT INTO order_timeout._prisma_migrations (id, checksum, migration_name, finished_at)
     VALUES (gen_random_uuid(), '', $1, now())`,
    [name],
  );

beforeAll(() => env.cli(['migrate']));

test('it runs beside a later release whose migrations only add', async () => {
  await pretendApplied('9000_add_a_column');
  expect(await env.cli(['migrate'])).toMatchObject({ code: 0, stdout: 'The database is up to date.\n' });
  expect(await (await env.serve()).stop()).toBe(0);
});

test.each(['migrate', 'serve', 'serve --no-migrate', 'serve --dry-run --once', 'pause', 'doctor'])(
  '%s refuses a schema to which a later release has applied a breaking migration',
  async (command) => {
    await pretendApplied('9001_drop_a_table_breaking');
    const { code, stdout, stderr } = await env.cli(command.split(' '));
    expect(stdout + stderr).toMatch(/order_timeout is too new .* 9001_drop_a_table_breaking.* Upgrade/);
    expect(code).toBe(1);
  },
);
