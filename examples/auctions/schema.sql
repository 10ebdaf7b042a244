CREATE TABLE auctions (
  id text PRIMARY KEY,
  status text NOT NULL DEFAULT 'scheduled' CHECK (status IN ('scheduled', 'open', 'ended')),
  opens_at timestamptz NOT NULL,
  quiet_period interval NOT NULL DEFAULT '3 minutes',
  ends_at timestamptz, -- the quiet period after the last bid, or else after the opening
  top_bidder text,
  top_bid_cents integer NOT NULL DEFAULT 0
);
CREATE INDEX ON auctions (opens_at) WHERE status = 'scheduled';
CREATE INDEX ON auctions (ends_at) WHERE status = 'open';

-- Whether the bid was accepted. It moves the deadline later, which needs no message.
-- It reads the clock as well as the status, which stays 'open' past the end while the service is stopped.
CREATE FUNCTION bid(auction text, bidder text, cents integer) RETURNS boolean LANGUAGE sql AS $$
  WITH accepted AS (
    UPDATE auctions SET top_bidder = bidder, top_bid_cents = cents, ends_at = clock_timestamp() + quiet_period
    WHERE id = auction AND status = 'open' AND clock_timestamp() < ends_at AND top_bid_cents < cents
    RETURNING id)
  SELECT EXISTS (SELECT FROM accepted)
$$;
