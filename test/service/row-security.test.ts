import { eventually, firingOf, OWN_RULE, OWN_TABLES, ownTables, unique, useEnvironment } from '../support';

const env = useEnvironment();
const own = ownTables(env);
const [closer, group, owner] = ['closer', 'group', 'owner'].map((name) => unique(name).replace('-', '_'));
const as = (username: string) => ({
  DATABASE_URL: Object.assign(new URL(env.databaseUrl), { username, password: 'secret' }).href,
});

beforeAll(() =>
  env.sql(`${OWN_TABLES}
    CREATE ROLE ${group}; CREATE ROLE ${owner}; CREATE ROLE ${closer} LOGIN PASSWORD 'secret' IN ROLE ${group};
    CREATE SCHEMA order_timeout AUTHORIZATION ${closer};
    GRANT ALL ON SCHEMA sales, public TO ${closer}, ${owner};
    GRANT ALL ON ALL TABLES IN SCHEMA sales TO ${closer};
    ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO ${closer}, ${owner}`),
);

/** The roles outlive the database, which `useEnvironment` has dropped by the time of an `afterAll` here. */
const dropRoles = () =>
  env.sql(`DROP OWNED BY ${closer}, ${group}, ${owner} CASCADE; DROP ROLE ${closer}, ${group}, ${owner}`);

describe('row-level security', () => {
  afterAll(dropRoles);

  describe('at start', () => {
    const reads = { when: 'status = 0 AND NOT EXISTS (SELECT FROM @ p WHERE p.order_id = orders.id)' };
    const readsView = { when: reads.when.replace('@', '@_view') };
    const calls = { when: 'status = 0 AND NOT @_paid(id)' };
    const updates = { then: ['UPDATE @ SET qty = 0 WHERE order_id = ANY($1)'] };
    const view = 'CREATE VIEW @_view AS SELECT * FROM @;';
    const routine = `CREATE FUNCTION @_paid(bigint) RETURNS boolean LANGUAGE plpgsql
                     AS 'BEGIN RETURN EXISTS (SELECT FROM @ WHERE order_id = $1); END'`;
    const allowAll = `CREATE POLICY everything ON @ TO ${closer} USING (true);`;
    const release = OWN_RULE.release[0];
    /** What is done to a table `@` with a tenant's policy, how the rule uses it, and whose rows are hidden. */
    const CASES: Record<string, [string, object, string?]> = {
      in_when: ['', reads, closer],
      after_comma: ['', { when: reads.when.replace('@', 'sales.lines, @') }, closer],
      orders: ['', { table: '@', id: 'order_id' }, closer],
      lines: ['', { release: [{ ...release, from: '@' }] }, closer],
      stock: [
        `CREATE POLICY reading ON @ FOR SELECT USING (true)`,
        {
          release: [
            {
              ...release,
              to: '@',
              match: { sku_code: 'sku_code' },
              subtract: 'qty',
              add: undefined,
              set: undefined,
            },
          ],
        },
        closer,
      ],
      in_then: [`CREATE POLICY reading ON @ FOR SELECT USING (true)`, updates, closer],
      other_role: [`CREATE POLICY everything ON @ TO ${owner} USING (true)`, reads, closer],
      in_function: [routine, calls, closer],
      invoker_view: [`${view} ALTER VIEW @_view SET (security_invoker = on)`, readsView, closer],
      view_owner: [`${allowAll} ${view} ALTER VIEW @_view OWNER TO ${owner}`, readsView, owner],
      function_owner: [
        `${allowAll} ${routine} SECURITY DEFINER; ALTER FUNCTION @_paid OWNER TO ${owner}`,
        calls,
        owner,
      ],
      forced: [`ALTER TABLE @ OWNER TO ${closer}, FORCE ROW LEVEL SECURITY`, reads, closer],
      restrictive: [`${allowAll} CREATE POLICY live ON @ AS RESTRICTIVE USING (qty > 0)`, reads, closer],
      allow_all: [allowAll, { ...reads, ...updates }],
      by_group: [`CREATE POLICY everything ON @ FOR SELECT TO ${group} USING (true)`, reads],
      restricts_deletes: [
        `${allowAll} CREATE POLICY keep ON @ AS RESTRICTIVE FOR DELETE USING (false)`,
        reads,
      ],
      called: [
        `CREATE POLICY reading ON @ FOR SELECT USING (true)`,
        {
          table: '@',
          id: 'order_id',
          set: undefined,
          done: 'status = 4',
          call: { url: 'http://127.0.0.1:1/never' },
        },
      ],
      owned: [`ALTER TABLE @ OWNER TO ${closer}`, reads],
      exempt_view: [view, readsView],
      exempt_function: [`${routine} SECURITY DEFINER`, calls],
      inserted: ['', { then: ['INSERT INTO @ (order_id) SELECT unnest($1)'] }],
      partition: [
        `CREATE TABLE @_all (LIKE @) PARTITION BY LIST (qty); ALTER TABLE @_all ATTACH PARTITION @ DEFAULT;
         ALTER TABLE @_all ENABLE ROW LEVEL SECURITY; CREATE POLICY everything ON @_all USING (true)`,
        { when: reads.when.replace('@', '@_all') },
      ],
      policy_subquery: [
        `${allowAll} CREATE TABLE @_members (qty int); ALTER TABLE @_members ENABLE ROW LEVEL SECURITY;
         CREATE POLICY members ON @ USING (qty IN (SELECT qty FROM @_members))`,
        reads,
      ],
    };
    const base = { table: 'sales.orders', due: OWN_RULE.due, when: 'status = 0', set: 'status = 4' };
    const rules = Object.fromEntries(
      Object.entries(CASES).map(([name, [, change]]) => [
        name,
        JSON.parse(JSON.stringify({ ...base, ...change }).replaceAll('@', `t_${name}`)),
      ]),
    );
    const options = () => ({ config: { defaultTable: 'sales.orders', rules }, env: as(closer) });
    const fatal = async () =>
      JSON.parse((await env.cli(['doctor', '--json'], options())).stdout).findings.filter(
        ({ level }) => level === 'fatal',
      );
    let found;

    beforeAll(async () => {
      for (const [name, [change]] of Object.entries(CASES)) {
        await env.sql(
          `CREATE TABLE @ (order_id bigint PRIMARY KEY, sku_code text UNIQUE, warehouse_id int, qty int, status int, created_at timestamptz);
           ALTER TABLE @ ENABLE ROW LEVEL SECURITY;
           CREATE POLICY tenant ON @ USING (warehouse_id = current_setting('app.tenant', true)::int);
           ${change}`.replaceAll('@', `t_${name}`),
        );
      }
      found = await fatal();
    });

    test.each(Object.entries(CASES))('%s', (name, [, , role]) => {
      const about = found.filter(({ subject }) => subject.split('.')[1] === name);

      expect(about.map(({ message }) => message)).toEqual(
        role ? [expect.stringContaining(`can hide rows of public.t_${name} from ${role}`)] : [],
      );
    });

    test('serve refuses, and the policies that it prints are enough', async () => {
      const { code, stderr } = await env.cli(['serve'], options());
      expect(code).toBe(1);

      await env.sql(stderr.match(/CREATE POLICY .*;/g).join('\n'));

      expect(await fatal()).toMatchObject([
        { subject: 'rules.restrictive', fix: expect.stringContaining(`ALTER ROLE ${closer} BYPASSRLS;`) },
      ]);
      await env.sql(`ALTER ROLE ${closer} BYPASSRLS`);
      expect(await fatal()).toEqual([]);
      await env.sql(`ALTER ROLE ${closer} NOBYPASSRLS`);
    });
  });

  test('turned on while the service runs, it stops the rule until a policy shows every row', async () => {
    // No text names the table, so only the running transaction can tell that it was read.
    await env.sql(`CREATE FUNCTION is_paid(id bigint) RETURNS boolean LANGUAGE plpgsql AS $$ DECLARE paid boolean; BEGIN
      EXECUTE format('SELECT count(*) > 0 FROM %s WHERE order_id = $1', 'sales.payments') INTO paid USING id; RETURN paid; END $$`);
    const config = {
      sweep: '200ms',
      rules: { close: { ...OWN_RULE, when: 'status = 0 AND NOT is_paid(id)' } },
    };
    const service = await env.serve({ config, env: as(closer) });
    const steps = [
      [
        'ALTER TABLE sales.payments ENABLE ROW LEVEL SECURITY',
        'CREATE POLICY everything ON sales.payments USING (true)',
        /sales.payments from \w+: no policy/,
      ],
      [
        'CREATE POLICY nothing ON sales.payments AS RESTRICTIVE USING (false)',
        'DROP POLICY nothing ON sales.payments',
        /restrictive policy nothing/,
      ],
    ] as const;

    for (const [index, [hide, show, reason]] of steps.entries()) {
      await env.sql(`INSERT INTO sales.payments VALUES (${index}, true); ${hide}`);
      const [paid, unpaid] = [await own.order({ id: String(index) }), await own.order()];
      await env.publish({ orderId: paid });
      await eventually(() => expect(service.output()).toMatch(reason));
      expect([await own.status(paid), await own.status(unpaid)]).toEqual([0, 0]);

      const status = await env.cli(['status'], { config, env: as(closer) });
      expect([status.code, status.stdout]).toEqual([1, expect.stringMatching(reason)]);

      await env.sql(show);

      await firingOf(env, unpaid, 'close');
      expect(await own.status(paid)).toBe(0);
    }
    await service.stop();
  });
});
