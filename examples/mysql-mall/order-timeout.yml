rules:
  close-unpaid:
    table: shop_order
    due:
      column: create_time
      zone: Asia/Shanghai
      after: { sql: SELECT unpaid_minutes FROM order_setting WHERE id = 1, unit: m }
    when: status = 0
    set: status = 4, modify_time = NOW()
    release:
      - from: shop_order_item
        order: order_id
        quantity: quantity
        to: sku_stock
        match: { id: sku_id }
        subtract: locked_stock
        belowZero: zero
    # Each statement changes one table, with subqueries and no join, so it never waits for a checkout.
    then:
      - |
        UPDATE customer_coupon SET used = false
        WHERE id IN (SELECT customer_coupon_id FROM shop_order WHERE id IN ($ids))
      # Summed, because a batch can hold two orders of one customer.
      - |
        UPDATE customer
        SET points = points + (SELECT SUM(o.points_used) FROM shop_order o
                               WHERE o.id IN ($ids) AND o.customer_id = customer.id)
        WHERE id IN (SELECT customer_id FROM shop_order WHERE id IN ($ids) AND points_used > 0)
    event: order.closed
