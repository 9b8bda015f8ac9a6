{{- /* None for Redis: it would block a node's drain, and proxies serve without it. */}}
{{- range list "proxy" "control" }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "fairkeel.metadata" (list $ .) | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "fairkeel.selector" (list $ .) | nindent 6 }}
{{- end }}
