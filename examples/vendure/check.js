// Places three orders in a real Vendure, and checks what becomes of each. DATABASE_URL must be an empty database.
const assert = require('node:assert/strict');
const { setTimeout: sleep } = require('node:timers/promises');
const { startShop } = require('./shop');
const { expireOrders } = require('./expire-orders');
const vendure = require('@vendure/core');

async function eventually(check) {
  for (const deadline = Date.now() + 90_000; ; await sleep(250)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

async function main() {
  const voided = [];
  const refuseOnce = new Set();
  const gateway = {
    void(code) {
      if (refuseOnce.delete(code)) return { success: false, state: 'Authorized', errorMessage: 'Try again' };
      voided.push(code);
      return { success: true };
    },
  };
  const { app, ctx, variant, placeOrder } = await startShop({ gateway, stock: 100 });
  const [orders, connection] = [app.get(vendure.OrderService), app.get(vendure.TransactionalConnection)];
  const read = (order) => orders.findOne(ctx, order.id, ['payments']);
  const states = async (order) => [(await read(order)).state, (await read(order)).payments[0].state];
  const settle = async (order) => {
    const [payment] = (await read(order)).payments;
    return connection.withTransaction(ctx, (tx) => orders.settlePayment(tx, payment.id));
  };
  const stock = () => app.get(vendure.StockLevelService).getAvailableStock(ctx, variant.id);
  const cancelled = [];
  app
    .get(vendure.EventBus)
    .ofType(vendure.OrderStateTransitionEvent)
    .subscribe(({ order, toState }) => toState === 'Cancelled' && cancelled.push(order.code));

  const service = await expireOrders(app, { after: '20s' });
  try {
    const paid = await placeOrder(1);
    await settle(paid);
    const unpaid = await placeOrder(2);
    const troubled = await placeOrder(4);
    refuseOnce.add(troubled.code);
    assert.deepEqual(await stock(), { stockOnHand: 100, stockAllocated: 7 });

    const expired = [unpaid.code, troubled.code].sort();
    const closes = await eventually(async () => {
      const rows = await connection.rawConnection.query('SELECT * FROM order_timeout.history');
      assert.deepEqual(rows.map(({ data }) => JSON.parse(data).code).sort(), expired);
      return rows;
    });
    assert.ok(closes.every(({ event, due_at, fired_at }) => event === 'order.closed' && fired_at >= due_at));
    assert.deepEqual(await states(paid), ['PaymentSettled', 'Settled']);
    assert.deepEqual(await states(unpaid), ['Cancelled', 'Cancelled']);
    assert.deepEqual(await states(troubled), ['Cancelled', 'Cancelled']);
    assert.deepEqual(await stock(), { stockOnHand: 100, stockAllocated: 1 });
    assert.deepEqual(voided.sort(), expired, 'Each payment is voided once.');
    assert.equal(refuseOnce.size, 0, 'The gateway refused once.');
    await eventually(() => assert.deepEqual(cancelled.sort(), expired, 'Vendure raises its own events.'));
    assert.ok(vendure.isGraphQlErrorResult(await settle(unpaid)), 'A cancelled payment cannot be captured.');
    console.log('Vendure cancelled both unpaid orders, voided their payments and freed their stock.');
  } finally {
    await service.stop();
    await app.close();
  }
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
