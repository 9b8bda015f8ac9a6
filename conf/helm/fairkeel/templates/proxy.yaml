{{- $it := list . "proxy" }}
{{- $proxy := .Values.proxy }}
{{- if ne (list $proxy.ports.http $proxy.ports.https 10254 | toStrings | uniq | len) 3 }}
{{- fail "proxy.ports: http and https must differ, and 10254 is the status port" }}
{{- end }}
{{- if and (or $proxy.realIpHeader $proxy.appendForwardedFor) (or $proxy.proxyProtocol (not $proxy.trustedProxies)) }}
{{- fail "proxy.realIpHeader and proxy.appendForwardedFor need proxy.trustedProxies, and no proxy.proxyProtocol" }}
{{- end }}
{{- $ca := $proxy.backendCa | default dict }}
{{- if and $ca (eq (empty $ca.configMap) (empty $ca.secret)) }}
{{- fail "proxy.backendCa needs either a configMap or a secret" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "fairkeel.metadata" $it | nindent 2 }}
spec:
  {{- if hasKey $proxy "replicas" }}
  replicas: {{ $proxy.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {{- include "fairkeel.selector" $it | nindent 6 }}
  template:
    metadata:
      labels: {{- include "fairkeel.selector" $it | nindent 8 }}
      annotations: {{ toJson $proxy.podAnnotations }}
    spec:
      {{- include "fairkeel.pod" $it | nindent 6 }}
      # After the drain, nginx gets 5 s to exit, and 5 s more once it is told to.
      terminationGracePeriodSeconds: {{ add $proxy.shutdownDelaySeconds $proxy.drainTimeoutSeconds 15 }}
      containers:
        - {{- include "fairkeel.container" $it | nindent 10 }}
          args:
            - proxy
            {{- range .Values.ipFamilies }}
            - --listen={{ include "fairkeel.any" . }}:{{ $proxy.ports.http }}
            - --listen-tls={{ include "fairkeel.any" . }}:{{ $proxy.ports.https }}
            {{- end }}
            - --status={{ include "fairkeel.any" (first .Values.ipFamilies) }}:10254
            - --workers={{ $proxy.workers }}
            - --shutdown-delay={{ int $proxy.shutdownDelaySeconds }}s
            - --drain-timeout={{ int $proxy.drainTimeoutSeconds }}s
            {{- range $proxy.trustedProxies }}
            - {{ printf "--trusted-proxy=%s" . | quote }}
            {{- end }}
            {{- with $proxy.realIpHeader }}
            - --real-ip-header={{ . }}
            {{- end }}
            {{- if $proxy.appendForwardedFor }}
            - --append-forwarded-for
            {{- end }}
            {{- if $proxy.proxyProtocol }}
            - --proxy-protocol
            {{- end }}
            {{- if $ca }}
            - --backend-ca=/etc/fairkeel/backend-ca.crt
            {{- end }}
            {{- with $proxy.accessLogFormat }}
            - --access-log-format={{ . }}
            {{- end }}
            {{- if $proxy.nginxMetrics }}
            - --nginx-metrics
            {{- end }}
            {{- range $proxy.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env: {{- include "fairkeel.redisUrl" (list . .Values.redis.proxySecret) | nindent 12 }}
            {{- if $proxy.nginxMetrics }}
            - {name: POD_NAMESPACE, value: {{ quote .Release.Namespace }}}
            {{- end }}
          ports:
            - {name: http, containerPort: {{ $proxy.ports.http }}}
            - {name: https, containerPort: {{ $proxy.ports.https }}}
            - {name: status, containerPort: 10254}
          startupProbe:
            httpGet: {path: /healthz, port: status}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: status}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: status}
            periodSeconds: 2
            timeoutSeconds: 2
          volumeMounts:
            - {name: state, mountPath: /var/lib/fairkeel}
            {{- if .Values.redis.caSecret }}
            - {name: redis-ca, mountPath: /etc/fairkeel-redis, readOnly: true}
            {{- end }}
            {{- if $ca }}
            - {name: backend-ca, mountPath: /etc/fairkeel, readOnly: true}
            {{- end }}
      volumes:
        - {name: state, emptyDir: {}}
        {{- with .Values.redis.caSecret }}
        - name: redis-ca
          secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}
        {{- end }}
        {{- if $ca }}
        - name: backend-ca
          projected:
            sources:
              - {{ $ca.secret | empty | ternary "configMap" "secret" }}:
                  name: {{ $ca.secret | default $ca.configMap | quote }}
                  items: [{key: {{ $ca.key | default "ca.crt" | quote }}, path: backend-ca.crt}]
        {{- end }}
---
{{- $service := .Values.service }}
{{- if and $service.nodePorts (eq $service.type "ClusterIP") }}
{{- fail "service.nodePorts needs a service.type of NodePort or LoadBalancer" }}
{{- end }}
apiVersion: v1
kind: Service
metadata:
  {{- include "fairkeel.metadata" $it | nindent 2 }}
  annotations: {{ toJson $service.annotations }}
spec:
  type: {{ $service.type }}
  {{- if ne $service.type "ClusterIP" }}
  externalTrafficPolicy: {{ $service.externalTrafficPolicy }}
  {{- end }}
  {{- with $service.loadBalancerSourceRanges }}
  loadBalancerSourceRanges: {{ toJson . }}
  {{- end }}
  ipFamilies: {{ toJson .Values.ipFamilies }}
  ipFamilyPolicy: {{ eq (len .Values.ipFamilies) 1 | ternary "SingleStack" "RequireDualStack" }}
  selector: {{- include "fairkeel.selector" $it | nindent 4 }}
  ports:
    {{- range $name, $port := $proxy.ports }}
    - name: {{ $name }}
      port: {{ $port }}
      targetPort: {{ $name }}
      {{- with get $service.nodePorts $name }}
      nodePort: {{ . }}
      {{- end }}
    {{- end }}
