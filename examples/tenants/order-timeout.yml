rules:
  close-unpaid:
    table: orders
    # A message names an order as {"orderId": ["acme", 7]}.
    id: [tenant_id, id]
    due: { column: created_at, after: 30m }
    when: status = 'unpaid'
    set: status = 'closed'
    release:
      - from: order_lines
        order: { tenant_id: tenant_id, order_id: id }
        quantity: qty
        to: stock
        match: { tenant_id: tenant_id, sku: sku }
        subtract: reserved
    then:
      - UPDATE coupons SET used = false WHERE (tenant_id, order_id) IN ($ids)
    event: order.closed
