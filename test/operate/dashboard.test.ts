import { eventually, firingOf, historyOf, startHttpMock, useEnvironment } from '../support';
import { expectReadable, lookUp, shows, useBrowser } from './browser';
import { MARKUP, useTroubledShop } from './troubled-shop';

/** A name that its owner has pointed at the visitor's loopback. */
const REBOUND = 'rebound.test';

const env = useEnvironment();
const world = useTroubledShop(env, () => ({ AMQP_MANAGEMENT_URL: env.managementUrl }));
const { shop } = world;
const open = useBrowser([`--host-resolver-rules=MAP ${REBOUND} 127.0.0.1`]);

beforeAll(() => shop.request('PUT', '/v1/stock/teapot', { available: 10 }));

test('a visitor pays one order, and watches another expire and its stock return', async () => {
  const { page, seen } = await open(shop.url);
  const [stock, orders] = [page.locator('#stock'), page.locator('#placed')];
  await shows(page.locator('#verdict'), 'Orders are closing on time');

  await page.getByLabel('Timeout').fill('1h');
  await page.getByRole('button', { name: 'Place order' }).dblclick({ delay: 150 });
  await shows(orders, /pending\s+59:\d\d/);
  await shows(page.locator('#flow'), /^1 waiting/);
  await page.getByRole('button', { name: 'Pay', exact: true }).click();
  await shows(orders, 'paid');
  await page.reload();
  await shows(orders, 'paid');
  expect(await env.sql('SELECT FROM order_timeout.orders')).toHaveLength(1);

  // Paused, so that the reservation is seen however slow the browser is.
  await env.sql('INSERT INTO order_timeout.pause DEFAULT VALUES');
  await page.getByLabel('Timeout').fill('1s');
  await page.getByLabel('Quantity').fill('3');
  await page.getByRole('button', { name: 'Place order' }).click();
  await shows(stock, /Available\s+6\s+Reserved\s+3/);
  await shows(page.locator('#verdict'), 'firing is paused');
  await env.sql('DELETE FROM order_timeout.pause');
  await shows(orders, 'closed');
  await shows(stock, /Available\s+9\s+Reserved\s+0/);
  await shows(page.locator('#flow'), /Closed\s+1\s+Paid\s+1/);

  await expectReadable(page, 'overview');
  expect(await page.locator('#firings rect.message').count()).toBe(1);
  expect(await page.locator('#lateness rect.median').count()).toBe(1);
  expect(await page.getByTitle('order-timeout.wait.1h').getAttribute('href')).toBe(
    `${new URL(env.managementUrl).origin}/#/queues/${env.vhost}/order-timeout.wait.1h`,
  );
  await page.getByLabel('Timeout').fill('30');
  await page.getByRole('button', { name: 'Place order' }).click();
  await shows(page.locator('#shop-answer'), 'has no unit');

  await orders.getByRole('link').first().click();
  await page.reload();
  await shows(
    page.locator('#view'),
    /Not paid by .*, so it was closed at[^]*Placed[^]*Back in stock: 3 × teapot/,
  );
  await expectReadable(page, 'closed');
  expect(seen).toEqual({ errors: [], origins: new Set([shop.url]) });
});

test('a payment that comes too late is said to be refunded, and is listed', async () => {
  const { page } = await open(shop.url);
  await page.getByLabel('Timeout').fill('1h');
  await page.getByRole('button', { name: 'Place order' }).click();
  const id = await page.locator('#placed a').innerText();
  await page.route('**/payments', async (route) => {
    await shop.request('POST', `/v1/rules/shop.close/${id}/fire`);
    await route.continue();
  });

  await page.getByRole('button', { name: 'Pay', exact: true }).click();

  await shows(page.locator('#shop-answer'), 'had already closed, so a refund was requested');
  await page.goto(`${shop.url}/#/lists?rule=shop.close&list=late`);
  await page.locator('#view').getByRole('link', { name: id }).click();
  await shows(page.locator('#view'), 'Paid after it closed');
  await expectReadable(page, 'paid-late');
});

test("the countdown runs by the database's clock, in Chinese, on a narrow screen", async () => {
  const id = await shop.place('teapot', { timeout: '10m' });
  const { page, seen } = await open('about:blank', {
    locale: 'zh-CN',
    viewport: { width: 360, height: 700 },
  });
  await page.clock.setSystemTime(Date.now() + 3_600_000);
  await page.goto(shop.url);
  await shows(page.locator('#verdict'), '订单正在按时关闭');

  await lookUp(page, id);

  const countdown = page.locator('#view .heading time');
  await shows(countdown, /^0[5-9]:\d\d$/);
  const first = await countdown.innerText();
  await eventually(async () => (await countdown.innerText()) < first);
  await shows(page.locator('#view'), /待支付[^]*尚未支付/);
  await expectReadable(page, 'chinese-waiting');
  await page.getByRole('button', { name: 'English' }).click();
  await page.reload();
  await shows(page.locator('#verdict'), 'Orders are closing on time');
  expect(seen.errors).toEqual([]);
});

test('failures and the oldest overdue row are shown, and ids, SKUs and parked bodies stay text', async () => {
  await shop.request('PUT', `/v1/stock/${encodeURIComponent(MARKUP)}`, { available: 1 });
  await shop.place(MARKUP, { id: MARKUP });
  await world.dueTicket(MARKUP, true);
  await env.publish(`{${MARKUP}`);
  const { page, seen, response } = await open(shop.url);

  const view = page.locator('#view');
  await shows(page.locator('#verdict'), 'Rows are overdue for the rule "expire"');
  await shows(view, 'frozen_stays_open');
  await expectReadable(page, 'trouble');
  await page.locator('#verdict').getByRole('link', { name: MARKUP }).click();

  await shows(
    view,
    /2 tables have[^]*orders[^]*1 × <img[^]*tickets[^]*The last attempt failed[^]*frozen_stays_open/,
  );
  await expectReadable(page, 'two-tables');
  expect(await page.locator('main img').count()).toBe(0);
  await page.getByRole('link', { name: 'Messages' }).click();
  await shows(view, `{${MARKUP}`);
  await page.getByRole('button', { name: '中文' }).click();
  await shows(view, '消息体不是有效的 JSON');
  await expectReadable(page, 'chinese-messages');
  expect([await page.locator('main img').count(), seen.errors]).toEqual([0, []]);
  expect(response.headers()['content-security-policy']).toMatch(/^default-src 'none'(?!.*unsafe)/);
});

test('with no token, a page on another origin or host name can neither read nor change anything', async () => {
  const [pending, overdue] = [await shop.place('teapot'), await shop.place('teapot')];
  await shop.backDate([overdue]);
  const elsewhere = await startHttpMock(() => ({ headers: { 'content-type': 'text/html' }, body: '<body>' }));
  const attempt = async ({ url, pending, overdue }) => {
    const read = (path, init?) =>
      fetch(url + path, init).then(
        (answer) => answer.status,
        () => 'blocked',
      );
    const frame = document.body.appendChild(Object.assign(document.createElement('iframe'), { src: url }));
    await new Promise((resolve) => (frame.onload = resolve));
    return Promise.all([
      read('/v1/status'),
      read('/metrics'),
      read('/v1/stock/teapot', {
        method: 'PUT',
        body: '{"available":0}',
        headers: { 'content-type': 'application/json' },
      }),
      read(`/v1/orders/${pending}/cancel`, { method: 'POST', mode: 'no-cors' }),
      read('/v1/pause', { method: 'POST', mode: 'no-cors' }),
      // A read closes an overdue order, so even one whose answer stays hidden is a change.
      read(`/v1/orders/${overdue}`, { mode: 'no-cors' }),
    ]);
  };

  for (const origin of [elsewhere.url, elsewhere.url.replace('127.0.0.1', 'localhost')]) {
    const { page } = await open(origin);
    expect(await page.evaluate(attempt, { url: shop.url, pending, overdue })).toEqual([
      'blocked',
      'blocked',
      'blocked',
      0,
      0,
      0,
    ]);
    expect(await page.frames()[1].locator('#verdict').count()).toBe(0);
  }
  const rebound = shop.url.replace('127.0.0.1', REBOUND);
  const { page, response } = await open(rebound);
  expect(response.status()).toBe(403);
  expect(await page.evaluate(attempt, { url: rebound, pending, overdue })).toEqual(Array(6).fill(403));

  await elsewhere.close();
  expect((await world.status()).pausedSince).toBeNull();
  expect([await shop.status(pending), await historyOf(env, overdue)]).toEqual(['pending', []]);
  expect(await shop.level('teapot')).toMatchObject({ available: 6 });
  await shop.request('GET', `/v1/orders/${overdue}`);
  expect(await firingOf(env, overdue)).toMatchObject({ source: 'read' });
});

test('with a token, the page shows nothing until it is given, and offers acts only to one that may act', async () => {
  const guarded = await env.serve({
    config: world.config,
    env: { API_TOKEN: 'right-token', API_READ_TOKEN: 'read-token' },
  });
  const { page } = await open(guarded.url);
  const signIn = async (token: string) => {
    await page.getByLabel('API_TOKEN').fill(token);
    await page.keyboard.press('Enter');
  };

  await signIn('wrong 令牌');
  await shows(page.locator('body'), 'That token was refused');
  expect(await page.locator('body').textContent()).not.toContain('shop.close');
  await signIn('right-token');
  await shows(page.locator('body'), 'shop.close');
  expect([page.url(), await page.context().cookies()]).toEqual([`${guarded.url}/`, []]);
  expect(await page.getByRole('button', { name: 'Pause all' }).count()).toBe(1);

  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.getByLabel('API_TOKEN').waitFor();
  expect(await page.locator('body').textContent()).not.toContain('shop.close');
  await expectReadable(page, 'sign-in');
  await signIn('read-token');
  await shows(page.locator('body'), /can look but not act[^]*shop.close/);
  expect(await page.locator('[data-act]').count()).toBe(0);
});
