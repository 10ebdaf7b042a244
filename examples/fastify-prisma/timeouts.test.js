// It closes every unpaid order in its database, so that is one of its own.
const databaseUrl = process.env.TEST_DATABASE_URL;
if (!databaseUrl) throw new Error('Set TEST_DATABASE_URL to a database that has schema.sql.');
process.env.DATABASE_URL = databaseUrl;

const { fireDue } = require('order-timeout/testing');
const { payOrder, placeOrder, prisma } = require('./orders');
const { settings } = require('./timeouts');

const fireAfter = (ahead) => fireDue({ databaseUrl, settings, ahead });

afterAll(() => prisma.$disconnect());

test('an order that is unpaid after 30 minutes is cancelled, and its stock comes back', async () => {
  const { id: productId } = await prisma.product.create({ data: { inStock: 10 } });
  const unpaid = await placeOrder({ productId, quantity: 2 });
  const paid = await placeOrder({ productId, quantity: 3 });
  await payOrder(paid.id);

  expect(await fireAfter('29m')).toEqual({ fired: [], failed: [] });
  expect(await fireAfter('31m')).toMatchObject({
    fired: [{ rule: 'cancel-unpaid', id: String(unpaid.id) }],
    failed: [],
  });

  expect(await prisma.product.findUnique({ where: { id: productId } })).toMatchObject({ inStock: 7 });
  expect(await payOrder(unpaid.id)).toBe(false);
}, 60_000);
