# What compose.yaml serves. Edits apply as you save.
version: 1

routes:
  - {path: /, backend: api}

backends:
  api:
    flowPolicy: api
    endpoints: [backends:9001, backends:9002, backends:9003]

flowPolicies:
  api: {seats: 12}  # over both proxies; further requests wait
