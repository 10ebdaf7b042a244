import { eventually, firingOf, useEnvironment } from '../support';
import { useExample } from './example';

const env = useEnvironment();
const house = useExample(env, 'auctions');

test.concurrent('an auction days ahead waits, opens at its time, and ends if nobody bids', async () => {
  await env.sql(
    `INSERT INTO auctions (id, opens_at, quiet_period) VALUES ('vase', now() + interval '3 days', '1s')`,
  );
  await env.publish({ id: 'vase' });
  await eventually(async () => expect(await env.depth('order-timeout.wait.1d')).toBe(1));
  expect(await env.sql(`SELECT bid('vase', 'early', 100) AS accepted`)).toEqual([{ accepted: false }]);

  // As if the days had passed, and the last hop were due.
  const [{ opens_at }] = await env.sql(
    `UPDATE auctions SET opens_at = date_trunc('milliseconds', now()) + interval '1.5 seconds'
     WHERE id = 'vase' RETURNING opens_at`,
  );
  await house.wakeUp({ id: 'vase' });
  await house.settled();

  expect(await house.fired('vase')).toEqual(['open-auction', 'end-auction']);
  expect((await firingOf(env, 'vase', 'open-auction')).due_at).toEqual(opens_at);
});

test.concurrent('with a quiet period of 3 s, bids at 0, 2 and 4 s end it once, at 7 s', async () => {
  await env.sql(
    `INSERT INTO auctions (id, status, opens_at, quiet_period) VALUES ('clock', 'open', now(), '3s')`,
  );
  // Postgres paces the bids, so that a stall of this process cannot make one late.
  const bidding = env.sql(`
    DO $$ DECLARE start timestamptz := clock_timestamp(); BEGIN
      UPDATE auctions SET opens_at = start, ends_at = start + quiet_period WHERE id = 'clock';
      FOR turn IN 0..2 LOOP
        PERFORM pg_sleep_until(start + turn * interval '2 seconds');
        PERFORM bid('clock', 'bidder ' || turn, 100 + turn);
        COMMIT;
      END LOOP;
    END $$`);
  const read = async () => (await env.sql(`SELECT * FROM auctions WHERE id = 'clock'`))[0];
  await eventually(async () => (await read()).top_bidder !== null);

  await house.wakeUp({ id: 'clock' });
  await bidding;
  await house.settled();

  const auction = await read();
  const { due_at } = await firingOf(env, 'clock', 'end-auction');
  expect(await house.fired('clock')).toEqual(['end-auction']);
  expect(auction).toMatchObject({ status: 'ended', top_bidder: 'bidder 2' });
  expect(Math.abs(due_at - auction.ends_at)).toBeLessThanOrEqual(1);
  expect(due_at - auction.opens_at).toBeGreaterThanOrEqual(6999);
  expect(await env.sql(`SELECT bid('clock', 'late', 999) AS accepted`)).toEqual([{ accepted: false }]);
});

test('a bid after the end is refused, though nothing has ended the auction yet', async () => {
  await env.sql(`INSERT INTO auctions (id, status, opens_at, ends_at) VALUES
    ('over', 'open', now(), now() - interval '4 seconds'), ('running', 'open', now(), now() + interval '1 hour')`);

  const bids = await env.sql(
    `SELECT bid('over', 'late', 100) AS over, bid('running', 'in time', 100) AS running`,
  );

  expect(bids).toEqual([{ over: false, running: true }]);
  expect(await env.sql(`SELECT status FROM auctions WHERE id = 'over'`)).toEqual([{ status: 'open' }]);
});

test('an index serves every rule', () => {
  expect(house.warnings()).toEqual([]);
});
