CREATE TABLE "order_timeout"."late_payments" (
    "history_id" BIGINT NOT NULL,
    "rule" TEXT COLLATE "C" NOT NULL,
    "row_id" TEXT COLLATE "C" NOT NULL,
    "noticed_at" TIMESTAMPTZ(6) NOT NULL DEFAULT CURRENT_TIMESTAMP,

    CONSTRAINT "late_payments_pkey" PRIMARY KEY ("history_id")
);

CREATE INDEX "late_payments_rule_noticed_at_idx" ON "order_timeout"."late_payments"("rule", "noticed_at");

CREATE TABLE "order_timeout"."late_payment_scans" (
    "rule" TEXT COLLATE "C" NOT NULL,
    "span" TEXT COLLATE "C" NOT NULL,
    "after_id" BIGINT,
    "started_at" TIMESTAMPTZ(6) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    "next_at" TIMESTAMPTZ(6) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    "error" TEXT,
    "error_at" TIMESTAMPTZ(6),

    CONSTRAINT "late_payment_scans_pkey" PRIMARY KEY ("rule", "span")
);

ALTER TABLE "order_timeout"."history" ADD COLUMN "broker_off" BOOLEAN;
