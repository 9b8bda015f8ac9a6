{{- $account := printf "%s-control" (include "fairkeel.name" .) }}
{{- $role := printf "%s:%s" .Release.Namespace $account }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "fairkeel.metadata" (list . "control") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $role }}
  labels: {{- include "fairkeel.labels" . | nindent 4 }}
rules:
  - {apiGroups: [networking.k8s.io], resources: [ingresses, ingressclasses], verbs: [list, watch]}
  # Only TLS Secrets, and what an Ingress or --configmap names, are read, but RBAC cannot say so.
  - {apiGroups: [""], resources: [services, secrets, configmaps], verbs: [list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
  - {apiGroups: [fairkeel.io], resources: [flowpolicies, budgets], verbs: [list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses/status], verbs: [patch]}
  - {apiGroups: [fairkeel.io], resources: [flowpolicies/status, budgets/status], verbs: [patch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ quote $role }}
  labels: {{- include "fairkeel.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ $account }}, namespace: {{ quote .Release.Namespace }}}
