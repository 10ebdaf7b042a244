# The service still needs a Postgres or MySQL of its own, for the timers. It never sees the shop's database.
webhooks:
  - name: shop
    url: ${SHOP_HOOK_URL}
    secret: ${SHOP_HOOK_SECRET}
    events: [order.expired]
