import { useEnvironment } from '../support';
import { useExample } from './example';

const env = useEnvironment();
const shop = useExample(env, 'merchants');

test("each order closes by its merchant's timeout or the shop's, and gives back its live, tracked lines", async () => {
  await env.sql(`
    INSERT INTO merchants VALUES (1, 10), (2, NULL), (3, 0);
    INSERT INTO products VALUES (1, 0, true), (2, 0, false);
    INSERT INTO orders (id, order_no, merchant_id, created_at) VALUES
      (1, 'own', 1, now() - interval '11 minutes'), (2, 'early', 2, now() - interval '11 minutes'),
      (3, 'shop', 2, now() - interval '31 minutes'), (4, 'never', 3, now() - interval '5 hours');
    INSERT INTO order_lines SELECT id, 1, 2 FROM orders;
    INSERT INTO order_lines VALUES (1, 1, 3, now()), (1, 2, 1, NULL)`);

  await Promise.all(['own', 'shop', 'never'].map((orderId) => shop.wakeUp({ orderId })));
  await shop.settled();

  const ids = ['own', 'early', 'shop', 'never'];
  expect(await Promise.all(ids.map((id) => shop.fired(id)))).toEqual([
    ['close-unpaid'],
    [],
    ['close-unpaid'],
    [],
  ]);
  expect(await shop.state('close-unpaid', 'early')).toBe('waiting');
  expect(await shop.state('close-unpaid', 'never')).toBe('ineligible');
  expect(await env.sql('SELECT available FROM products ORDER BY id')).toEqual([
    { available: 4 },
    { available: 0 },
  ]);
  expect(shop.warnings()).toEqual([]);
});
