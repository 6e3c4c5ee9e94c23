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
