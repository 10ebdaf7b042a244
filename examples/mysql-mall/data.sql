SET time_zone = '+08:00';

INSERT INTO order_setting VALUES (1, 60);
INSERT INTO customer VALUES (1, 100), (2, 0);
INSERT INTO customer_coupon VALUES (1, 1, true), (2, 1, true), (3, 2, true);
-- Someone has reset the second SKU's count by hand, so it is lower than its open orders.
INSERT INTO sku_stock VALUES (1, 50, 6), (2, 20, 1);

-- Two that are overdue, one that is paid, and one that has 15 minutes left.
INSERT INTO shop_order (id, customer_id, customer_coupon_id, points_used, status, create_time) VALUES
  (1, 1, 1, 300, 0, NOW() - INTERVAL 61 MINUTE),
  (2, 1, NULL, 200, 0, NOW() - INTERVAL 61 MINUTE),
  (3, 1, 2, 50, 1, NOW() - INTERVAL 61 MINUTE),
  (4, 2, 3, 70, 0, NOW() - INTERVAL 45 MINUTE);
INSERT INTO shop_order_item (order_id, sku_id, quantity) VALUES (1, 1, 2), (1, 2, 3), (2, 1, 1), (3, 1, 5), (4, 1, 3);
