# A pool of model servers that stream tokens, with a paid and a free tier.
#
# X-Plan, X-Org and X-User must be set by a gateway that authenticates clients and overwrites
# whatever they sent. Otherwise anyone can call themselves paid, or pose as many users.
version: 1

routes:
  - {path: /v1, backend: models}

backends:
  models:
    flowPolicy: models
    timeouts: {read: 5m}  # the first token of a long prompt can take a while
    endpoints:
      - models.internal:8000  # each address of this name is one server

flowPolicies:
  models:
    seatsPerEndpoint: 4  # what one server can generate at once; the rest waits in the proxy
    streams: hold  # a server is at work until the last token, over a WebSocket too
    fairBy: ["header:X-Org", "header:X-User"]

    priorityLevels:
      listing: {exempt: true}
      paid:
        nominalConcurrencyShares: 80
        lendablePercent: 75  # a quarter of its seats stay ready, as an answer cannot be interrupted
        queueTimeout: 1m
      free:
        nominalConcurrencyShares: 20
        priority: 10  # borrows only what no paid request is waiting for
        maxSeatsPerFlow: 1
        queueLengthLimit: 5
        queueTimeout: 20s
      catch-all: {nominalConcurrencyShares: 0}  # the schema "free" leaves nothing for it

    flowSchemas:
      - name: listing
        matchingPrecedence: 100
        priorityLevel: listing
        match:
          - {methods: [GET], pathPrefix: /v1/models}
      - name: paid
        matchingPrecedence: 500
        priorityLevel: paid
        match:
          - headers: {X-Plan: [pro, enterprise]}
      - name: free  # with no match, it takes the rest
        priorityLevel: free
        fairBy: "header:X-User"
