import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parse } from 'yaml';
import { readExample, sqlFromGuide } from '../examples/example';
import { eventually, MESSAGES_ONLY, metric, unique, useEnvironment } from '../support';
import { describeEachServer } from './servers';

const EXAMPLE = parse(readExample('mysql-mall/order-timeout.yml')).rules['close-unpaid'];

/** What Spring's default converter makes of a `Long`. */
const JAVA_LONG =
  'aced00057372000e6a6176612e6c616e672e4c6f6e673b8be490cc8f23df0200014a000576616c7565' +
  '787200106a6176612e6c616e672e4e756d62657286ac951d0b94e08b0200007870';

describeEachServer((server) => {
  const users: string[] = [];
  const cwd = mkdtempSync(join(tmpdir(), 'mall-'));
  afterAll(async () => {
    rmSync(cwd, { recursive: true });
    for (const user of users) await env.sql(`DROP USER ${user}`);
  });
  const env = useEnvironment({ server });
  const column = async (query: string) => (await env.sql(query)).map((row) => Object.values(row)[0]);
  let service, config;
  let published = 0;

  const grantsFor = (user: string, comment: string) =>
    sqlFromGuide(comment, 'mysql').replaceAll('closer', user).replaceAll(' shop.', ` ${env.databaseName}.`);

  /** A user with one of the guide's sets of grants, and no others. */
  async function createUser(comment: string) {
    const [username, password] = [unique('closer').replace('-', ''), unique('password')];
    await env.sql(grantsFor(username, comment).replace('change-me', password));
    users.push(username);
    return { username, url: Object.assign(new URL(env.databaseUrl), { username, password }).href };
  }

  async function wakeUp(...ids: number[]) {
    for (const id of ids) {
      const body = Buffer.from(JAVA_LONG + id.toString(16).padStart(16, '0'), 'hex');
      await env.publish(body, '', { contentType: 'application/x-java-serialized-object' });
    }
    published += ids.length;
    await eventually(async () => expect(await metric(service, 'wake_ups_total', '"done"')).toBe(published));
  }

  beforeAll(() => env.sql(readExample('mysql-mall/schema.sql') + readExample('mysql-mall/data.sql')));

  test('init drafts the rule, and with the rest of the example doctor has nothing against it', async () => {
    expect(await env.cli(['init'], { cwd })).toMatchObject({ stderr: '' });
    const draft = parse(readFileSync(join(cwd, 'order-timeout.yml'), 'utf8')).rules['close-unpaid'];
    const { belowZero, ...release } = EXAMPLE.release[0];
    expect(draft).toMatchObject({
      table: 'shop_order',
      due: { column: 'create_time', after: { sql: expect.stringContaining('unpaid_minutes'), unit: 'm' } },
      when: 'status = 0',
      set: expect.stringMatching(/^status = 4/),
      release: [release],
    });

    const [due, then] = [{ ...draft.due, zone: EXAMPLE.due.zone }, EXAMPLE.then];
    const rule = { ...draft, due, then, since: undefined, release: [{ ...draft.release[0], belowZero }] };
    for (const checked of [rule, EXAMPLE]) {
      const doctor = await env.cli(['doctor'], { config: { rules: { 'close-unpaid': checked } } });
      expect(doctor).toMatchObject({ code: 0, stdout: expect.not.stringMatching(/^warning +rules/m) });
    }
    config = { rules: { 'close-unpaid': rule }, ...MESSAGES_ONLY };
  });

  test("with the guide's grants, overdue orders give back their stock, coupon and points once", async () => {
    const migrator = await createUser('Grants for a service that migrates');
    expect(await env.cli(['migrate'], { env: { DATABASE_URL: migrator.url } })).toMatchObject({ code: 0 });
    const { username, url } = await createUser('The least grants');
    await env.sql((await column(grantsFor(username, "Grants on the service's own tables"))).join(''));
    service = await env.serve({ config, args: ['--no-migrate'], env: { DATABASE_URL: url } });

    await wakeUp(1, 2, 3, 1, 2);

    expect(await column('SELECT status FROM shop_order ORDER BY id')).toEqual([4, 4, 1, 0]);
    expect(await column('SELECT locked_stock FROM sku_stock ORDER BY id')).toEqual([3, 0]);
    expect(await column('SELECT used FROM customer_coupon ORDER BY id')).toEqual([0, 1, 1]);
    expect(await column('SELECT points FROM customer ORDER BY id')).toEqual([600, 0]);
    expect(await column('SELECT source FROM order_timeout_history')).toEqual(['message', 'message']);
    expect(
      await column(`SELECT id FROM shop_order
                    WHERE ABS(TIMESTAMPDIFF(MINUTE, modify_time, UTC_TIMESTAMP() + INTERVAL 8 HOUR)) < 10`),
    ).toEqual(['1', '2']);
  });

  test('a timeout that is lowered in the settings table applies to an open order', async () => {
    expect((await service.request('GET', '/v1/rules/close-unpaid/4')).body.state).toBe('waiting');
    await env.sql('UPDATE order_setting SET unpaid_minutes = 30');

    await wakeUp(4);

    expect(await column('SELECT status FROM shop_order WHERE id = 4')).toEqual([4]);
    expect(await column('SELECT points FROM customer ORDER BY id')).toEqual([600, 70]);
  });
});
