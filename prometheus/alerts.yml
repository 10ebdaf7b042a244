# Alert rules for Prometheus. They expect the scrape job to be named order-timeout, and that of each
# namespace order-timeout-<namespace>. Each job is judged by itself, so a pause of one silences no other.
# Every replica reports the same figures of Postgres and the queues, hence "max".
groups:
  - name: order-timeout
    rules:
      - alert: OrderTimeoutDown
        expr: max by (job) (up{job=~"order-timeout(-.+)?"}) == 0 or absent(up{job=~"order-timeout(-.+)?"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No replica is running, so no order closes.

      - alert: OrderTimeoutOverdue
        expr: >
          max by (job, rule) (order_timeout_oldest_overdue_seconds) > 60
          unless on (job) order_timeout_paused == 1
          unless on (job, rule) order_timeout_rule_paused == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.rule }} has a row over a minute overdue. Run "order-timeout status".'

      - alert: OrderTimeoutBraked
        expr: max by (job, rule) (order_timeout_rule_paused{by="brake"}) == 1
        labels: { severity: critical }
        annotations:
          summary: 'The brake has paused {{ $labels.rule }}. See what is waiting with "order-timeout list".'

      - alert: OrderTimeoutRulePaused
        expr: max by (job, rule) (order_timeout_rule_paused{by="person"}) == 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.rule }} has been paused for half an hour. Run "order-timeout status".'

      - alert: OrderTimeoutRuleUnreadable
        expr: max by (job, rule) (order_timeout_rule_up) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.rule }} cannot read its table. Run "order-timeout doctor".'

      - alert: OrderTimeoutDisconnected
        expr: order_timeout_connection_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} has lost {{ $labels.to }}. See its /readyz.'

      - alert: OrderTimeoutNotConsuming
        expr: max by (job) (order_timeout_consuming) == 0 unless on (job) order_timeout_paused == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: No replica consumes the close queue. See /readyz.

      - alert: OrderTimeoutSweepDoingQueuesJob
        expr: >
          sum by (job, rule) (increase(order_timeout_firings_total{source="sweep"}[10m]))
          / sum by (job, rule) (increase(order_timeout_firings_total[10m])) > 0.1
          unless on (job) order_timeout_broker_off == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The sweep is doing the queue's job for {{ $labels.rule }}. Wake-ups are not published, or do not arrive.

      - alert: OrderTimeoutLate
        expr: histogram_quantile(0.99, sum by (job, rule, le) (rate(order_timeout_lateness_seconds_bucket[5m]))) > 10
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.rule }} fires over 10 s late for more than 1% of its rows.'

      - alert: OrderTimeoutRowsHeld
        expr: max by (job, rule, state) (order_timeout_held_rows{state=~"failed|blocked"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.rule }} has {{ $labels.state }} rows. Run "order-timeout status".'

      - alert: OrderTimeoutLatePayment
        expr: max by (job, rule) (order_timeout_late_payments) > 0
        labels: { severity: warning }
        annotations:
          summary: 'Orders that {{ $labels.rule }} had closed were paid afterwards. Run "order-timeout status".'

      - alert: OrderTimeoutReleaseWarnings
        expr: sum by (job, rule, kind) (increase(order_timeout_release_warnings_total[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.rule }} may have left stock wrong ({{ $labels.kind }}). Run "order-timeout status".'

      - alert: OrderTimeoutParked
        expr: max by (job) (order_timeout_parked_messages) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Messages are parked. Run "order-timeout parked list".

      - alert: OrderTimeoutEventsDelayed
        expr: max by (job, destination) (order_timeout_oldest_pending_event_seconds) > 300
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Events for {{ $labels.destination }} have waited over five minutes.

      - alert: OrderTimeoutWebhookFailed
        expr: max by (job, destination) (order_timeout_undelivered_events{state="failed"}) > 0
        labels: { severity: warning }
        annotations:
          summary: Deliveries to {{ $labels.destination }} have failed. Mend it, then run "order-timeout retry webhooks".

      - alert: OrderTimeoutPaused
        expr: max by (job) (order_timeout_paused) == 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Firing has been paused for half an hour. Run "order-timeout resume".
