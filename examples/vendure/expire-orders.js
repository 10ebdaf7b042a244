const { Logger } = require('@nestjs/common');
const {
  EventBus,
  isGraphQlErrorResult,
  Order,
  OrderPlacedEvent,
  OrderService,
  Payment,
  RequestContextService,
  TransactionalConnection,
} = require('@vendure/core');
const { createService } = require('order-timeout');

/** Cancels the orders of a running Vendure whose payment was authorized, and not settled in time. */
async function expireOrders(app, { after }) {
  const logger = new Logger('OrderTimeout');
  const service = createService({
    logger,
    settings: {
      rules: {
        'cancel-unsettled': {
          table: 'order',
          // Vendure writes this column in the zone of its own process.
          due: { column: 'orderPlacedAt', after, zone: Intl.DateTimeFormat().resolvedOptions().timeZone },
          when: `state = 'PaymentAuthorized'`,
          done: `state = 'Cancelled'`,
          handler: ({ id }) => cancelOrder(app, id),
          // Each call takes one of Vendure's ten connections.
          concurrency: 4,
          data: { code: 'code' },
          event: 'order.closed',
          latePayment: {
            when: `EXISTS (SELECT FROM payment p WHERE p."orderId" = "order".id AND p.state = 'Settled')`,
          },
        },
      },
    },
  });
  await service.start();
  // Vendure's subscribers hear of an event after its commit. If a wake-up is lost, the sweep finds the order.
  app
    .get(EventBus)
    .ofType(OrderPlacedEvent)
    .subscribe(({ order }) => service.schedule(order.id).catch((error) => logger.warn(error.message)));
  return service;
}

async function cancelOrder(app, orderId) {
  const [connection, orders] = [app.get(TransactionalConnection), app.get(OrderService)];
  const admin = await app.get(RequestContextService).create({ apiType: 'admin' });
  await connection.withTransaction(admin, async (ctx) => {
    // The service holds no lock while it calls, so the payment may have been settled since it looked. Settling
    // writes the payment and then the order, and locking in the same order cannot deadlock with it.
    const lock = { mode: 'pessimistic_write' };
    const payments = await connection
      .getRepository(ctx, Payment)
      .createQueryBuilder('payment')
      .where('payment.orderId = :orderId', { orderId })
      .setLock(lock.mode)
      .getMany();
    const order = await connection.getRepository(ctx, Order).findOne({ where: { id: orderId }, lock });
    if (order?.state !== 'PaymentAuthorized') return;
    // Cancelling the order alone would leave the payment authorized, and it could still be captured.
    for (const { id, state } of payments)
      if (state === 'Authorized') must(await orders.cancelPayment(ctx, id));
    must(await orders.cancelOrder(ctx, { orderId, reason: 'Not paid in time', cancelShipping: true }));
  });
}

/** Vendure returns a refusal. Thrown, it rolls back, and the service shows it as the row's reason. */
function must(result) {
  if (isGraphQlErrorResult(result))
    throw new Error(`${result.errorCode} ${result.paymentErrorMessage ?? ''}`);
}

module.exports = { expireOrders };
