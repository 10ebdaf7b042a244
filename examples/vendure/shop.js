// A small Vendure for check.js: one product, and a payment method that authorizes at checkout.
process.env.VENDURE_DISABLE_TELEMETRY = 'true';
const vendure = require('@vendure/core');
const { populateInitialData } = require('@vendure/core/cli');

const languageCode = 'en';

/** `gateway.void` is what the payment provider does when Vendure cancels a payment. */
async function startShop({ gateway, stock }) {
  const card = new vendure.PaymentMethodHandler({
    code: 'card',
    description: [{ languageCode, value: 'Card' }],
    args: {},
    createPayment: (_ctx, order, amount) => ({ amount, state: 'Authorized', transactionId: order.code }),
    settlePayment: () => ({ success: true }),
    cancelPayment: (_ctx, order) => gateway.void(order.code),
  });
  const app = await vendure.bootstrap({
    apiOptions: { hostname: '127.0.0.1', port: 0 },
    authOptions: { tokenMethod: 'bearer' },
    dbConnectionOptions: { type: 'postgres', url: process.env.DATABASE_URL, synchronize: true },
    paymentOptions: { paymentMethodHandlers: [card] },
  });
  await populateInitialData(app, {
    defaultLanguage: languageCode,
    defaultZone: 'Europe',
    countries: [{ code: 'DE', name: 'Germany', zone: 'Europe' }],
    taxRates: [{ name: 'Standard', percentage: 19 }],
    shippingMethods: [{ name: 'Post', price: 500 }],
    paymentMethods: [{ name: 'Card', handler: { code: 'card', arguments: [] } }],
    collections: [],
  });
  const ctx = await app.get(vendure.RequestContextService).create({ apiType: 'admin' });
  const translations = [{ languageCode, name: 'Mug', slug: 'mug', description: '' }];
  const product = await app.get(vendure.ProductService).create(ctx, { translations });
  const [variant] = await app
    .get(vendure.ProductVariantService)
    .create(ctx, [{ productId: product.id, sku: 'MUG', price: 900, stockOnHand: stock, translations }]);
  return {
    app,
    ctx,
    variant,
    placeOrder: async (quantity) => placeOrder(await app.getUrl(), variant.id, quantity),
  };
}

/** A guest's checkout, through the Shop API. */
async function placeOrder(url, variantId, quantity) {
  let token;
  async function mutate(call) {
    const response = await fetch(`${url}/shop-api`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) },
      body: JSON.stringify({
        query: `mutation { result: ${call} { ... on Order { id code state } ... on ErrorResult { message } } }`,
      }),
    });
    token = response.headers.get('vendure-auth-token') ?? token;
    const answer = await response.json();
    if (!answer.data?.result?.id) throw new Error(`${call}: ${JSON.stringify(answer)}`);
    return answer.data.result;
  }
  await mutate(`addItemToOrder(productVariantId: ${variantId}, quantity: ${quantity})`);
  await mutate(
    'setCustomerForOrder(input: { firstName: "A", lastName: "Buyer", emailAddress: "buyer@example.com" })',
  );
  await mutate('setOrderShippingAddress(input: { streetLine1: "1 Main St", countryCode: "DE" })');
  await mutate('setOrderShippingMethod(shippingMethodId: [1])');
  await mutate('transitionOrderToState(state: "ArrangingPayment")');
  return mutate('addPaymentToOrder(input: { method: "card", metadata: {} })');
}

module.exports = { startShop };
