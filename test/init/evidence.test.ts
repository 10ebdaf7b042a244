import { ORDERS, orders, STATUS, useGuesses } from './guess';

const { environment, guess, guessAgain } = useGuesses();
const STOCK = 'CREATE TABLE products (id int PRIMARY KEY, stock int);';
const LINES = 'CREATE TABLE order_items (id serial PRIMARY KEY, order_id int, product_id int, qty int);';

describe('an order_id that could be the id or the number', () => {
  const schema = (
    number,
    held,
  ) => `${orders(`order_id int UNIQUE, ${STATUS}, created_at timestamptz`)} ${LINES} ${STOCK}
    INSERT INTO orders VALUES (1, ${number}); INSERT INTO order_items VALUES (1, ${held}, 1, 1)`;

  test('is settled by the rows', async () => {
    expect((await guess(schema(1001, 1001))).rule.release[0].order).toEqual({ order_id: 'order_id' });
    expect((await guess(schema(1001, 1))).rule.release[0].order).toBe('order_id');
  });

  test('is left blank where they fit both, or neither', async () => {
    expect((await guess(schema(1, 1))).blanks).toEqual(['release.order']);
    expect((await guess(schema(1001, 5))).blanks).toEqual(['release.order']);
  });
});

test.each([
  [
    'the rows do not match',
    'INSERT INTO products VALUES (1, 5); INSERT INTO order_items VALUES (1, 1, 900, 1)',
    /say otherwise/,
  ],
  [
    'a trigger may give it back already',
    `CREATE FUNCTION restock() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE products SET stock = stock + 1; RETURN NEW; END';
     CREATE TRIGGER on_cancel AFTER UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION restock()`,
    /on_cancel.*twice/,
  ],
])('stock is left blank where %s', async (_, more, reason) => {
  const { blanks, advice } = await guess(ORDERS + LINES + STOCK + more);
  expect(blanks).toContain('release.to');
  expect(advice['release.to']).toMatch(reason);
});

test('a reserved count that unpaid orders have not raised is left blank', async () => {
  const { blanks } =
    await guess(`${ORDERS} ${LINES} CREATE TABLE products (id int PRIMARY KEY, stock int, reserved int);
    INSERT INTO orders VALUES (1, 'unpaid', now());
    INSERT INTO products SELECT n, 5, 0 FROM generate_series(1, 3) n;
    INSERT INTO order_items SELECT id, 1, id, 1 FROM products`);
  expect(blanks).toEqual(['release.subtract']);
});

test('the parts of a bundle are for the user to judge', async () => {
  const { blanks } = await guess(`${ORDERS} ${LINES} ${STOCK} ALTER TABLE order_items ADD parent_id int;
    INSERT INTO order_items VALUES (1, 1, 1, 1, NULL), (2, 1, 2, 1, 1)`);
  expect(blanks).toEqual(['release.where']);
});

test('a deadline column that no unpaid order uses is passed over', async () => {
  const { rule } = await guess(`${orders(`${STATUS}, created_at timestamptz, expires_at timestamptz`)}
    INSERT INTO orders VALUES (1, 'unpaid', now(), NULL), (2, 'paid', now(), now())`);
  expect(rule.due.column).toBe('created_at');
});

test('a setting whose unit nothing gives leaves the unit blank', async () => {
  const { blanks } = await guess(`${ORDERS} CREATE TABLE settings (order_timeout int)`);
  expect(blanks).toEqual(['due.after.unit']);
});

test('a locked table is named, and not waited for', async () => {
  await guess(ORDERS + LINES + STOCK);
  const other = await environment.connect();
  await other.query('BEGIN; LOCK products');
  try {
    const { rule, advice } = await guessAgain();
    expect(advice.table).toMatch(/products, which could not be read/);
    expect(rule.release[0].to).toBe('products');
  } finally {
    await other.query('ROLLBACK');
  }
});
