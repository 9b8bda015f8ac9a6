{{- $it := list . "control" }}
{{- $name := include "fairkeel.name" . }}
{{- $control := .Values.control }}
{{- $defaults := dict "defaults" $control.defaults | toJson }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "fairkeel.metadata" $it | nindent 2 }}
spec:
  replicas: {{ $control.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {{- include "fairkeel.selector" $it | nindent 6 }}
  template:
    metadata:
      labels: {{- include "fairkeel.selector" $it | nindent 8 }}
      # The defaults are read at start, so a change to them must replace the pods.
      annotations: {{ merge (dict "checksum/defaults" (sha256sum $defaults)) $control.podAnnotations | toJson }}
    spec:
      {{- include "fairkeel.pod" $it | nindent 6 }}
      serviceAccountName: {{ $name }}-control
      containers:
        - {{- include "fairkeel.container" $it | nindent 10 }}
          args:
            - control
            - --kubernetes
            - --ingress-class={{ .Values.ingressClass.name }}
            - --defaults=/etc/fairkeel/defaults.yaml
            {{- range $control.publishAddresses }}
            - {{ printf "--publish-address=%s" . | quote }}
            {{- else }}
            - --publish-service={{ .Release.Namespace }}/{{ $name }}-proxy
            {{- end }}
            {{- with $control.defaultCertificate }}
            - --default-certificate={{ . }}
            {{- end }}
            {{- with $control.defaultBackendService }}
            - --default-backend-service={{ . }}
            {{- end }}
            {{- with $control.configMap }}
            - --configmap={{ . }}
            {{- end }}
            {{- range $control.alsoServeClasses }}
            - --also-serve-class={{ . }}
            {{- end }}
            {{- if $control.exclusiveHosts }}
            - --exclusive-hosts
            {{- end }}
          env:
            {{- include "fairkeel.redisUrl" (list . "") | nindent 12 }}
            # As variables, these also serve `fairkeel status` under `kubectl exec`.
            - name: FAIRKEEL_ADMIN
              value: "{{ include "fairkeel.any" (first .Values.ipFamilies) }}:9900"
            - name: FAIRKEEL_ADMIN_TOKEN_FILE
              value: /etc/fairkeel/admin-token
          ports:
            - {name: admin, containerPort: 9900}
          startupProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            timeoutSeconds: 5
          volumeMounts:
            - {name: settings, mountPath: /etc/fairkeel, readOnly: true}
            {{- if .Values.redis.caSecret }}
            - {name: redis-ca, mountPath: /etc/fairkeel-redis, readOnly: true}
            {{- end }}
      volumes:
        - name: settings
          projected:
            defaultMode: 288  # 0440
            sources:
              - configMap: {name: {{ $name }}-control}
              - secret:
                  name: {{ include "fairkeel.secret" . }}
                  items: [{key: admin-token, path: admin-token}]
        {{- with .Values.redis.caSecret }}
        - name: redis-ca
          secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}
        {{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "fairkeel.metadata" $it | nindent 2 }}
data:
  defaults.yaml: {{ toJson $defaults }}
---
apiVersion: v1
kind: Service
metadata: {{- include "fairkeel.metadata" $it | nindent 2 }}
spec:
  ipFamilies: [{{ first .Values.ipFamilies }}]
  selector: {{- include "fairkeel.selector" $it | nindent 4 }}
  ports:
    - {name: admin, port: 9900, targetPort: admin}
