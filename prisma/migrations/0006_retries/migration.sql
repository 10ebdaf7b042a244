ALTER TABLE "order_timeout"."holds"
    ADD COLUMN "source" TEXT,
    ADD COLUMN "confirmed_until" TIMESTAMPTZ(6);

ALTER TABLE "order_timeout"."rule_states" ADD COLUMN "slow_then" TEXT;
