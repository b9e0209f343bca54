groups:
  - name: dynascope-monitors
    rules:
      - alert: DynamicsChanged
        expr: dynascope_monitor_state{state="changed"} == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.monitor }} no longer behaves like its baseline"
      - alert: SignalStuck
        expr: dynascope_monitor_condition{condition="stuck"} == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.monitor }} keeps repeating one value"
      - alert: SignalSilent
        expr: dynascope_monitor_condition{condition="silent"} == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.monitor }} has stopped sending samples"

  - name: dynascope-service
    rules:
      - alert: DynascopeDown
        expr: up{job="dynascope"} == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Dynascope does not answer, so no signal is being watched
      - alert: DynascopeBehind
        expr: min_over_time(dynascope_queue_depth{queue=~"jobs|monitors"}[10m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The {{ $labels.queue }} queue has not been empty for a long time"
