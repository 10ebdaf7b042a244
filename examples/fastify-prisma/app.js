const { fastify } = require('fastify');
const { createService } = require('order-timeout');
const { payOrder, placeOrder, prisma } = require('./orders');
const { settings } = require('./timeouts');

const wholeNumbers = (...names) => ({
  type: 'object',
  required: names,
  properties: Object.fromEntries(names.map((name) => [name, { type: 'integer', minimum: 1 }])),
});

function createApp(options) {
  const app = fastify(options);
  const timeouts = createService({ settings, logger: app.log });
  app.addHook('onReady', () => timeouts.start());
  app.addHook('onClose', async () => {
    // First, because a handler that is under way still needs Prisma.
    await timeouts.stop();
    await prisma.$disconnect();
  });

  app.post(
    '/orders',
    { schema: { body: wholeNumbers('productId', 'quantity') } },
    async ({ body, log }, reply) => {
      const order = await placeOrder(body);
      if (!order) return reply.code(409).send({ error: 'Out of stock' });
      // After the commit, and without waiting. If the wake-up is lost, the sweep finds the order.
      timeouts.schedule(order.id, { timeout: '30m' }).catch((error) => log.warn(error));
      return reply.code(201).send(order);
    },
  );

  app.post('/orders/:id/pay', { schema: { params: wholeNumbers('id') } }, async ({ params }, reply) =>
    (await payOrder(params.id)) ? { paid: true } : reply.code(409).send({ error: 'The order is not open' }),
  );
  return app;
}

module.exports = { createApp };
