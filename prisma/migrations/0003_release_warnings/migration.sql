CREATE TABLE "order_timeout"."release_warnings" (
    "history_id" BIGINT NOT NULL,
    "kind" TEXT NOT NULL,
    "rule" TEXT COLLATE "C" NOT NULL,
    "fired_at" TIMESTAMPTZ(6) NOT NULL,
    "lines" JSONB NOT NULL,

    CONSTRAINT "release_warnings_pkey" PRIMARY KEY ("history_id","kind")
);

CREATE INDEX "release_warnings_rule_kind_fired_at_idx" ON "order_timeout"."release_warnings"("rule", "kind", "fired_at");

ALTER TABLE "order_timeout"."release_warnings" ADD CONSTRAINT "release_warnings_history_id_fkey" FOREIGN KEY ("history_id") REFERENCES "order_timeout"."history"("id") ON DELETE CASCADE ON UPDATE NO ACTION;
