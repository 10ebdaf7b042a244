ALTER TABLE "order_timeout"."holds" ADD COLUMN "postponed_until" TIMESTAMPTZ(6);

ALTER TABLE "order_timeout"."rule_states"
    ADD COLUMN "allowance" INTEGER,
    ADD COLUMN "allowance_until" TIMESTAMPTZ(6);

CREATE TABLE "order_timeout"."rule_pauses" (
    "rule" TEXT COLLATE "C" NOT NULL,
    "since" TIMESTAMPTZ(6) NOT NULL DEFAULT clock_timestamp(),
    "paused_by" TEXT NOT NULL,
    "reason" TEXT,

    CONSTRAINT "rule_pauses_pkey" PRIMARY KEY ("rule")
);

CREATE TABLE "order_timeout"."brake_counts" (
    "id" BIGSERIAL NOT NULL,
    "rule" TEXT COLLATE "C" NOT NULL,
    "counted_at" TIMESTAMPTZ(6) NOT NULL,
    "total_before" BIGINT NOT NULL,
    "total_after" BIGINT NOT NULL,

    CONSTRAINT "brake_counts_pkey" PRIMARY KEY ("id")
);

CREATE INDEX "brake_counts_rule_counted_at_id_idx" ON "order_timeout"."brake_counts"("rule", "counted_at", "id");

CREATE TABLE "order_timeout"."acts" (
    "id" BIGSERIAL NOT NULL,
    "acted_at" TIMESTAMPTZ(6) NOT NULL DEFAULT clock_timestamp(),
    "kind" TEXT NOT NULL,
    "rule" TEXT COLLATE "C",
    "row_id" TEXT COLLATE "C",
    "reason" TEXT,
    "via" TEXT NOT NULL,
    "detail" TEXT,
    "idempotency_key" TEXT COLLATE "C",
    "request_digest" TEXT,

    CONSTRAINT "acts_pkey" PRIMARY KEY ("id")
);

CREATE INDEX "acts_row_id_idx" ON "order_timeout"."acts"("row_id");

CREATE UNIQUE INDEX "acts_idempotency_key_key" ON "order_timeout"."acts"("idempotency_key");
