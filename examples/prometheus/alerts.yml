# Alerts to start from. Name this file under rule_files in prometheus.yml, and scrape the broker as the job "winnow".
groups:
  - name: winnow-selectors
    rules:
      - alert: WinnowUnmatchedMessages
        expr: winnow_subscription_oldest_unmatched_age_seconds > 300 and winnow_subscription_consumers > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No consumer of {{ $labels.subscription }} on {{ $labels.topic }} selects some of its messages
          description: The oldest has waited {{ $value | humanizeDuration }}. The console and `winnow explain` say why.

      - alert: WinnowSelectorNamesMissingProperty
        expr: winnow_subscription_missing_properties > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A selector of {{ $labels.subscription }} on {{ $labels.topic }} names a property that no message has
          description: It may be misspelt. The subscription's stats name it, under missingProperties.

      - alert: WinnowSelectorTypeMisses
        expr: rate(winnow_subscription_type_misses_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A selector of {{ $labels.subscription }} on {{ $labels.topic }} meets values of the wrong type

      - alert: WinnowCostlySubscription
        expr: rate(winnow_subscription_busy_seconds_total[5m]) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.subscription }} on {{ $labels.topic }} takes {{ $value | humanizePercentage }} of the broker''s time'

  - name: winnow-delivery
    rules:
      - alert: WinnowBacklogNotMoving
        expr: >
          winnow_subscription_backlog_messages - winnow_subscription_unmatched_messages
            - winnow_subscription_delayed_messages > 0
          and rate(winnow_subscription_messages_out_total[10m]) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The consumers of {{ $labels.subscription }} on {{ $labels.topic }} have stopped taking messages

      - alert: WinnowBacklogWithoutConsumer
        expr: winnow_subscription_backlog_messages > 0 and winnow_subscription_consumers == 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: '{{ $value }} messages wait in {{ $labels.subscription }} on {{ $labels.topic }}, and nobody is attached'

      - alert: WinnowDeadLetters
        expr: increase(winnow_dead_letters_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Messages have moved to a dead-letter queue

  - name: winnow-broker
    rules:
      - alert: WinnowDown
        expr: up{job="winnow"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} does not answer'

      - alert: WinnowLogUnreadable
        expr: winnow_healthy == 0
        labels: {severity: critical}
        annotations:
          summary: A part of the log cannot be read. Stop the broker and run `winnow check`

      - alert: WinnowDiskNearlyFull
        expr: winnow_disk_free_bytes < 4 * winnow_disk_reserve_bytes
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ $value | humanize1024 }}B of disk are free. Sends are refused below limits.disk_free'

      - alert: WinnowStateNearlyFull
        expr: winnow_state_bytes / winnow_state_limit_bytes > 0.9
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The broker's state is at {{ $value | humanizePercentage }} of limits.state

      - alert: WinnowSeriesOmitted
        expr: winnow_metrics_omitted_subscriptions > 0
        labels: {severity: info}
        annotations:
          summary: '{{ $value }} subscriptions are past limits.metrics_subscriptions, so the alerts above do not see them'
