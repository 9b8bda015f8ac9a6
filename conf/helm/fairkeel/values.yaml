image:
  repository: fairkeel  # built from the Dockerfile, and pushed where the cluster can pull it
  tag: ""  # by default, the chart's appVersion; may end in @sha256:...
  pullPolicy: IfNotPresent
  pullSecrets: []  # names

ingressClass:
  name: fairkeel
  create: true
  default: false  # also serve Ingresses that name no class

crds:
  install: true  # only one release in a cluster may

# A Secret with the keys admin-token and redis-password, in place of generated ones.
# Needed where the chart is rendered without a cluster, as by `helm template`.
existingSecret: ""

ipFamilies: [IPv4]  # of the pods, the primary one first
clusterDomain: cluster.local

proxy:
  replicas: 2
  workers: 2
  ports: {http: 80, https: 443}  # of the Service and of the pods
  shutdownDelaySeconds: 15  # for load balancers to notice that a pod is leaving
  drainTimeoutSeconds: 240
  trustedProxies: []  # CIDRs of the balancers whose word on the client's address is taken
  realIpHeader: ""  # where they put it; by default, X-Forwarded-For
  appendForwardedFor: false
  proxyProtocol: false  # connections start with a PROXY protocol header
  backendCa: {}  # {configMap: NAME} or {secret: NAME}, with a key: that is by default ca.crt
  accessLogFormat: text  # or json, or ingress-nginx
  nginxMetrics: false  # also serve nginx_ingress_controller_*
  extraArgs: []  # such as --max-body-size=1g
  resources:
    requests: {cpu: 250m, memory: 256Mi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

service:
  type: LoadBalancer
  externalTrafficPolicy: Local  # keeps the client's address
  annotations: {}
  loadBalancerSourceRanges: []
  nodePorts: {}  # http and https

control:
  replicas: 2  # one publishes, and the others stand by
  publishAddresses: []  # for the Ingresses' status; by default, the Service's
  defaultCertificate: ""  # NAMESPACE/NAME of a TLS Secret
  defaultBackendService: ""  # NAMESPACE/NAME, for error pages and requests that match no rule
  configMap: ""  # NAMESPACE/NAME of ingress-nginx's, whose settings every Ingress inherits
  alsoServeClasses: []  # such as nginx; their Ingresses' status is not written
  exclusiveHosts: false
  defaults: {}  # the configuration file's section of that name
  resources:
    requests: {cpu: 100m, memory: 128Mi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

redis:
  # A Secret whose key "url" is a URL of docs/redis.md. With it, the chart runs no Redis.
  externalSecret: ""
  proxySecret: ""  # another, to give proxies a user of their own
  caSecret: ""  # its key "ca.crt" holds the authorities for rediss://
  storage:
    size: 1Gi
    className: ""  # by default, the cluster's
  resources:
    requests: {cpu: 50m, memory: 64Mi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

podMonitor:  # for the Prometheus Operator; name Prometheus in both of networkPolicy's lists
  enabled: false
  labels: {}  # that your Prometheus selects by

networkPolicy:
  enabled: true
  adminFrom: []  # NetworkPolicy peers that may reach the admin API
  statusFrom: []  # and the proxies' status port
