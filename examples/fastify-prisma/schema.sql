-- The tables of schema.prisma.
CREATE TYPE "OrderStatus" AS ENUM ('UNPAID', 'PAID', 'CANCELLED');

CREATE TABLE "Product" ("id" SERIAL PRIMARY KEY, "inStock" INTEGER NOT NULL);

CREATE TABLE "Order" (
    "id" SERIAL PRIMARY KEY,
    "status" "OrderStatus" NOT NULL DEFAULT 'UNPAID',
    "productId" INTEGER NOT NULL REFERENCES "Product" ("id") ON DELETE RESTRICT ON UPDATE CASCADE,
    "quantity" INTEGER NOT NULL,
    "createdAt" TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP
);

CREATE INDEX "Order_status_createdAt_idx" ON "Order" ("status", "createdAt");

INSERT INTO "Product" ("inStock") VALUES (100);
