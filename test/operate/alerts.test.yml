# For "promtool test rules". Each case lists every alert that fires, so a rule that fires needlessly fails it too.
rule_files: [../../prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - name: a healthy service, one replica down, and a stray firing by the sweep
    interval: 1m
    input_series:
      - { series: 'up{job="order-timeout",instance="a"}', values: 1x40 }
      - { series: 'up{job="order-timeout",instance="b"}', values: 0x40 }
      - { series: 'order_timeout_connection_up{to="postgres"}', values: 1x38 0 0 }
      - { series: order_timeout_consuming, values: 1x40 }
      - { series: order_timeout_paused, values: 0x40 }
      - { series: 'order_timeout_rule_up{rule="r"}', values: 1x40 }
      - { series: 'order_timeout_oldest_overdue_seconds{rule="r"}', values: 3+0x40 }
      - { series: 'order_timeout_firings_total{rule="r",source="message"}', values: 0+100x40 }
      - { series: 'order_timeout_firings_total{rule="r",source="sweep"}', values: 0+1x40 }
      - { series: 'order_timeout_lateness_seconds_bucket{rule="r",le="0.1"}', values: 0+101x40 }
      - { series: 'order_timeout_lateness_seconds_bucket{rule="r",le="+Inf"}', values: 0+101x40 }
      - { series: 'order_timeout_held_rows{rule="r",state="skipped"}', values: 7+0x40 }
      - { series: 'order_timeout_late_payments{rule="r"}', values: 0x40 }
      - { series: 'order_timeout_parked_messages{store="queue"}', values: 0x40 }
      - {
          series: 'order_timeout_undelivered_events{destination="rabbitmq",state="unrouted"}',
          values: 9+9x40,
        }
      - { series: 'order_timeout_oldest_pending_event_seconds{destination="rabbitmq"}', values: 1x40 }
    promql_expr_test:
      - {
          expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})',
          eval_time: 40m,
          exp_samples: [],
        }

  - name: the sweep is doing the queue's job, for one rule of two
    interval: 1m
    input_series:
      - { series: 'order_timeout_firings_total{rule="r",source="message"}', values: 0+5x40 }
      - { series: 'order_timeout_firings_total{rule="r",source="sweep"}', values: 0+5x40 }
      - { series: 'order_timeout_firings_total{rule="busy",source="message"}', values: 0+9000x40 }
      - { series: 'order_timeout_firings_total{rule="busy",source="sweep"}', values: 0x20 500+0x20 }
    alert_rule_test:
      - { alertname: OrderTimeoutSweepDoingQueuesJob, eval_time: 10m, exp_alerts: [] }
      - alertname: OrderTimeoutSweepDoingQueuesJob
        eval_time: 20m
        exp_alerts:
          - exp_labels: { rule: r, severity: warning }
            exp_annotations:
              summary: The sweep is doing the queue's job for r. Wake-ups are not published, or do not arrive.

  - name: with the broker off, the sweep is meant to fire
    interval: 1m
    input_series:
      - { series: 'up{job="order-timeout"}', values: 1x40 }
      - { series: order_timeout_broker_off, values: 1x40 }
      - { series: 'order_timeout_firings_total{rule="r",source="sweep"}', values: 0+5x40 }
    promql_expr_test:
      - { expr: *firing, eval_time: 40m, exp_samples: [] }

  - name: a pause pages nobody, and is not forgotten
    interval: 1m
    input_series:
      - { series: 'up{job="order-timeout"}', values: 1x40 }
      - { series: order_timeout_paused, values: 1x40 }
      - { series: order_timeout_consuming, values: 0x40 }
      - { series: 'order_timeout_oldest_overdue_seconds{rule="r"}', values: 0+60x40 }
    promql_expr_test:
      - { expr: *firing, eval_time: 20m, exp_samples: [] }
      - {
          expr: *firing,
          eval_time: 35m,
          exp_samples: [{ labels: '{alertname="OrderTimeoutPaused"}', value: 1 }],
        }

  - name: no replica answers
    interval: 1m
    input_series:
      - { series: 'up{job="order-timeout"}', values: 1 0x10 }
    promql_expr_test:
      - {
          expr: *firing,
          eval_time: 5m,
          exp_samples: [{ labels: '{alertname="OrderTimeoutDown"}', value: 1 }],
        }

  - name: each fault alerts once, however many replicas report it
    interval: 1m
    input_series:
      - { series: 'up{job="order-timeout"}', values: 1x20 }
      - { series: order_timeout_paused, values: 0x20 }
      - { series: order_timeout_consuming, values: 0x20 }
      - { series: 'order_timeout_connection_up{to="rabbitmq_consumer"}', values: 0x20 }
      - { series: 'order_timeout_rule_up{rule="broken"}', values: 0x20 }
      - { series: 'order_timeout_oldest_overdue_seconds{rule="r",instance="a"}', values: 0+60x20 }
      - { series: 'order_timeout_oldest_overdue_seconds{rule="r",instance="b"}', values: 0+60x20 }
      - { series: 'order_timeout_lateness_seconds_bucket{rule="r",le="10"}', values: 0+90x20 }
      - { series: 'order_timeout_lateness_seconds_bucket{rule="r",le="30"}', values: 0+100x20 }
      - { series: 'order_timeout_lateness_seconds_bucket{rule="r",le="+Inf"}', values: 0+100x20 }
      - { series: 'order_timeout_held_rows{rule="r",state="failed"}', values: 1x20 }
      - { series: 'order_timeout_late_payments{rule="r"}', values: 1x20 }
      - { series: 'order_timeout_parked_messages{store="postgres"}', values: 1x20 }
      - { series: 'order_timeout_oldest_pending_event_seconds{destination="rabbitmq"}', values: 0+60x20 }
      - { series: 'order_timeout_undelivered_events{destination="webhook:erp",state="failed"}', values: 1x20 }
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="OrderTimeoutOverdue"}', value: 1 }
          - { labels: '{alertname="OrderTimeoutRuleUnreadable"}', value: 1 }
          - { labels: '{alertname="OrderTimeoutDisconnected"}', value: 1 }
          - { labels: '{alertname="OrderTimeoutNotConsuming"}', value: 1 }
          - { labels: '{alertname="OrderTimeoutLate"}', value: 1 }
          - { labels: '{alertname="OrderTimeoutRowsHeld"}', value: 1 }
          - { labels: '{alertname="OrderTimeoutLatePayment"}', value: 1 }
          - { labels: '{alertname="OrderTimeoutParked"}', value: 1 }
          - { labels: '{alertname="OrderTimeoutEventsDelayed"}', value: 1 }
          - { labels: '{alertname="OrderTimeoutWebhookFailed"}', value: 1 }

  - name: one release warning alerts at once, and for an hour
    interval: 1m
    input_series:
      - { series: 'order_timeout_release_warnings_total{rule="r",kind="below_zero"}', values: 0x10 1x80 }
      - { series: 'order_timeout_release_warnings_total{rule="r",kind="no_lines"}', values: 0x90 }
    alert_rule_test:
      - { alertname: OrderTimeoutReleaseWarnings, eval_time: 10m, exp_alerts: [] }
      - alertname: OrderTimeoutReleaseWarnings
        eval_time: 12m
        exp_alerts:
          - exp_labels: { rule: r, kind: below_zero, severity: warning }
            exp_annotations:
              summary: r may have left stock wrong (below_zero). Run "order-timeout status".
      - { alertname: OrderTimeoutReleaseWarnings, eval_time: 80m, exp_alerts: [] }

  - name: a namespace that is paused or down neither silences nor accuses another
    interval: 1m
    input_series:
      - { series: 'up{job="order-timeout"}', values: 1x10 }
      - { series: 'up{job="order-timeout-staging"}', values: 1x10 }
      - { series: 'up{job="order-timeout-other"}', values: 0x10 }
      - { series: 'order_timeout_paused{job="order-timeout"}', values: 0x10 }
      - { series: 'order_timeout_paused{job="order-timeout-staging"}', values: 1x10 }
      - { series: 'order_timeout_oldest_overdue_seconds{job="order-timeout",rule="r"}', values: 90x10 }
      - {
          series: 'order_timeout_oldest_overdue_seconds{job="order-timeout-staging",rule="r"}',
          values: 90x10,
        }
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="OrderTimeoutOverdue",job="order-timeout"}', value: 1 }
          - { labels: '{alertname="OrderTimeoutDown",job="order-timeout-other"}', value: 1 }

  - name: a brake calls at once, and a paused rule is not also called overdue
    interval: 1m
    input_series:
      - { series: 'up{job="order-timeout"}', values: 1x40 }
      - { series: 'order_timeout_rule_paused{rule="r",by="brake"}', values: 1x40 }
      - { series: 'order_timeout_rule_paused{rule="r",by="person"}', values: 0x40 }
      - { series: 'order_timeout_rule_paused{rule="s",by="person"}', values: 1x40 }
      - { series: 'order_timeout_oldest_overdue_seconds{rule="r"}', values: 0+60x40 }
      - { series: 'order_timeout_oldest_overdue_seconds{rule="s"}', values: 0+60x40 }
    promql_expr_test:
      - {
          expr: *firing,
          eval_time: 1m,
          exp_samples: [{ labels: '{alertname="OrderTimeoutBraked"}', value: 1 }],
        }
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - { labels: '{alertname="OrderTimeoutBraked"}', value: 1 }
          - { labels: '{alertname="OrderTimeoutRulePaused"}', value: 1 }
