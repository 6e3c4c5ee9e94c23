# Every threshold here is a guess, to be tuned to your traffic. Tests: promtool test rules alerts.test.yml
groups:
  - name: meshgate
    rules:
      - alert: MeshgateDown
        expr: up{job="meshgate"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."

      - alert: MeshgateStrongWorkerDown
        # One replica that has lost it is enough, since that replica's callers get weaker answers.
        expr: max by (model, worker) (meshgate_strong_worker and ignoring (model) meshgate_worker_up == 0)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.worker }}, the strong worker of {{ $labels.model }}, is down."

      - alert: MeshgateOftenDegraded
        # This also catches a strong worker that is up but refuses or fails one kind of request.
        expr: |
          sum by (model) (rate(meshgate_degraded_total[15m]))
            / sum by (model) (rate(meshgate_requests_total{status="200"}[15m])) > 0.1
          and sum by (model) (increase(meshgate_degraded_total[15m])) >= 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the answers of {{ $labels.model }} lack a big worker's backing."

      - alert: MeshgateGateOftenExpiring
        # Five expiries at least, so that one slow turn on a quiet gateway alerts nobody.
        expr: |
          sum(rate(meshgate_gate_total{outcome="expired"}[15m]))
            / sum(rate(meshgate_gate_total{outcome!="off"}[15m])) > 0.2
          and sum(increase(meshgate_gate_total{outcome="expired"}[15m])) >= 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The strong worker misses strong_patience in {{ $value | humanizePercentage }} of gated turns."

      - alert: MeshgateDissentRising
        # Against the mesh's own past, since the usual level depends on its workers and its prompts.
        expr: |
          sum by (model) (rate(meshgate_dissent_ratio_sum[30m]))
            / sum by (model) (rate(meshgate_dissent_ratio_count[30m]))
          - sum by (model) (rate(meshgate_dissent_ratio_sum[1d] offset 30m))
            / sum by (model) (rate(meshgate_dissent_ratio_count[1d] offset 30m)) > 0.15
          and sum by (model) (increase(meshgate_dissent_ratio_count[30m])) >= 20
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'Mean dissent of {{ $labels.model }} is {{ printf "%.2f" $value }} above that of the last day.'

      - alert: MeshgateReviewsWaiting
        expr: sum(meshgate_reviews_waiting) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Safety-critical turns that wait for a verdict: {{ $value }}."

      - alert: MeshgateRedisDown
        expr: meshgate_redis_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} shares no results, events or reviews with other replicas."

      - alert: MeshgateJournalDown
        expr: meshgate_journal_up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot write its journal, and holds turns in memory."

      - alert: MeshgateJournalDropping
        expr: increase(meshgate_journal_dropped_turns_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has lost turns that its journal could not take."

      - alert: MeshgateLogDropping
        expr: increase(meshgate_log_lines_dropped_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} drops log lines, since they are not read fast enough."

      - alert: MeshgateInternalFault
        expr: |
          sum by (instance) (increase(meshgate_observer_failures_total[15m])) > 0
          or sum by (instance) (increase(meshgate_job_restarts_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "An observer or a background job of {{ $labels.instance }} has failed."
