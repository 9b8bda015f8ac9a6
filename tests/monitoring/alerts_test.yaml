# For `promtool test rules`. Each case has series that must fire beside series that must not.
rule_files: [../../conf/monitoring/alerts.yaml]
tests:
  - name: nobody publishes, or Redis is down, but a takeover is quiet
    interval: 1m
    input_series:
      - {series: 'fairkeel_control_publisher{job="stuck", instance="a"}', values: 0x10}
      - {series: 'fairkeel_control_redis_up{job="stuck", instance="a"}', values: 1x10}
      - {series: 'fairkeel_control_publisher{job="cut", instance="b"}', values: 0x10}
      - {series: 'fairkeel_control_redis_up{job="cut", instance="b"}', values: 0x10}
      - {series: 'fairkeel_control_publisher{job="well", instance="c"}', values: 1 1 1 1 0 0}
      - {series: 'fairkeel_control_publisher{job="well", instance="d"}', values: 0x10}
      - {series: 'fairkeel_control_redis_up{job="well", instance="c"}', values: 1 1 1 1 1 0}
      - {series: 'fairkeel_control_redis_up{job="well", instance="d"}', values: 1x10}
    alert_rule_test:
      - alertname: FairkeelNoPublisher
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: stuck}
            exp_annotations: &nobody
              summary: No control plane publishes, so no change reaches the proxies.
              runbook: docs/operations.md#faults
      - alertname: FairkeelRedisDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: cut, instance: b}
            exp_annotations:
              summary: The control plane b cannot use Redis.
              runbook: docs/operations.md#faults

  - name: every control plane is gone
    interval: 1m
    input_series:
      - {series: 'fairkeel_control_publisher{job="j", instance="a"}', values: 1 1 stale}
    alert_rule_test:
      - {alertname: FairkeelNoPublisher, eval_time: 3m, exp_alerts: []}
      - alertname: FairkeelNoPublisher
        eval_time: 5m
        exp_alerts: [{exp_labels: {severity: critical}, exp_annotations: *nobody}]

  - name: proxies with lasting problems and full dicts
    interval: 1m
    input_series:
      - {series: 'fairkeel_problem{instance="a", kind="redis"}', values: 1x20}
      - {series: 'fairkeel_problem{instance="b", kind="redis"}', values: 1x20}
      - {series: 'fairkeel_problem{instance="c", kind="redis"}', values: 0x20}
      - {series: 'fairkeel_problem{instance="a", kind="dns"}', values: _x18 1 1}
      - {series: 'fairkeel_dict_free_bytes{instance="a", dict="config"}', values: 9x20}
      - {series: 'fairkeel_dict_free_bytes{instance="a", dict="counts"}', values: 11x20}
      - {series: 'fairkeel_dict_free_bytes{instance="a", dict="clients"}', values: 0x20}
      - {series: 'fairkeel_dict_capacity_bytes{instance="a", dict="config"}', values: 100x20}
      - {series: 'fairkeel_dict_capacity_bytes{instance="a", dict="counts"}', values: 100x20}
      - {series: 'fairkeel_dict_capacity_bytes{instance="a", dict="clients"}', values: 100x20}
    alert_rule_test:
      - alertname: FairkeelProxyProblem
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, kind: redis}
            exp_annotations:
              summary: The problem "redis" is in /status on 2 of the proxies.
              runbook: docs/operations.md#faults
      - alertname: FairkeelDictNearlyFull
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, dict: config}
            exp_annotations:
              summary: Under a tenth of the config dict is free on a.
              runbook: docs/operations.md#sizing

  - name: errors and closed routes but not warnings, and one alert for each certificate
    interval: 1m
    input_series:
      - {series: 'fairkeel_control_problems{job="bad", severity="error"}', values: 1x20}
      - {series: 'fairkeel_control_closed_routes{job="bad"}', values: 1x20}
      - {series: 'fairkeel_control_closed_routes{job="shut"}', values: 2x20}
      - {series: 'fairkeel_control_problems{job="well", severity="error"}', values: 0x20}
      - {series: 'fairkeel_control_problems{job="well", severity="warning"}', values: 3x20}
      - {series: 'fairkeel_control_closed_routes{job="well"}', values: 0x20}
      # In 13 days, and in 15.
      - series: fairkeel_certificate_expiry_timestamp_seconds{instance="a", host="old.test"}
        values: 1123200x20
      - series: fairkeel_certificate_expiry_timestamp_seconds{instance="b", host="old.test"}
        values: 1123200x20
      - series: fairkeel_certificate_expiry_timestamp_seconds{instance="a", host="new.test"}
        values: 1296000x20
    alert_rule_test:
      - alertname: FairkeelConfigurationError
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: bad}
            exp_annotations: &wrong
              summary: Part of the configuration is not served as written, or cannot be read.
              runbook: docs/operations.md#alerts
          - {exp_labels: {severity: warning, job: shut}, exp_annotations: *wrong}
      - alertname: FairkeelCertificateExpiring
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, host: old.test}
            exp_annotations:
              summary: The certificate for old.test expires within 14 days, or has expired.
              runbook: docs/operations.md#alerts

  - name: a large part fails over the fleet, and not a small part or a trickle
    interval: 1m
    input_series:
      - {series: 'fairkeel_requests_total{instance="a", backend="sick", code="502"}', values: 0+60x20}
      - {series: 'fairkeel_requests_total{instance="b", backend="sick", code="200"}', values: 0+180x20}
      - {series: 'fairkeel_requests_total{backend="busy", code="500"}', values: 0+60x20}
      - {series: 'fairkeel_requests_total{backend="busy", code="429"}', values: 0+6000x20}
      - {series: 'fairkeel_requests_total{backend="idle", code="500"}', values: 0+1x20}
      - {series: 'fairkeel_requests_total{backend="", code="503"}', values: 0+60x20}
      - series: fairkeel_level_refused_total{policy="shop", level="free", reason="time-out"}
        values: 0+40x20
      - series: fairkeel_level_refused_total{policy="shop", level="free", reason="queue-full"}
        values: 0+40x20
      - {series: 'fairkeel_level_admitted_total{policy="shop", level="free"}', values: 0+600x20}
      - series: fairkeel_level_refused_total{policy="shop", level="paid", reason="time-out"}
        values: 0+40x20
      - {series: 'fairkeel_level_admitted_total{policy="shop", level="paid"}', values: 0+600x20}
      - series: fairkeel_level_refused_total{policy="shop", level="idle", reason="time-out"}
        values: 0+1x20
      - {series: 'fairkeel_level_admitted_total{policy="shop", level="idle"}', values: 0x20}
    alert_rule_test:
      - alertname: FairkeelBackendFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, backend: sick}
            exp_annotations:
              summary: 25% of requests to sick get a 5xx.
              runbook: docs/operations.md#alerts
      - alertname: FairkeelLevelOverloaded
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, policy: shop, level: free}
            exp_annotations:
              summary: The level free of shop keeps refusing requests.
              runbook: docs/operations.md#alerts
