{{/* Short enough for the labels that Kubernetes derives from the Redis StatefulSet's name. */}}
{{- define "fairkeel.name" -}}
{{- $name := ternary .Release.Name (printf "%s-fairkeel" .Release.Name) (contains "fairkeel" .Release.Name) -}}
{{- if gt (len $name) 44 -}}
{{- printf "%s-%s" (trunc 35 $name) (sha256sum $name | trunc 8) -}}
{{- else -}}
{{- $name -}}
{{- end -}}
{{- end }}

{{- define "fairkeel.secret" -}}
{{ .Values.existingSecret | default (include "fairkeel.name" .) | quote }}
{{- end }}

{{/* The address that stands for all of an IP family's. */}}
{{- define "fairkeel.any" -}}
{{ eq . "IPv6" | ternary "[::]" "0.0.0.0" }}
{{- end }}

{{- define "fairkeel.labels" -}}
app.kubernetes.io/name: fairkeel
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The rest take a list of the root context and a component: proxy, control or redis. */}}

{{- define "fairkeel.selector" -}}
{{ include "fairkeel.labels" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "fairkeel.metadata" -}}
name: {{ include "fairkeel.name" (first .) }}-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "fairkeel.selector" . | nindent 2 }}
{{- end }}

{{- define "fairkeel.pod" -}}
{{- $root := first . }}
{{- $own := get $root.Values (last .) -}}
automountServiceAccountToken: {{ eq (last .) "control" }}
# Their variables would begin with FAIRKEEL_, as those of flags do.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
  {{- if eq (last .) "proxy" }}
  # The pods listen on the Service's own ports, so that X-Forwarded-Port is right.
  sysctls:
    - {name: net.ipv4.ip_unprivileged_port_start, value: "0"}
  {{- end }}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "fairkeel.selector" . | nindent 8 }}
{{- with $root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $key, $value := pick $own "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{- define "fairkeel.container" -}}
{{- $root := first . }}
{{- $image := $root.Values.image -}}
name: {{ last . }}
image: {{ printf "%s:%s" $image.repository ($image.tag | default $root.Chart.AppVersion) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
resources: {{ toJson (get $root.Values (last .)).resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* These take the root context. */}}

{{/* Under the name that redis-cli reads. */}}
{{- define "fairkeel.redisPassword" -}}
- name: REDISCLI_AUTH
  valueFrom:
    secretKeyRef: {name: {{ include "fairkeel.secret" . }}, key: redis-password}
{{- end }}

{{/* Takes a list of the root context and the Secret to prefer, if any. */}}
{{- define "fairkeel.redisUrl" -}}
{{- $preferred := last . -}}
{{- with first . -}}
{{- if .Values.redis.externalSecret -}}
- name: FAIRKEEL_REDIS
  valueFrom:
    secretKeyRef: {name: {{ $preferred | default .Values.redis.externalSecret | quote }}, key: url}
{{- if .Values.redis.caSecret }}
- name: FAIRKEEL_REDIS_CA
  value: /etc/fairkeel-redis/ca.crt
{{- end }}
{{- else if or .Values.redis.proxySecret .Values.redis.caSecret -}}
{{- fail "redis.proxySecret and redis.caSecret need redis.externalSecret" -}}
{{- else -}}
{{ include "fairkeel.redisPassword" . }}
- name: FAIRKEEL_REDIS
  value: redis://:$(REDISCLI_AUTH)@{{ include "fairkeel.name" . }}-redis.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}:6379
{{- end }}
{{- end }}
{{- end }}
