const { PrismaPg } = require('@prisma/adapter-pg');
const { PrismaClient } = require('./generated');

const prisma = new PrismaClient({ adapter: new PrismaPg({ connectionString: process.env.DATABASE_URL }) });

/** Resolves to nothing where there is too little stock. */
function placeOrder({ productId, quantity }) {
  return prisma.$transaction(async (tx) => {
    const { count } = await tx.product.updateMany({
      where: { id: productId, inStock: { gte: quantity } },
      data: { inStock: { decrement: quantity } },
    });
    return count === 1 ? tx.order.create({ data: { productId, quantity } }) : undefined;
  });
}

// A payment and a cancellation each change an order only while it is unpaid, so exactly one of them wins.

async function payOrder(id) {
  const { count } = await prisma.order.updateMany({
    where: { id, status: 'UNPAID' },
    data: { status: 'PAID' },
  });
  return count === 1;
}

function cancelOrder(id) {
  return prisma.$transaction(async (tx) => {
    const [order] = await tx.order.updateManyAndReturn({
      where: { id, status: 'UNPAID' },
      data: { status: 'CANCELLED' },
    });
    if (!order) return;
    await tx.product.update({
      where: { id: order.productId },
      data: { inStock: { increment: order.quantity } },
    });
  });
}

module.exports = { prisma, placeOrder, payOrder, cancelOrder };
