# Example Prometheus rules. docs/runbook.md says what each alert means and how to mend it.
# Every replica reports its whole database, so gauges are combined with max, and counters with sum.
groups:
  - name: staffrelay
    rules:
      - alert: ServiceDown
        expr: max by (job, instance) (up{job=~"staffrelay.*"}) == 0
        for: 2m
        labels: { severity: page }
      - alert: DatabaseDown
        expr: max by (service) (database_up) == 0
        for: 1m
        labels: { severity: page }
      - alert: RelayNotRunning
        expr: max by (service) (outbox_relay_state{state="Running"}) == 0
        for: 5m
        labels: { severity: page }
      - alert: EventsAreLate
        expr: max by (service) (outbox_oldest_unsent_age_seconds) > 60
        for: 5m
        labels: { severity: page }
      - alert: PublishesAreRefused
        expr: sum by (service) (increase(outbox_publish_failures_total{cause="refused"}[10m])) > 0
        labels: { severity: ticket }
      - alert: OutboxDeadLetters
        expr: max by (service) (outbox_messages{status="DeadLettered"}) > 0
        labels: { severity: page }
      - alert: ConsumerDeadLetters
        expr: >-
          max by (service) (inbox_messages{status="DeadLettered"}) > 0
          or max by (consumer) (outbox_consumer_dead_letters{consumer!~".*-service"}) > 0
        labels: { severity: ticket }
      - alert: ReceiptsAreOverdue
        expr: max by (service, consumer) (outbox_overdue_receipts) > 0
        for: 10m
        labels: { severity: ticket }
      - alert: EventsWereResent
        expr: sum by (service) (increase(outbox_resent_total[1h])) > 0
        labels: { severity: ticket }
      - alert: ServerErrors
        expr: >-
          sum by (service) (rate(http_requests_total{status=~"5.."}[5m]))
          / sum by (service) (rate(http_requests_total[5m])) > 0.01
        for: 10m
        labels: { severity: page }
