import { eventually, OWN_RULE, OWN_TABLES, ownTables, sleep, useEnvironment } from '../support';

const env = useEnvironment();
const own = ownTables(env);
let service;
let lastId = 0;

beforeAll(async () => {
  await env.sql(`${OWN_TABLES}
    CREATE TABLE sales.coupons (order_id bigint PRIMARY KEY, used boolean);
    CREATE TABLE sales.audit (order_id bigint, available int)`);
  const then = [
    'UPDATE sales.coupons SET used = false WHERE order_id = ANY($1)',
    `SELECT pg_sleep(0.4) FROM sales.orders WHERE id = ANY($1) AND note = 'slow'`,
    `INSERT INTO sales.audit SELECT order_id, available FROM sales.lines JOIN sales.stock ON sku = sku_code
     WHERE order_id = ANY($1) AND sku = 'audited'`,
    `UPDATE sales.coupons SET used = false WHERE -order_id = ANY($1)`,
  ];
  config = { sweep: '200ms', rules: { close: { ...OWN_RULE, then } } };
  service = await env.serve({ config });
});
let config;

/** Due orders, each with one unit of every SKU in its list. */
async function place(skusOfEach: string[][], note = null) {
  const ids = skusOfEach.map(() => ++lastId);
  const lines = skusOfEach.flatMap((skus, index) => skus.map((sku) => ({ id: ids[index], sku })));
  await env.sql(
    `WITH line AS (INSERT INTO sales.lines SELECT id, sku, 1, 1 FROM json_to_recordset($1) l(id int, sku text))
     INSERT INTO sales.orders (id, created_at, note) SELECT unnest($2::int[]), now() - interval '31 minutes', $3`,
    [JSON.stringify(lines), ids, note],
  );
  return ids;
}

const addStock = (...skus: string[]) =>
  env.sql('INSERT INTO sales.stock SELECT unnest($1::text[]), 1, 100000, 0', [skus]);
const openAmong = async (ids) =>
  (await env.sql('SELECT id::int FROM sales.orders WHERE id = ANY($1) AND status = 0 ORDER BY 1', [ids])).map(
    ({ id }) => id,
  );
const allClose = (ids) => eventually(async () => expect(await openAmong(ids)).toEqual([]), 60_000);
const buy = (sku: string) => `UPDATE sales.stock SET version = version + 1 WHERE sku = '${sku}';`;

async function lockFor(sql: string) {
  const client = await env.connect();
  await client.query(`BEGIN; ${sql}`);
  return client;
}

/** Runs the statement again and again. `stop` resolves to the errors that it met. */
async function keepRunning(sql: () => string) {
  const client = await env.connect();
  const errors = [];
  let running = true;
  const loop = (async () => {
    while (running) await client.query(sql()).catch((error) => errors.push(error.code));
  })();
  return { pid: client.processID, stop: () => ((running = false), loop.then(() => errors)) };
}

/** How often the service was seen waiting for `holder`, and how often the buyer was queued behind it meanwhile. */
async function watchWaits(holder, buyerPid: number, until: () => Promise<unknown>) {
  const seen = { waits: 0, buyerBehind: 0 };
  let watching = true;
  const done = until().finally(() => (watching = false));
  while (watching) {
    const waiters = await env.sql(
      `SELECT pid = ANY(pg_blocking_pids($2)) AND $1 = ANY(pg_blocking_pids(pid)) AS behind
       FROM pg_stat_activity WHERE datname = current_database() AND $1 = ANY(pg_blocking_pids(pid))`,
      [holder.processID, buyerPid],
    );
    seen.waits += waiters.length;
    seen.buyerBehind += waiters.filter(({ behind }) => behind).length;
    await sleep(10);
  }
  await done;
  return seen;
}

test('while one stock row is locked, exactly its orders wait, and no buyer of another queues behind it', async () => {
  await addStock('a', 'z');
  const holder = await lockFor(buy('z'));
  const buyer = await keepRunning(() => `${buy('a')} SELECT pg_sleep(0.002)`);
  const ids = await place(Array.from({ length: 400 }, (_, index) => (index % 5 ? ['a'] : ['a', 'z'])));
  const onZ = ids.filter((_, index) => index % 5 === 0);

  // By the fourth attempt the retry has begun to queue for the row.
  const seen = await watchWaits(holder, buyer.pid, () =>
    eventually(async () => {
      expect(await openAmong(ids)).toEqual(onZ);
      const holds = await env.sql(
        `SELECT row_id::int, reason FROM order_timeout.holds WHERE attempts > 3 ORDER BY 1`,
      );
      expect(holds).toEqual(
        onZ.map((row_id) => ({ row_id, reason: expect.stringContaining('sales.stock: z') })),
      );
    }, 60_000),
  );

  expect(seen.waits).toBeGreaterThan(10);
  expect(seen.buyerBehind).toBe(0);
  expect(await buyer.stop()).toEqual([]);
  await holder.query('COMMIT');
  await allClose(ids);
  expect(await own.stock('z')).toEqual([{ locked: 100000 - 80, available: 80 }]);
  await eventually(async () => expect(await env.sql('SELECT FROM order_timeout.holds')).toEqual([]));
});

test('a checkout that holds one row of an order, and asks for another, loses no deadlock', async () => {
  await addStock('1', '2', '3', '4');
  for (let round = 0; round < 3; round++) {
    const [second, third, checkout] = await Promise.all(['2', '3', '4'].map((sku) => lockFor(buy(sku))));
    const ids = await place([['1', '2', '3', '4']]);
    const blocked = `SELECT FROM pg_stat_activity WHERE pg_blocking_pids(pid) && $1`;
    while (
      (await env.sql(blocked, [[second, third, checkout].map(({ processID }) => processID)])).length === 0
    );

    await Promise.all([
      sleep(350).then(() => second.query('COMMIT')),
      sleep(700).then(() => third.query('COMMIT')),
      checkout.query(`${buy('1')} COMMIT`),
    ]);

    await allClose(ids);
  }
});

test('buyers who lock 40 rows in descending order lose no deadlock, and orders go on closing', async () => {
  const skus = Array.from({ length: 40 }, (_, index) => `d${String(index).padStart(2, '0')}`);
  await addStock(...skus);
  const some = (count: number) => skus.filter(() => Math.random() < count / skus.length);
  const buyers = await Promise.all(
    Array.from({ length: 8 }, () =>
      keepRunning(() => `${some(4).reverse().map(buy).join('')} SELECT pg_sleep(0.01)`),
    ),
  );

  const ids = await place(
    Array.from({ length: 300 }, (_, index) => [skus[index % 40], skus[(index * 7 + 1) % 40]]),
  );

  await allClose(ids).finally(async () =>
    expect((await Promise.all(buyers.map(({ stop }) => stop()))).flat()).toEqual([]),
  );
});

test('a stock row that slow checkouts never leave free is still reached', async () => {
  await addStock('hot');
  const buyers = await Promise.all(
    [1, 2, 3].map(() => keepRunning(() => `${buy('hot')} SELECT pg_sleep(0.3)`)),
  );

  await allClose(await place([['hot'], ['hot']])).finally(() =>
    Promise.all(buyers.map(({ stop }) => stop())),
  );

  expect(await own.stock('hot')).toEqual([{ locked: 100000 - 2, available: 2 }]);
});

test.each([
  ['before', 1],
  ['after', -1],
])('a locked row of a `then` %s the release holds up its own order alone', async (which, sign) => {
  await addStock(which);
  await env.sql('INSERT INTO sales.coupons VALUES ($1, true)', [sign * (lastId + 1)]);
  const holder = await lockFor('SELECT FROM sales.coupons FOR UPDATE');
  const buyer = await keepRunning(() => `${buy(which)} SELECT pg_sleep(0.002)`);
  const ids = await place(Array.from({ length: 30 }, () => [which]));

  await eventually(async () => expect(await openAmong(ids)).toEqual([ids[0]]));

  const { body } = await service.request('GET', `/v1/rules/close/${ids[0]}`);
  expect([body.state, await buyer.stop()]).toEqual(['blocked', []]);
  await holder.query('COMMIT');
  await allClose(ids);
});

test('a `then` that reads the stock still sees it released', async () => {
  await addStock('audited');

  await allClose(await place([['audited']]));

  expect(await env.sql('SELECT available FROM sales.audit')).toEqual([{ available: 1 }]);
});

test('a slow `then` holds no stock where it need not, and `status` and `doctor` name it', async () => {
  await addStock('beside');
  const ids = await place([['beside']], 'slow');
  const sleeping = `SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'`;
  const stockLocks = `SELECT FROM pg_locks WHERE relation = 'sales.stock'::regclass AND mode <> 'AccessShareLock'`;
  await eventually(async () => {
    const [row] = await env.sql(`SELECT EXISTS (${sleeping}) AS sleeping, EXISTS (${stockLocks}) AS locks`);
    expect(row).toEqual({ sleeping: true, locks: false });
  });
  await allClose(ids);

  const named = /then\[1\] took \d+ ms.*pg_sleep/;
  await eventually(async () => {
    const { problems } = (await service.request('GET', '/v1/status')).body;
    expect(problems).toContainEqual(
      expect.objectContaining({ code: 'slow_then', detail: expect.stringMatching(named) }),
    );
  });
  expect((await env.cli(['doctor'], { config })).stdout).toMatch(named);
});
