import {
  eventually,
  firingOf,
  historyOf,
  MESSAGES_ONLY,
  metric,
  onEachDatabase,
  RULE,
  useTables,
  watchEvents,
} from './harness';

onEachDatabase((env) => {
  const shop = useTables(env);

  test("the shop's tables take orders, and a second connection has a transaction of its own", async () => {
    const [id] = [
      await shop.order({ sku: 'tea', note: "it's $1" }),
      ...(await shop.orders(3, { sku: 'tea' })),
    ];
    const payment = await env.connect();
    await payment.query('BEGIN');

    expect((await payment.query('UPDATE orders SET status = 1 WHERE id = $1', [id])).rowCount).toBe(1);
    expect(await shop.status(id)).toBe(0);
    await payment.query('COMMIT');

    expect(await env.sql('SELECT 1; SELECT id, status, note FROM orders WHERE status = 1')).toEqual([
      { id, status: 1, note: "it's $1" },
    ]);
    expect(await shop.stock('tea')).toEqual({ locked: 5, available: 0 });
  });

  test('a wake-up closes an overdue order once, with its stock and its event, and no other order', async () => {
    const service = await env.serve({ config: { rules: { close: RULE }, ...MESSAGES_ONLY } });
    const events = await watchEvents(env);
    const [overdue, paid, cash] = [
      await shop.order(),
      await shop.order(),
      await shop.order({ method: 'cash' }),
    ];
    await env.sql('INSERT INTO payments VALUES ($1, true)', [paid]);

    for (const id of [overdue, paid, cash, overdue]) await env.publish(id);
    await eventually(async () => expect(await metric(service, 'wake_ups_total', '"done"')).toBe(4));

    expect(await firingOf(env, overdue)).toMatchObject({ source: 'message', event: 'order.closed' });
    expect(await historyOf(env, overdue)).toHaveLength(1);
    expect(await Promise.all([overdue, paid, cash].map(shop.status))).toEqual([4, 0, 0]);
    expect(await shop.stock(`sku-${overdue}`)).toEqual({ locked: 0, available: 2 });
    expect(await shop.stock(`sku-${paid}`)).toEqual({ locked: 2, available: 0 });
    await eventually(() => expect(events.of(overdue)).toHaveLength(1));
  });
});
