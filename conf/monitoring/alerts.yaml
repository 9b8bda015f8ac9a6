# Prometheus alert rules. They group by job, so give each installation a job of its own.
# Each runbook is a place in Fairkeel's documentation.
groups:
  - name: fairkeel
    rules:
      - alert: FairkeelNoPublisher
        # A control plane that has no Redis is FairkeelRedisDown's.
        expr: |
          max by (job) (fairkeel_control_publisher) == 0
            and max by (job) (fairkeel_control_redis_up) == 1
          or absent(fairkeel_control_publisher)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No control plane publishes, so no change reaches the proxies.
          runbook: docs/operations.md#faults

      - alert: FairkeelRedisDown
        expr: fairkeel_control_redis_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The control plane {{ $labels.instance }} cannot use Redis.
          runbook: docs/operations.md#faults

      - alert: FairkeelProxyProblem
        expr: count by (job, kind) (fairkeel_problem > 0)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The problem "{{ $labels.kind }}" is in /status on {{ $value }} of the proxies.
          runbook: docs/operations.md#faults

      - alert: FairkeelDictNearlyFull
        # The clients dict is meant to fill: it forgets the oldest.
        expr: fairkeel_dict_free_bytes{dict!="clients"} / fairkeel_dict_capacity_bytes < 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Under a tenth of the {{ $labels.dict }} dict is free on {{ $labels.instance }}.
          runbook: docs/operations.md#sizing

      - alert: FairkeelConfigurationError
        expr: |
          max by (job) (fairkeel_control_problems{severity="error"}) > 0
          or max by (job) (fairkeel_control_closed_routes) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Part of the configuration is not served as written, or cannot be read.
          runbook: docs/operations.md#alerts

      - alert: FairkeelCertificateExpiring
        expr: min by (job, host) (fairkeel_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The certificate for {{ $labels.host }} expires within 14 days, or has expired.
          runbook: docs/operations.md#alerts

      - alert: FairkeelBackendFailing
        expr: |
          (sum by (job, backend) (rate(fairkeel_requests_total{backend!="", code=~"5.."}[5m])) > 0.05)
            / sum by (job, backend) (rate(fairkeel_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests to {{ $labels.backend }} get a 5xx."
          runbook: docs/operations.md#alerts

      - alert: FairkeelLevelOverloaded
        expr: |
          sum by (job, policy, level) (rate(fairkeel_level_refused_total[5m]))
            > 0.1 * sum by (job, policy, level) (rate(fairkeel_level_admitted_total[5m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The level {{ $labels.level }} of {{ $labels.policy }} keeps refusing requests.
          runbook: docs/operations.md#alerts
