ALTER TABLE "order_timeout"."calls" ADD COLUMN "trace_context" TEXT;

ALTER TABLE "order_timeout"."history" ADD COLUMN "trace_context" TEXT;
