import { eventually, onEachDatabase, RULE, useTables } from './harness';

onEachDatabase((env) => {
  const shop = useTables(env);
  let lastId = 1_000_000;

  beforeAll(async () => {
    await env.sql(
      'CREATE TABLE coupons (id int PRIMARY KEY, order_id bigint, used int); CREATE TABLE trap (id int)',
    );
    const sleeping = env.pick({ postgres: 'pg_sleep(2) IS NULL', mysql: 'sleep(2)' });
    const then = [
      'UPDATE coupons SET used = 0 WHERE order_id IN ($ids)',
      `INSERT INTO trap SELECT CASE WHEN ${sleeping} THEN 1 END FROM orders WHERE id IN ($ids) AND note = 'slow'`,
    ];
    await env.serve({ config: { sweep: '200ms', rules: { close: { ...RULE, then } } } });
  });

  /** Due orders, each with one unit of every SKU in its list. */
  async function place(skusOfEach: string[][], note = 'NULL') {
    const ids = skusOfEach.map(() => String(++lastId));
    const lines = skusOfEach.flatMap((skus, index) => skus.map((sku) => `(${ids[index]}, '${sku}', 1)`));
    await env.sql(`INSERT INTO order_lines VALUES ${lines};
      INSERT INTO orders (id, created_at, note) VALUES ${ids.map((id) => `(${id}, ${env.ago(1860)}, ${note})`)}`);
    return ids;
  }
  const addStock = (...skus: string[]) =>
    env.sql(`INSERT INTO stock VALUES ${skus.map((sku) => `('${sku}', 9000, 0)`)}`);
  const openAmong = async (ids: string[]) =>
    (await env.sql(`SELECT id FROM orders WHERE id IN (${ids}) AND status = 0 ORDER BY 1`)).map(
      ({ id }) => id,
    );
  const allClose = (ids: string[]) =>
    eventually(async () => expect(await openAmong(ids)).toEqual([]), 90_000);
  const buy = (sku: string) => `UPDATE stock SET locked = locked + 1 WHERE sku = '${sku}';`;
  const pause = (seconds: number) =>
    `SELECT ${env.pick({ postgres: 'pg_sleep', mysql: 'sleep' })}(${seconds});`;
  const WAIT_ONE_SECOND = env.pick({
    postgres: 'SET lock_timeout = 1000;',
    mysql: 'SET innodb_lock_wait_timeout = 1;',
  });

  async function lockFor(sql: string) {
    const client = await env.connect();
    await client.query(`BEGIN; ${sql}`);
    return client;
  }

  /** Runs the transaction again and again. The result stops that, and resolves to the errors that it met. */
  async function keepRunning(sql: () => string) {
    const client = await env.connect();
    const errors = [];
    let running = true;
    const loop = (async () => {
      while (running)
        await client
          .query(`BEGIN; ${sql()} COMMIT`)
          .catch(({ message }) => (errors.push(message), client.query('ROLLBACK')));
    })();
    return () => ((running = false), loop.then(() => errors));
  }
  const errorsOf = async (stops) => (await Promise.all(stops.map((stop) => stop()))).flat();

  test('new orders go in beside the orders of a batch under way', async () => {
    await addStock('gaps');
    const checkout = await env.connect();
    const [first] = await place([['gaps']], `'slow'`);
    const isLocked = async () =>
      (await env.sql(`SELECT id FROM orders WHERE id = ${first} FOR UPDATE SKIP LOCKED`)).length === 0;
    await eventually(async () => expect(await isLocked()).toBe(true));

    for (const [id, age] of [
      [lastId - 1, 1870],
      [++lastId, 1860],
      [++lastId, 0],
    ]) {
      await checkout.query(`${WAIT_ONE_SECOND} BEGIN; ${buy('gaps')} INSERT INTO order_lines VALUES (${id}, 'gaps', 1);
        INSERT INTO orders (id, method, created_at) VALUES (${id}, 'cash', ${env.ago(age)});
        INSERT INTO coupons VALUES (${id}, ${id}, 1); COMMIT`);
    }

    await allClose([first]);
    expect(await shop.stock('gaps')).toEqual({ locked: 9002, available: 1 });
  });

  test('while one stock row is locked, exactly its orders wait, and another can be bought meanwhile', async () => {
    await addStock('a', 'z');
    const holder = await lockFor(buy('z'));
    const stop = await keepRunning(() => `${WAIT_ONE_SECOND} ${buy('a')} ${pause(0.02)}`);
    const ids = await place(Array.from({ length: 400 }, (_, index) => (index % 5 ? ['a'] : ['a', 'z'])));
    const onZ = ids.filter((_, index) => index % 5 === 0);

    // By the fourth attempt the retry has queued for the row, for longer than the buyer would wait.
    await eventually(async () => {
      expect(await openAmong(ids)).toEqual(onZ);
      const holds = await env.sql(
        `SELECT row_id, reason FROM ${env.own('holds')} WHERE attempts > 4 ORDER BY 1`,
      );
      expect(holds).toEqual(onZ.map((row_id) => ({ row_id, reason: expect.stringContaining('stock: z') })));
    }, 90_000).finally(() => holder.query('COMMIT'));

    expect(await stop()).toEqual([]);
    await allClose(ids);
    expect([(await shop.stock('a')).available, (await shop.stock('z')).available]).toEqual([400, 80]);
  });

  test('buyers who lock stock in any order, and payments that lock stock first, lose no deadlock', async () => {
    const skus = Array.from({ length: 40 }, (_, index) => `d${String(index).padStart(2, '0')}`);
    await addStock(...skus);
    const some = () => skus.filter(() => Math.random() < 0.1).reverse();
    const first = lastId + 1;
    const touchOrder = () =>
      `UPDATE orders SET note = 'paying' WHERE id = ${first + Math.floor(Math.random() * 600)};`;
    const stops = await Promise.all(
      [1, 2, 3, 4, 5, 6].map(() =>
        keepRunning(() => `${some().map(buy).join('')} ${pause(0.02)} ${touchOrder()}`),
      ),
    );

    const ids = await place(
      Array.from({ length: 600 }, (_, index) => [skus[index % 40], skus[(index * 7 + 1) % 40]]),
    );

    await allClose(ids).finally(async () => expect(await errorsOf(stops)).toEqual([]));
    const [{ released, ordered }] =
      await env.sql(`SELECT (SELECT sum(available) FROM stock WHERE sku LIKE 'd%') AS released,
      (SELECT sum(qty) FROM order_lines WHERE sku_code LIKE 'd%') AS ordered`);
    expect(released).toBe(ordered);
  });

  test('a stock row that slow checkouts never leave free is still reached', async () => {
    await addStock('hot');
    const stops = await Promise.all(
      [1, 2, 3, 4, 5].map(() => keepRunning(() => `${buy('hot')} ${pause(0.3)}`)),
    );

    await allClose(await place([['hot'], ['hot']])).finally(async () =>
      expect(await errorsOf(stops)).toEqual([]),
    );

    expect((await shop.stock('hot')).available).toBe(2);
  });

  test('a locked order, and a locked row of a `then`, hold up their own order alone', async () => {
    await addStock('coupon');
    await env.sql(`INSERT INTO coupons VALUES (1, ${lastId + 1}, 1), (2, ${lastId + 2}, 1)`);
    const waiting = await shop.order({ age: 1797 });
    const holder = await lockFor(
      `SELECT id FROM coupons WHERE id = 1 FOR UPDATE; SELECT id FROM orders WHERE id = ${waiting} FOR UPDATE`,
    );
    const ids = [waiting, ...(await place(Array.from({ length: 30 }, () => ['coupon'])))];

    await eventually(async () => {
      const holds = await env.sql(
        `SELECT row_id FROM ${env.own('holds')} WHERE state = 'locked' AND row_id IN (${ids.map((id) => `'${id}'`)})`,
      );
      expect([await openAmong(ids), holds.length]).toEqual([ids.slice(0, 2), 2]);
    }).finally(() => holder.query('COMMIT'));

    await allClose(ids);
    expect(await env.sql('SELECT used FROM coupons WHERE id < 3')).toEqual([{ used: 0 }, { used: 0 }]);
  });
});
