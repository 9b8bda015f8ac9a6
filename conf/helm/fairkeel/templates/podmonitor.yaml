{{- if (.Values.podMonitor).enabled }}
{{- $policy := .Values.networkPolicy }}
{{- if and $policy.enabled (not (and $policy.adminFrom $policy.statusFrom)) }}
{{- fail "podMonitor needs Prometheus named in networkPolicy.adminFrom and networkPolicy.statusFrom" }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "fairkeel.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{ merge (include "fairkeel.labels" . | fromYaml) (.Values.podMonitor.labels | default dict) | toJson }}
spec:
  selector:
    matchLabels: {{- include "fairkeel.labels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: status
    - port: admin
      authorization:
        credentials: {name: {{ include "fairkeel.secret" . }}, key: admin-token}
{{- end }}
