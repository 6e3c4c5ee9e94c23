# One sample a minute.
rule_files: [alerts.yml]

tests:
  - name: a replica that stays away alerts, and a restart does not
    interval: 1m
    input_series:
      - {series: 'up{job="meshgate", instance="a"}', values: 1 0 0 0}
      - {series: 'up{job="meshgate", instance="b"}', values: 1 1 1 0}
    alert_rule_test:
      - alertname: MeshgateDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: meshgate, instance: a}
            exp_annotations: {summary: a cannot be scraped.}

  - name: only the strong worker's loss alerts, once for all replicas
    interval: 1m
    input_series:
      - {series: 'meshgate_strong_worker{instance="a", model="mesh", worker="big"}', values: 1+0x12}
      - {series: 'meshgate_strong_worker{instance="b", model="mesh", worker="big"}', values: 1+0x12}
      - {series: 'meshgate_worker_up{instance="a", worker="big"}', values: 1+0x4 0+0x4 1+0x2}
      - {series: 'meshgate_worker_up{instance="b", worker="big"}', values: 1+0x4 0+0x4 1+0x2}
      - {series: 'meshgate_worker_up{instance="a", worker="small"}', values: 0+0x12}
    alert_rule_test:
      - {alertname: MeshgateStrongWorkerDown, eval_time: 6m, exp_alerts: []}
      - alertname: MeshgateStrongWorkerDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, model: mesh, worker: big}
            exp_annotations: {summary: "big, the strong worker of mesh, is down."}
      - {alertname: MeshgateStrongWorkerDown, eval_time: 10m, exp_alerts: []}

  - name: expiries count against gated turns alone
    interval: 1m
    input_series:
      - {series: 'meshgate_gate_total{outcome="expired"}', values: 0+3x30}
      - {series: 'meshgate_gate_total{outcome="strong_answered"}', values: 0+7x30}
      - {series: 'meshgate_gate_total{outcome="off"}', values: 0+1000x30}
    alert_rule_test:
      - {alertname: MeshgateGateOftenExpiring, eval_time: 9m, exp_alerts: []}
      - alertname: MeshgateGateOftenExpiring
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: The strong worker misses strong_patience in 30% of gated turns.}

  - name: a small share of expiries does not alert
    interval: 1m
    input_series:
      - {series: 'meshgate_gate_total{outcome="expired"}', values: 0+1x30}
      - {series: 'meshgate_gate_total{outcome="strong_answered"}', values: 0+9x30}
    alert_rule_test:
      - {alertname: MeshgateGateOftenExpiring, eval_time: 30m, exp_alerts: []}

  - name: one expiry on a quiet gateway does not alert
    interval: 1m
    input_series:
      - {series: 'meshgate_gate_total{outcome="expired"}', values: 0+0x17 1+0x12}
      - {series: 'meshgate_gate_total{outcome="strong_answered"}', values: 0+0x30}
    alert_rule_test:
      - {alertname: MeshgateGateOftenExpiring, eval_time: 30m, exp_alerts: []}

  - name: dissent alerts when it rises, not when it is always high or turns are few
    interval: 1m
    input_series:
      - {series: 'meshgate_dissent_ratio_count{model="rising"}', values: 0+10x240}
      - {series: 'meshgate_dissent_ratio_sum{model="rising"}', values: 0+1x210 215+5x29}
      - {series: 'meshgate_dissent_ratio_count{model="always-high"}', values: 0+10x240}
      - {series: 'meshgate_dissent_ratio_sum{model="always-high"}', values: 0+8x240}
      - {series: 'meshgate_dissent_ratio_count{model="quiet"}', values: 0+0.2x240}
      - {series: 'meshgate_dissent_ratio_sum{model="quiet"}', values: 0+0x210 0.2+0.2x29}
    alert_rule_test:
      - {alertname: MeshgateDissentRising, eval_time: 210m, exp_alerts: []}
      - alertname: MeshgateDissentRising
        eval_time: 240m
        exp_alerts:
          - exp_labels: {severity: warning, model: rising}
            exp_annotations: {summary: Mean dissent of rising is 0.40 above that of the last day.}

  - name: reviews alert when they are left waiting on any replica
    interval: 1m
    input_series:
      - {series: 'meshgate_reviews_waiting{instance="a"}', values: 0 1 0 2 2 0}
      - {series: 'meshgate_reviews_waiting{instance="b"}', values: 0 0 0 0 1 0}
    alert_rule_test:
      - {alertname: MeshgateReviewsWaiting, eval_time: 1m, exp_alerts: []}
      - alertname: MeshgateReviewsWaiting
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Safety-critical turns that wait for a verdict: 3."}
      - {alertname: MeshgateReviewsWaiting, eval_time: 5m, exp_alerts: []}

  - name: a lasting loss of Redis alerts
    interval: 1m
    input_series:
      - {series: 'meshgate_redis_up{instance="a"}', values: 1 0+0x6}
      - {series: 'meshgate_redis_up{instance="b"}', values: 1 0 0 1+0x4}
    alert_rule_test:
      - alertname: MeshgateRedisDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "a shares no results, events or reviews with other replicas."}

  - name: a mesh alerts when many of its answers are degraded, not a small share or a few
    interval: 1m
    input_series:
      - {series: 'meshgate_degraded_total{model="often"}', values: 0+3x30}
      - {series: 'meshgate_requests_total{model="often", status="200"}', values: 0+10x30}
      - {series: 'meshgate_requests_total{model="often", status="429"}', values: 0+1000x30}
      - {series: 'meshgate_degraded_total{model="seldom"}', values: 0+1x30}
      - {series: 'meshgate_requests_total{model="seldom", status="200"}', values: 0+100x30}
      - {series: 'meshgate_degraded_total{model="quiet"}', values: 0+0x19 1+0x10}
      - {series: 'meshgate_requests_total{model="quiet", status="200"}', values: 0+0x19 1+0x10}
    alert_rule_test:
      - {alertname: MeshgateOftenDegraded, eval_time: 4m, exp_alerts: []}
      - alertname: MeshgateOftenDegraded
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, model: often}
            exp_annotations: {summary: "30% of the answers of often lack a big worker's backing."}

  - name: a journal alerts when it stays down, and at once when it drops a turn
    interval: 1m
    input_series:
      - {series: 'meshgate_journal_up{instance="a"}', values: 1 0+0x5 1+0x20}
      - {series: 'meshgate_journal_up{instance="b"}', values: 1 1 0 0 1+0x20}
      - {series: 'meshgate_journal_dropped_turns_total{instance="a"}', values: 0+0x4 1+0x25}
      - {series: 'meshgate_journal_dropped_turns_total{instance="b"}', values: 0+0x30}
    alert_rule_test:
      - alertname: MeshgateJournalDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "a cannot write its journal, and holds turns in memory."}
      - {alertname: MeshgateJournalDropping, eval_time: 4m, exp_alerts: []}
      - alertname: MeshgateJournalDropping
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: a has lost turns that its journal could not take.}
      - {alertname: MeshgateJournalDropping, eval_time: 25m, exp_alerts: []}

  - name: dropped log lines, failed observers and crashed jobs alert while they are recent
    interval: 1m
    input_series:
      - {series: 'meshgate_log_lines_dropped_total{instance="a"}', values: 0 0 7+0x20}
      - {series: 'meshgate_observer_failures_total{instance="a", observer="board"}', values: 0 0 1+0x20}
      - {series: 'meshgate_observer_failures_total{instance="b", observer="board"}', values: 0+0x22}
      - {series: 'meshgate_job_restarts_total{instance="b", task="discovery"}', values: 0 0 1+0x20}
    alert_rule_test:
      - alertname: MeshgateLogDropping
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "a drops log lines, since they are not read fast enough."}
      - alertname: MeshgateInternalFault
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: An observer or a background job of a has failed.}
          - exp_labels: {severity: warning, instance: b}
            exp_annotations: {summary: An observer or a background job of b has failed.}
      - {alertname: MeshgateLogDropping, eval_time: 20m, exp_alerts: []}
      - {alertname: MeshgateInternalFault, eval_time: 20m, exp_alerts: []}
