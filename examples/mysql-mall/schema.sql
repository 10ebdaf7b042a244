-- A mall on MySQL or MariaDB. Its code writes every DATETIME in Shanghai time.
CREATE TABLE order_setting (
  id INT PRIMARY KEY,
  unpaid_minutes INT NOT NULL COMMENT '未付款订单超时时间(分)'
);

CREATE TABLE customer (
  id BIGINT AUTO_INCREMENT PRIMARY KEY,
  points INT NOT NULL DEFAULT 0
);

CREATE TABLE customer_coupon (
  id BIGINT AUTO_INCREMENT PRIMARY KEY,
  customer_id BIGINT NOT NULL,
  used BOOLEAN NOT NULL DEFAULT false
);

CREATE TABLE sku_stock (
  id BIGINT AUTO_INCREMENT PRIMARY KEY,
  stock INT NOT NULL,
  locked_stock INT NOT NULL DEFAULT 0 COMMENT '锁定库存'
);

CREATE TABLE shop_order (
  id BIGINT AUTO_INCREMENT PRIMARY KEY,
  customer_id BIGINT NOT NULL,
  customer_coupon_id BIGINT,
  points_used INT NOT NULL DEFAULT 0,
  status TINYINT NOT NULL DEFAULT 0 COMMENT '0->待付款；1->已付款；2->已发货；3->已完成；4->已关闭',
  create_time DATETIME NOT NULL,
  modify_time DATETIME,
  INDEX by_status_create_time (status, create_time)
);

CREATE TABLE shop_order_item (
  id BIGINT AUTO_INCREMENT PRIMARY KEY,
  order_id BIGINT NOT NULL,
  sku_id BIGINT NOT NULL,
  quantity INT NOT NULL,
  INDEX by_order (order_id)
);
