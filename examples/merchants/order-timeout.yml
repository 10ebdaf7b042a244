rules:
  close-unpaid:
    table: orders
    # Messages carry the order number. The lines follow their foreign key to orders.id.
    id: order_no
    due:
      column: created_at
      after:
        sql: |
          SELECT coalesce(m.unpaid_minutes, (SELECT value::int FROM settings WHERE name = 'unpaid_minutes'))
          FROM merchants m WHERE m.id = orders.merchant_id
        unit: m
    when: status = 'unpaid'
    set: status = 'closed'
    release:
      - from: order_lines
        order: order_id
        where: deleted_at IS NULL
        quantity: quantity
        to: products
        match: { id: product_id }
        stockWhere: tracked
        add: available
    event: order.closed
