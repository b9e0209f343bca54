# promtool test rules deploy/alerts.test.yml
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: dynascope_monitor_state{monitor="pump", state="changed"}
        values: 0 0 1 1 0
      - series: dynascope_queue_depth{queue="jobs"}
        values: 0+1x30
    alert_rule_test:
      - {eval_time: 1m, alertname: DynamicsChanged}
      - eval_time: 2m
        alertname: DynamicsChanged
        exp_alerts:
          - exp_labels: {monitor: pump, state: changed, severity: warning}
            exp_annotations: {summary: pump no longer behaves like its baseline}
      - {eval_time: 4m, alertname: DynamicsChanged}
      - {eval_time: 15m, alertname: DynascopeBehind}
      - eval_time: 25m
        alertname: DynascopeBehind
        exp_alerts:
          - exp_labels: {queue: jobs, severity: warning}
            exp_annotations: {summary: The jobs queue has not been empty for a long time}
