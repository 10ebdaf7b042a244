import { ORDERS, orders, STATUS, useGuesses } from './guess';

const { environment, guess } = useGuesses();

describe('statuses', () => {
  const numeric = `${orders('status smallint DEFAULT 0, created_at timestamptz')} INSERT INTO orders VALUES (1, 4);`;
  const commented = (comment) => `${numeric} COMMENT ON COLUMN orders.status IS '${comment}'`;

  test('unexplained numbers are shown, not guessed', async () => {
    const { blanks, file } = await guess(numeric);
    expect(blanks).toEqual(['when', 'set']);
    expect(file.replace(/\n *#/g, '')).toContain('Values of status: 0, 4.');
  });

  test.each(['订单状态：0->待付款；1->待发货；4->已关闭', '0 = unpaid, 1 = paid, 4 = timed out'])(
    'numbers are read from the comment %s',
    async (comment) => {
      expect((await guess(commented(comment))).rule).toMatchObject({ when: 'status = 0', set: 'status = 4' });
    },
  );

  test('a comment that puts the numbers last is not misread', async () => {
    expect((await guess(commented('paid 1 unpaid 0 cancelled 4'))).blanks).toEqual(['when', 'set']);
  });

  test('"pending" is not taken for unpaid where nothing records a payment', async () => {
    const status = "status text CHECK (status IN ('pending', 'shipped', 'cancelled'))";
    expect((await guess(orders(`${status}, created_at timestamptz`))).blanks).toEqual(['when']);
    const { rule } = await guess(orders(`${status}, created_at timestamptz, is_paid boolean`));
    expect(rule.when).toBe("status = 'pending'\nAND is_paid IS NOT TRUE");
  });

  test('a payment status that cannot be read is not left out', async () => {
    expect((await guess(orders(`${STATUS}, pay_status int, created_at timestamptz`))).blanks).toEqual([
      'when',
    ]);
  });

  test('a closed status is never invented', async () => {
    expect((await guess(orders("status text DEFAULT 'unpaid', created_at timestamptz"))).blanks).toEqual([
      'set',
    ]);
  });
});

describe('deadlines', () => {
  const placed = (type, value) =>
    `${orders(`${STATUS}, created_at ${type}`)} INSERT INTO orders VALUES (1, 'paid', ${value})`;
  const PRISMA_TIME = 'timestamp(3) DEFAULT CURRENT_TIMESTAMP';

  test.each([
    ['timestamp', "now() AT TIME ZONE 'UTC'", { zone: 'UTC' }],
    ['timestamp', 'localtimestamp', { zone: 'Asia/Shanghai' }],
    [PRISMA_TIME, "'2020-01-01'", { zone: 'UTC' }],
    ['integer', '1796083200', { unit: 's' }],
    ['bigint', '1796083200000', { unit: 'ms' }],
  ])('%s holding %s', async (type, value, due) => {
    expect((await guess(placed(type, value))).rule.due).toEqual({
      column: 'created_at',
      offsetMs: 1_800_000,
      ...due,
    });
  });

  test.each([
    ['timestamp', "now() AT TIME ZONE 'America/New_York'", 'due.zone'],
    [PRISMA_TIME, "now() AT TIME ZONE 'Asia/Dubai'", 'due.zone'],
    ['bigint', '20261201120000', 'due.unit'],
    ['date', 'current_date', 'due.column'],
  ])('%s holding %s leaves %s blank', async (type, value, key) => {
    expect((await guess(placed(type, value))).blanks).toEqual([key]);
  });

  test('a deadline column wins over the creation time', async () => {
    const { rule } = await guess(orders(`${STATUS}, created_at timestamptz, expires_at timestamptz`));
    expect(rule.due).toEqual({ column: 'expires_at', offsetMs: 0 });
  });
});

describe('stock', () => {
  const LINES = `${ORDERS} CREATE TABLE order_lines (order_id int, sku_code text, qty int);`;

  test('a held count beside the stock on the shelf is only lowered', async () => {
    const { rule } = await guess(
      `${LINES} CREATE TABLE stock (sku text PRIMARY KEY, stock int, lock_stock int)`,
    );
    expect(rule.release).toEqual([
      {
        from: 'order_lines',
        order: 'order_id',
        quantity: 'qty',
        to: 'stock',
        match: { sku: 'sku_code' },
        subtract: 'lock_stock',
      },
    ]);
  });

  test.each([
    [
      'lines name only part of its key',
      'CREATE TABLE stock (sku text, site int, qty int, PRIMARY KEY (sku, site))',
    ],
    [
      'two tables fit',
      'CREATE TABLE stock (sku text PRIMARY KEY, qty int); CREATE TABLE inventory (LIKE stock INCLUDING ALL)',
    ],
  ])('is left blank where %s', async (_, stock) => {
    expect((await guess(LINES + stock)).blanks).toEqual(['release.to', 'release.match', 'release.add']);
  });

  test('lines that hold the order number are joined on it', async () => {
    const { rule } = await guess(`${orders(`order_no text UNIQUE, ${STATUS}, created_at timestamptz`)}
      CREATE TABLE order_items (order_no text, sku text, qty int);
      CREATE TABLE stock (sku text PRIMARY KEY, available int)`);
    expect(rule).toMatchObject({
      id: 'id',
      release: [{ order: { order_no: 'order_no' }, add: 'available' }],
    });
  });
});

describe('the table', () => {
  test('is asked for where it is unclear', async () => {
    await expect(guess('')).rejects.toThrow(/no tables/);
    await expect(guess('CREATE TABLE bookings (id int)')).rejects.toThrow(/--table: bookings$/);
    const two = 'CREATE TABLE work_orders (id int); CREATE TABLE gift_orders (id int)';
    await expect(guess(two)).rejects.toThrow(/Several.*gift_orders, work_orders$/);
    await expect(guess(ORDERS, 'ordrs')).rejects.toThrow(/Did you mean .*orders/);
  });

  test('is the parent of its partitions', async () => {
    const { rule } = await guess(`
      CREATE TABLE shop_orders (id int, ${STATUS}, created_at timestamptz) PARTITION BY RANGE (created_at);
      CREATE TABLE orders PARTITION OF shop_orders DEFAULT`);
    expect(rule).toMatchObject({ table: 'shop_orders', id: 'id' });
  });

  test('may have odd names and values, which stay text', async () => {
    const table = `"a.b: #c' ""d"""`;
    const { rule, file } = await guess(
      `CREATE TABLE ${table} ("null" int PRIMARY KEY, "Order Status" text, "created at" timestamptz);
       INSERT INTO ${table} VALUES (1, 'Not Paid'), (2, 'Timed-Out'), (3, E'x\\rsweep: off\\n\\033[2J');
       CREATE TABLE payments ("select" int REFERENCES ${table})`,
      table,
    );
    expect(rule).toMatchObject({ table, id: 'null', due: { column: '"created at"' } });
    expect(file).toMatch(/^[ -~\n]*$/);
    const closed = await environment.sql(`UPDATE ${table} SET ${rule.set} WHERE ${rule.when} RETURNING *`);
    expect(closed).toEqual([{ null: 1, 'Order Status': 'Timed-Out', 'created at': null }]);
  });
});

describe('lines and stock', () => {
  const schema = (lines, counter) => `${ORDERS}
    CREATE TABLE stock (sku text, warehouse int, ${counter} int, PRIMARY KEY (sku, warehouse));
    CREATE TABLE ${lines} (order_id int REFERENCES orders, sku_code text, warehouse_id int, qty int)`;

  test('a key is matched by names that differ in their suffix', async () => {
    const { rule } = await guess(schema('order_lines', 'locked'));
    expect(rule.release).toMatchObject([
      { match: { sku: 'sku_code', warehouse: 'warehouse_id' }, subtract: 'locked' },
    ]);
  });

  test('reservations are not added to what is on the shelf', async () => {
    expect((await guess(schema('reservations', 'on_hand'))).blanks).toContain('release.to');
  });
});
