# Several hosts and backends, using every field.
version: 1

defaults:
  pathType: Prefix
  algorithm: least_connections
  timeouts: {connect: 2s}

routes:
  - {host: shop.example.com, path: /, backend: web}
  - {host: shop.example.com, path: /api, backend: api}
  - {host: shop.example.com, path: /api/events, pathType: Exact, backend: events}
  - {host: "*.example.com", backend: web}

backends:
  web:
    endpoints:
      - web.internal:8000  # each address of this name becomes an endpoint

  api:
    retry: {attempts: 2, timeout: 10s}
    endpoints:
      - 127.0.0.1:9001
      - {address: "[::1]:9002", weight: 2}  # takes twice as many requests at once
      - {address: 127.0.0.1, port: 9003, weight: 0}  # draining

  events:
    timeouts: {read: 1h, send: 1m30s}  # a stream may be silent for this long
    endpoints:
      - 127.0.0.1:9100
