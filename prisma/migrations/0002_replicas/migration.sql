CREATE TABLE "order_timeout"."replicas" (
    "id" UUID NOT NULL,
    "name" TEXT NOT NULL,
    "vhost" TEXT,
    "rules" JSONB NOT NULL,
    "seen_at" TIMESTAMPTZ(6) NOT NULL,

    CONSTRAINT "replicas_pkey" PRIMARY KEY ("id")
);
