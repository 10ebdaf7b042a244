# The settings of a fixture's second part, which is recorded on each database. Each fixture keeps its own copy.
broker: off
sweep: 1s
retention: 3650d
rules:
  close:
    table: bookings
    due: { column: created_at, after: 30m }
    when: status = 0
    set: status = 4
    release:
      - { from: seats, order: booking_id, quantity: seats, to: shows, match: { id: show_id }, add: free }
    latePayment: { when: status = 1 }
    brake: { over: 100, per: 1h }
  cancel:
    table: bookings
    due: { column: created_at, after: 30m }
    when: status = 2
    done: status = 4
    call: { url: '${HOOK_URL}' }
