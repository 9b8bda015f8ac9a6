{{- if .Values.ingressClass.create }}
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: {{ quote .Values.ingressClass.name }}
  labels: {{- include "fairkeel.labels" . | nindent 4 }}
  annotations:
    ingressclass.kubernetes.io/is-default-class: {{ quote .Values.ingressClass.default }}
spec:
  controller: fairkeel.io/ingress-controller
{{- else if .Values.ingressClass.default }}
{{- fail "ingressClass.default needs ingressClass.create; annotate your own IngressClass instead" }}
{{- end }}
