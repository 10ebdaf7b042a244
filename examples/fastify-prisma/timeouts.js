const { cancelOrder } = require('./orders');

/** @type {import('order-timeout').Settings} */
const settings = {
  rules: {
    'cancel-unpaid': {
      table: 'Order',
      // Prisma writes DateTime in UTC, with no zone.
      due: { column: 'createdAt', after: '30m', zone: 'UTC' },
      when: `status = 'UNPAID'`,
      done: `status = 'CANCELLED'`,
      handler: ({ id }) => cancelOrder(Number(id)),
      // Each call takes one of Prisma's ten connections, and the checkout needs the others.
      concurrency: 4,
      event: 'order.closed',
    },
  },
};

module.exports = { settings };
