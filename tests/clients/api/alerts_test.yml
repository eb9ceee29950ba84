# For `promtool test rules`: the alert on unmatched messages fires only where a consumer is attached.
rule_files: [../../../examples/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'winnow_subscription_oldest_unmatched_age_seconds{topic="t",subscription="picky"}', values: 0+60x30}
      - {series: 'winnow_subscription_consumers{topic="t",subscription="picky"}', values: 1+0x30}
      - {series: 'winnow_subscription_oldest_unmatched_age_seconds{topic="t",subscription="away"}', values: 0+60x30}
      - {series: 'winnow_subscription_consumers{topic="t",subscription="away"}', values: 0+0x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 4m, exp_samples: []}
      - expr: ALERTS
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="WinnowUnmatchedMessages",alertstate="firing",severity="warning",topic="t",subscription="picky"}'
            value: 1
