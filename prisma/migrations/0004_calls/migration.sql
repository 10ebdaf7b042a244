CREATE TABLE "order_timeout"."calls" (
    "rule" TEXT COLLATE "C" NOT NULL,
    "row_id" TEXT COLLATE "C" NOT NULL,
    "due_value" DECIMAL(30,6) NOT NULL,
    "due_at" TIMESTAMPTZ(6) NOT NULL,
    "source" TEXT NOT NULL,
    "data" TEXT,
    "claim" UUID NOT NULL,
    "claimed_until" TIMESTAMPTZ(6) NOT NULL,
    "watched_until" TIMESTAMPTZ(6) NOT NULL,

    CONSTRAINT "calls_pkey" PRIMARY KEY ("rule","row_id")
);

CREATE TABLE "order_timeout"."webhook_rests" (
    "webhook" TEXT NOT NULL,
    "until" TIMESTAMPTZ(6),
    "reason" TEXT NOT NULL,

    CONSTRAINT "webhook_rests_pkey" PRIMARY KEY ("webhook")
);

CREATE INDEX "deliveries_retries" ON "order_timeout"."deliveries"("webhook", "retry_at") WHERE (attempts > 0);
