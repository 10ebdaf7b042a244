import {
  eventually,
  firingOf,
  historyOf,
  MESSAGES_ONLY,
  metric,
  OWN_RULE,
  OWN_TABLES,
  ownTables,
  sleep,
  useEnvironment,
} from '../support';

const env = useEnvironment();
const own = ownTables(env);
let service;

beforeAll(async () => {
  await env.sql(`${OWN_TABLES}
    CREATE TABLE sales.coupons (order_id bigint, uses_left int);
    CREATE TABLE sales.points (order_id bigint, balance int);
    ALTER TABLE sales.orders ADD CONSTRAINT never_this_one CHECK (note <> 'poison' OR status = 0);
    -- "Lock first, judge second" must not depend on the database's default.
    DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET default_transaction_isolation = "repeatable read"', current_database()); END $$`);
  const then = [
    'UPDATE sales.coupons SET uses_left = uses_left + 1 WHERE order_id = ANY($1)',
    'UPDATE sales.points SET balance = balance + 500 FROM unnest($1) closed(id) WHERE order_id = closed.id',
    `UPDATE sales.orders SET status = 0 WHERE id = ANY($1) AND note = 'undone'`,
  ];
  const rules = {
    close: { ...OWN_RULE, then },
    quick: {
      ...OWN_RULE,
      due: { column: 'created_at', after: '5s' },
      when: `status = 0 AND method = 'quick'`,
    },
    transfer: {
      ...OWN_RULE,
      due: { column: 'created_at', after: '8s' },
      when: `status = 0 AND method = 'transfer'`,
    },
    endless: { ...OWN_RULE, when: `status = 0 AND method = 'endless'`, set: `note = 'closed'` },
    risky: { ...OWN_RULE, when: `status = 0 AND CASE WHEN method = 'risky' THEN note::int > 0 END` },
  };
  service = await env.serve({ config: { ...MESSAGES_ONLY, rules } });
});

const stateOf = async (id: string, rule = 'close') =>
  (await service.request('GET', `/v1/rules/${rule}/${id}`)).body;
const holdOf = async (id: string) =>
  (await env.sql('SELECT * FROM order_timeout.holds WHERE row_id = $1', [id]))[0];

/** Publishes, and waits until a wake-up that was published after them has fired. */
async function wake(...ids: string[]) {
  const witness = await own.order();
  for (const orderId of [...ids, witness]) await env.publish({ orderId });
  await firingOf(env, witness, 'close');
}

test('`when` keeps open a captured payment, cash on delivery and a gift card', async () => {
  const kept = [
    await own.order(),
    await own.order({ method: 'cod' }),
    await own.order({ gift_card_covers: true }),
  ];
  await env.sql('INSERT INTO sales.payments VALUES ($1, true)', [kept[0]]);

  await wake(...kept);

  for (const id of kept) {
    expect([await own.status(id), (await stateOf(id)).state]).toEqual([0, 'ineligible']);
    expect(await own.stock(`sku-${id}`)).toEqual([{ locked: 2, available: 0 }]);
  }
});

test('a payment that commits while a firing waits for the lock keeps the order open', async () => {
  const id = await own.order();
  const payer = await env.connect();
  await payer.query('BEGIN');
  await payer.query('SELECT FROM sales.orders WHERE id = $1 FOR UPDATE', [id]);
  await payer.query('INSERT INTO sales.payments VALUES ($1, true)', [id]);
  await wake(id);

  // A wake-up passes over a locked row and comes back. A read waits for the lock, which is the harder case.
  const waiting = `SELECT FROM pg_locks WHERE NOT granted AND ${payer.processID} = ANY(pg_blocking_pids(pid))`;
  let read;
  do {
    let answered = false;
    read = stateOf(id).finally(() => (answered = true));
    while (!answered && (await env.sql(waiting)).length === 0);
    if (answered) read = undefined;
  } while (!read);
  await payer.query('COMMIT');

  expect((await read).state).toBe('ineligible');
  await wake(id);
  expect(await own.status(id)).toBe(0);
});

test('an order that is locked at its deadline closes once the lock is gone', async () => {
  const id = await own.order({ age: '30 minutes' });
  const other = await env.connect();
  await other.query('BEGIN');
  await other.query('SELECT FROM sales.orders WHERE id = $1 FOR UPDATE', [id]);
  await wake(id);
  await other.query('ROLLBACK');

  expect(await firingOf(env, id, 'close')).toMatchObject({ source: 'message' });
});

test('of 100 due orders, one that violates a constraint fails alone and is retried with back-off', async () => {
  const ids = [await own.order({ note: 'poison', sku: 'shared' })];
  while (ids.length < 100) ids.push(await own.order({ sku: 'shared' }));

  await Promise.all(ids.map((orderId) => env.publish({ orderId })));

  await eventually(async () => expect(await own.stock('shared')).toEqual([{ locked: 2, available: 198 }]));
  await eventually(async () => {
    const hold = await holdOf(ids[0]);
    expect(hold).toMatchObject({ state: 'failed', reason: expect.stringContaining('never_this_one') });
    expect(hold.attempts).toBeGreaterThanOrEqual(2);
    expect(hold.until - hold.updated_at).toBe(1000 * 2 ** (hold.attempts - 1));
  });
  expect((await stateOf(ids[0])).state).toBe('failed');
  await env.sql('UPDATE sales.orders SET note = NULL WHERE id = $1', [ids[0]]);
  await firingOf(env, ids[0], 'close', 60_000);
  expect(await own.stock('shared')).toEqual([{ locked: 0, available: 200 }]);
});

test('a coupon and points come back once, although the message arrives twice', async () => {
  const id = await own.order();
  await env.sql(`INSERT INTO sales.coupons VALUES (${id}, 0); INSERT INTO sales.points VALUES (${id}, 0)`);

  await Promise.all([wake(id, id), wake(id)]);

  expect(
    await env.sql('SELECT uses_left, balance FROM sales.coupons JOIN sales.points USING (order_id)'),
  ).toEqual([{ uses_left: 1, balance: 500 }]);
  expect(await stateOf(id)).toMatchObject({ state: 'fired', remainingMs: 0 });
});

test('an order switched from card to bank transfer closes at the new deadline only', async () => {
  const id = await own.order({ method: 'quick', age: '0' });
  await env.publish({ orderId: id }, '5s');
  await sleep(1000);
  await env.sql(`UPDATE sales.orders SET method = 'transfer' WHERE id = $1`, [id]);
  expect(await stateOf(id, 'transfer')).toMatchObject({ state: 'waiting', remainingMs: expect.any(Number) });

  const firing = await firingOf(env, id, 'transfer');

  expect(firing.late_ms).toBeGreaterThanOrEqual(0);
  expect(await historyOf(env, id)).toMatchObject([{ source: 'message' }]);
});

test('an id above 2^53, published as a JSON number, names exactly that order', async () => {
  const [neighbour, id] = [
    await own.order({ id: '9007199254740992' }),
    await own.order({ id: '9007199254740993' }),
  ];

  await env.publish('{"order_id": 9007199254740993, "total": 1.5}');

  await firingOf(env, id, 'close');
  expect(await own.status(neighbour)).toBe(0);
});

test('a composite key picks its row, and a line with no stock row releases nothing and is noted', async () => {
  const id = await own.order({ sku: 'keyed' });
  await env.sql(`INSERT INTO sales.stock VALUES ('keyed', 2, 9, 0), ('keyed', NULL, 9, 0);
    INSERT INTO sales.lines VALUES (${id}, 'keyed', 2, 3), (${id}, 'keyed', NULL, 4), (${id}, 'keyed', 7, 5), (${id}, 'keyed', 2, NULL)`);

  await wake(id);

  expect(await own.stock('keyed')).toEqual([
    { locked: 0, available: 2 },
    { locked: 6, available: 3 },
    { locked: 5, available: 4 },
  ]);
  expect(await env.sql(`SELECT DISTINCT version FROM sales.stock WHERE sku = 'keyed'`)).toEqual([
    { version: 1 },
  ]);
  expect((await firingOf(env, id, 'close')).unmatched).toEqual([
    { to: 'sales.stock', lines: [{ sku: 'keyed', warehouse: '7', quantity: 5 }] },
  ]);
});

test('history holds each released line as it is, whatever its key', async () => {
  const sku = 'a "b" \\ {c},\n\t订单';
  const id = await own.order({ sku });
  await env.sql('INSERT INTO sales.lines VALUES ($1, $2, NULL, 4)', [id, sku]);

  await wake(id);

  const { released, unmatched } = await firingOf(env, id, 'close');
  const homeless = { sku, warehouse: null, quantity: 4 };
  expect(released).toEqual([{ to: 'sales.stock', lines: [{ sku, warehouse: '1', quantity: 2 }, homeless] }]);
  expect(unmatched).toEqual([{ to: 'sales.stock', lines: [homeless] }]);
});

test('a line that matches several stock rows fails instead of releasing twice', async () => {
  const id = await own.order({ sku: 'twin' });
  await env.sql(`INSERT INTO sales.stock VALUES ('twin', NULL, 9, 0), ('twin', NULL, 9, 0);
                 INSERT INTO sales.lines VALUES (${id}, 'twin', NULL, 1)`);

  await wake(id);

  expect(await holdOf(id)).toMatchObject({
    state: 'failed',
    reason: expect.stringMatching(/several stock rows.*sales.stock: twin/),
  });
  expect((await own.stock('twin')).map(({ available }) => available)).toEqual([0, 0, 0]);
});

test.each([
  ['`set` leaves', { method: 'endless' }, 'endless'],
  ['`then` makes', { note: 'undone' }, 'close'],
])('a firing whose %s `when` true is rolled back and reported', async (_, columns, rule) => {
  const id = await own.order(columns);

  await wake(id);

  await eventually(async () => expect((await holdOf(id)).reason).toContain('leaves "when" true'));
  expect(await own.stock(`sku-${id}`)).toEqual([{ locked: 2, available: 0 }]);
  expect(await historyOf(env, id)).toEqual([]);
  const line = { level: 'error', rule, reason: expect.stringContaining('leaves "when" true') };
  await eventually(() => expect(service.logs).toContainEqual(expect.objectContaining(line)));
});

test('a row on which `when` raises does not fail its batch', async () => {
  const ids = [
    await own.order({ method: 'risky', note: 'one' }),
    await own.order({ method: 'risky', note: '1' }),
  ];

  await Promise.all(ids.map((orderId) => env.publish({ orderId, rule: 'risky' })));

  await firingOf(env, ids[1], 'risky');
  await eventually(async () => expect((await holdOf(ids[0])).reason).toContain('invalid input syntax'));
  expect((await stateOf(ids[0], 'risky')).state).toBe('failed');
  await env.sql(`UPDATE sales.orders SET note = '1' WHERE id = $1`, [ids[0]]);
  await firingOf(env, ids[0], 'risky');
});

test('a message that names a rule is checked against that rule alone', async () => {
  const id = await own.order();
  const before = await metric(service, 'wake_ups_total', '"done"');

  await env.publish({ orderId: id, rule: 'transfer' });

  await eventually(async () =>
    expect(await metric(service, 'wake_ups_total', '"done"')).toBeGreaterThan(before),
  );
  await wake();
  expect(await own.status(id)).toBe(0);
  await env.publish({ orderId: id, rule: 'close' });
  expect(await firingOf(env, id, 'close')).toMatchObject({ source: 'message' });
});

test('wake-ups outlast a table that cannot be read for a while', async () => {
  const id = await own.order();
  await env.sql('ALTER TABLE sales.payments RENAME TO gone');
  await env.publish({ orderId: id });
  await eventually(async () =>
    expect(JSON.stringify((await service.request('GET', '/readyz')).body)).toContain('sales.payments'),
  );

  await env.sql('ALTER TABLE sales.gone RENAME TO payments');

  expect(await firingOf(env, id, 'close')).toMatchObject({ source: 'message' });
});

test('the bundled shop is off', async () => {
  expect(await service.request('GET', '/v1/orders/1')).toMatchObject({
    status: 404,
    body: { code: 'shop_off' },
  });
});
