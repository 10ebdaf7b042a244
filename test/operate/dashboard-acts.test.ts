import { eventually, firingOf, useEnvironment } from '../support';
import { act, expectReadable, lookUp, shows, useBrowser } from './browser';
import { MARKUP, useTroubledShop } from './troubled-shop';

const env = useEnvironment();
const world = useTroubledShop(env);
const { shop } = world;
const open = useBrowser();

beforeAll(() => shop.request('PUT', '/v1/stock/teapot', { available: 100 }));

async function visit(path = '') {
  const { page, seen } = await open(`${shop.url}/#/${path}`);
  const view = page.locator('#view');
  return {
    page,
    seen,
    view,
    button: (name: string) => view.getByRole('button', { name, exact: true }).first(),
  };
}

test('support gives a buyer ten more minutes by the keyboard alone, and the timeline keeps the reason as text', async () => {
  const id = await shop.place('teapot', { timeout: '5m' });
  const { page, seen, view, button } = await visit();
  await lookUp(page, id);
  await button('Give more time').waitFor();

  while ((await page.evaluate('document.activeElement.dataset.key')) !== 'postpone')
    await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  await page.keyboard.press('Tab');
  await page.keyboard.type(MARKUP);
  await expectReadable(page, 'dialog');
  await page.keyboard.press('Enter');

  await shows(view, /14:\d\d[^]*Given more time\. It closes at/);
  await shows(page.locator('.steps'), MARKUP);
  await expectReadable(page, 'postponed');
  expect((await world.explain(id)).tables[0].acts).toMatchObject([{ via: 'dashboard', reason: MARKUP }]);
  expect([await page.locator('main img').count(), seen.errors]).toEqual([0, []]);
});

test('a double click acts once, and so does confirming again after an answer was lost', async () => {
  const id = await shop.place('teapot', { timeout: '5m' });
  const { page, button } = await visit(`look-up?id=${id}`);
  await page.route('**/postpone', (route) => route.fetch().then(() => route.abort()), { times: 1 });

  await button('Give more time').click();
  await page.locator('#act-confirm').click();
  await shows(page.getByRole('dialog'), 'it may have been done');
  await page.locator('#act-confirm').dblclick();

  await shows(page.locator('#done'), 'The new deadline is');
  expect((await world.explain(id)).tables[0].acts).toHaveLength(1);
});

test('closing now asks first, and says so when the buyer has paid meanwhile', async () => {
  const [unpaid, paid] = await shop.placeMany(2, 'teapot', { timeout: '1m' });
  const { page, view } = await visit('lists?rule=shop.close');
  const closeNow = (id: string) =>
    view.getByRole('row', { name: id }).getByRole('button', { name: 'Close now' });
  await closeNow(paid).waitFor();
  await expectReadable(page, 'about-to-close');

  await closeNow(paid).click();
  await shows(page.getByRole('dialog'), 'cannot be taken back');
  await shop.pay(paid);
  await page.locator('#reason').fill('asked');
  await page.locator('#act-confirm').click();
  await shows(page.getByRole('dialog'), 'Nothing was changed: it has been paid');
  await page.keyboard.press('Escape');
  await act(page, closeNow(unpaid), 'asked');

  expect([await shop.status(unpaid), await shop.status(paid)]).toEqual(['closed', 'paid']);
  expect((await world.status()).lastHour.minutes.at(-1).p99LatenessMs).toBeNull();
  await page.getByRole('link', { name: 'Just closed' }).click();
  await shows(view, unpaid);
  await lookUp(page, paid);
  await shows(view, /Paid at .*\d\d:\d\d/);
});

test('one rule is paused with its time and reason, and resumed', async () => {
  const { page, view } = await visit();
  const row = view.getByRole('row', { name: /^trade/ });

  await act(page, row.getByRole('button', { name: 'Pause' }), 'the gateway is down');

  await shows(page.locator('#verdict'), 'Firing is paused for the rule "trade"');
  await shows(row, /Paused\s+Since .*\d\d:\d\d.*the gateway is down/);
  await expectReadable(page, 'rule-paused');
  await act(page, row.getByRole('button', { name: 'Resume' }));
  await shows(view, /Latest actions[^]*Resumed[^]*Paused/);
});

test('a rule that cannot read its table is named and marked, and the others are not', async () => {
  const { page, view } = await visit();
  await env.sql('ALTER TABLE trades RENAME TO deals');
  try {
    await shows(page.locator('#verdict'), 'Nothing fires for the rule "trade"');
    await shows(view.getByRole('row', { name: /^trade/ }), 'Cannot read its table');
    await shows(view.getByRole('row', { name: /^shop.close/ }).first(), 'On time');
    expect((await world.run('status')).stdout).toMatch(/^Nothing fires for the rule "trade"/);
  } finally {
    await env.sql('ALTER TABLE deals RENAME TO trades');
  }
});

test('60 failed rows are counted and paged, and a retry closes them', async () => {
  const ids = Array.from({ length: 60 }, (_, index) => `t-${index + 100}`);
  await env.sql(`INSERT INTO tickets (id, due_at, frozen) SELECT unnest($1::text[]), now(), true`, [ids]);
  await env.publish({ orderIds: ids, rule: 'expire' });
  const { page, view, button } = await visit('lists?rule=expire&list=stuck');

  await shows(view, /t-100[^]*frozen_stays_open[^]*1–25 of 60/);
  await page.getByRole('link', { name: 'Next page' }).click();
  await page.getByRole('link', { name: 'First page' }).waitFor();
  await page.getByRole('link', { name: 'Next page' }).click();
  await shows(view, /t-159[^]*51–60 of 60/);
  await expectReadable(page, 'stuck');

  for (const id of ids) await world.heldForLong(id, 'failed');
  await env.sql('UPDATE tickets SET frozen = false');
  await act(page, button('Try all again'));
  await firingOf(env, 't-159', 'expire');
});

test('a failed webhook is sent again, and the parked list is fresh after a replay and a discard', async () => {
  world.answers.hook = 410;
  await world.dueTicket('hooked');
  for (const body of ['{one', '{two']) await env.publish(body);
  const { page, view, button } = await visit('messages');
  await shows(view, /\{one[^]*\{two[^]*1–2 of 2[^]*410/);

  world.answers.hook = 200;
  await act(page, button('Send again'));
  await eventually(async () =>
    expect((await world.status()).webhooks).toMatchObject([{ pending: 0, failed: 0 }]),
  );
  await act(page, button('Replay'));
  await shows(view, /\{two[^]*\{one/);
  await act(page, button('Discard'), 'a test message');
  await shows(view, '1–1 of 1');
  expect(await view.innerText()).not.toMatch('{two');
  await world.run('parked', 'discard', '--all');
  await shows(view, 'No message is parked');
});
