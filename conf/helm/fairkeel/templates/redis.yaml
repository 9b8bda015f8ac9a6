{{- if not .Values.redis.externalSecret }}
{{- $it := list . "redis" }}
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "fairkeel.metadata" $it | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ include "fairkeel.name" . }}-redis
  selector:
    matchLabels: {{- include "fairkeel.selector" $it | nindent 6 }}
  template:
    metadata:
      labels: {{- include "fairkeel.selector" $it | nindent 8 }}
      annotations: {{ toJson .Values.redis.podAnnotations }}
    spec:
      {{- include "fairkeel.pod" $it | nindent 6 }}
      containers:
        - {{- include "fairkeel.container" $it | nindent 10 }}
          command:
            - sh
            - -c
            # Through standard input, the password is in no argument and no file.
            - |
              case $REDISCLI_AUTH in "" | *[!A-Za-z0-9_.~-]*)
                echo "redis-password goes into a URL: use only letters, digits and _.~-" >&2
                exit 1
              esac
              exec redis-server - <<END
              requirepass $REDISCLI_AUTH
              dir /var/lib/fairkeel
              appendonly yes
              save ""
              END
          env: {{- include "fairkeel.redisPassword" . | nindent 12 }}
          ports:
            - {name: redis, containerPort: 6379}
          livenessProbe:
            tcpSocket: {port: redis}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            exec: {command: [redis-cli, -e, ping]}
            periodSeconds: 2
            timeoutSeconds: 2
          volumeMounts:
            - {name: data, mountPath: /var/lib/fairkeel}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.redis.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote .Values.redis.storage.size }}}
---
# With a cluster IP, so that no client keeps the address of a pod that has gone.
apiVersion: v1
kind: Service
metadata: {{- include "fairkeel.metadata" $it | nindent 2 }}
spec:
  selector: {{- include "fairkeel.selector" $it | nindent 4 }}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
{{- end }}
