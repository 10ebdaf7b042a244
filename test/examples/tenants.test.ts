import { useEnvironment } from '../support';
import { useExample } from './example';

const env = useEnvironment();
const shop = useExample(env, 'tenants');

test("one tenant's order 7 closes, and another's paid order 7 keeps its stock and its coupon", async () => {
  await env.sql(`
    INSERT INTO orders VALUES ('acme', 7, 'unpaid', now() - interval '1 hour'), ('globex', 7, 'paid', now() - interval '1 hour');
    INSERT INTO stock SELECT tenant_id, 'mug', 5 FROM orders;
    INSERT INTO order_lines SELECT tenant_id, id, 'mug', 2 FROM orders;
    INSERT INTO coupons SELECT tenant_id, id, true FROM orders`);

  await shop.wakeUp({ orderId: ['acme', 7] });
  await shop.wakeUp({ tenant_id: 'globex', id: 7 });
  await shop.settled();

  expect(await shop.fired('["acme","7"]')).toEqual(['close-unpaid']);
  expect(
    await env.sql(`SELECT tenant_id, status, reserved, used
                   FROM orders JOIN stock USING (tenant_id) JOIN coupons USING (tenant_id) ORDER BY 1`),
  ).toEqual([
    { tenant_id: 'acme', status: 'closed', reserved: 3, used: false },
    { tenant_id: 'globex', status: 'paid', reserved: 5, used: true },
  ]);
  expect(shop.warnings()).toEqual([]);
});
