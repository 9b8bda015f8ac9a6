{{- /* Egress is left open, since backends and the API server may be anywhere. */}}
{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- $rules := dict "control" list "proxy" (list (dict "ports" (list (dict "port" "http") (dict "port" "https")))) }}
{{- /* A rule with no peers would admit everyone. */}}
{{- with $policy.statusFrom }}
{{- $_ := set $rules "proxy" (append $rules.proxy (dict "from" . "ports" (list (dict "port" "status")))) }}
{{- end }}
{{- with $policy.adminFrom }}
{{- $_ := set $rules "control" (list (dict "from" . "ports" (list (dict "port" "admin")))) }}
{{- end }}
{{- if not .Values.redis.externalSecret }}
{{- $clients := list }}
{{- range list "proxy" "control" }}
{{- $labels := include "fairkeel.selector" (list $ .) | fromYaml }}
{{- $clients = append $clients (dict "podSelector" (dict "matchLabels" $labels)) }}
{{- end }}
{{- $_ := set $rules "redis" (list (dict "from" $clients "ports" (list (dict "port" "redis")))) }}
{{- end }}
{{- range $component, $ingress := $rules }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "fairkeel.metadata" (list $ $component) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "fairkeel.selector" (list $ $component) | nindent 6 }}
  policyTypes: [Ingress]
  {{- with $ingress }}
  ingress: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
