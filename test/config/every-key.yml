# Every key, for a café.
timeouts: [45m, 3h]
sweep: 2s
drain: off
retention: 7d
shop: { timeout: 15m, grace: 10s, remindBefore: 5m, latePayment: revive }
webhooks:
  - {
      name: erp,
      url: 'http://127.0.0.1:8080/hooks',
      secret: '${HOOK_SECRET}',
      events: [order.closed, order.paid],
    }

rules:
  close-unpaid:
    table: sales.orders
    id: order_no
    due: { column: created_at, after: 30m, zone: +08:00 }
    when: status = 0 AND paid_at IS NULL
    set: status = 4, version = version + 1
    release:
      - from: sales.order_lines
        order: order_id
        quantity: qty
        to: sales.stock
        match: { sku: sku_code, warehouse: warehouse_id }
        subtract: locked
        add: available
    then:
      - UPDATE sales.coupons SET used = false WHERE order_id = ANY($1)
    event: order.closed
    since: 2026-12-01T00:00:00Z
    confirm: { url: 'http://127.0.0.1:8080/may-close', secret: '${HOOK_SECRET}' }
  remind:
    table: sales.orders
    due: { column: expires, before: 5m, unit: ms }
