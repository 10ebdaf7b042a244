-- Each tenant numbers its own orders and names its own SKUs.
CREATE TABLE orders (
  tenant_id text,
  id bigint,
  status text NOT NULL DEFAULT 'unpaid',
  created_at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (tenant_id, id)
) PARTITION BY HASH (tenant_id);
CREATE TABLE orders_0 PARTITION OF orders FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE orders_1 PARTITION OF orders FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE INDEX orders_unpaid ON orders (created_at) WHERE status = 'unpaid';

CREATE TABLE stock (tenant_id text, sku text, reserved int NOT NULL, PRIMARY KEY (tenant_id, sku));

CREATE TABLE order_lines (
  tenant_id text NOT NULL,
  order_id bigint NOT NULL,
  sku text NOT NULL,
  qty int NOT NULL,
  FOREIGN KEY (tenant_id, order_id) REFERENCES orders
);
CREATE INDEX ON order_lines (tenant_id, order_id);

CREATE TABLE coupons (tenant_id text NOT NULL, order_id bigint, used boolean NOT NULL);
CREATE INDEX ON coupons (tenant_id, order_id);
