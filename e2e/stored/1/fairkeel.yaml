version: 1
routes:
  - {host: shop.example.com, path: /, backend: api}
  - {path: /video, backend: video}
budgets:
  wan: {limit: 100}
backends:
  api:
    flowPolicy: shop
    endpoints: [127.0.0.1:1, {address: 127.0.0.1:2, weight: 2}]
  video:
    algorithm: consistent_hash
    hashBy: path
    uses: {wan: 10}
    endpoints: [127.0.0.1:3]
flowPolicies:
  shop:
    seats: 40
    fairBy: ["header:X-Org"]
    priorityLevels:
      batch: {nominalConcurrencyShares: 15, lendablePercent: 50, borrowingLimitPercent: 10}
    flowSchemas:
      - {name: exports, priorityLevel: batch, match: [{pathPrefix: /export}]}
