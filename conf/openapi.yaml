openapi: 3.1.0
info:
  title: Fairkeel admin API
  version: "1"
  description: >-
    With --admin-token-file, every route but /healthz, /readyz and the dashboard's files needs the
    bearer token. Without it, the API listens only on loopback, and refuses a foreign Host or Origin.
security: [{token: []}, {}]

paths:
  /:
    get:
      operationId: getDashboard
      summary: The dashboard, for a browser
      security: []
      responses:
        "200": {description: The page, content: {text/html: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}

  /assets/{name}:
    get:
      operationId: getAsset
      summary: One of the dashboard's files, whose names may change with any release
      security: []
      parameters:
        - {name: name, in: path, required: true, schema: {type: string, examples: [main.js]}}
      responses:
        "200": {description: The file, content: {"*/*": {schema: {type: string}}}}
        "404":
          description: There is none of that name
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        default: {$ref: "#/components/responses/Error"}

  /healthz:
    get:
      operationId: getHealth
      summary: Answers while the control plane runs
      security: []
      responses:
        "200": {description: It runs, content: {text/plain: {schema: {type: string}}}}

  /readyz:
    get:
      operationId: getReadiness
      summary: Whether the control plane has read its configuration, and so could publish
      security: []
      responses:
        "200": {description: It has, content: {text/plain: {schema: {type: string}}}}
        "503": {description: Not yet, content: {text/plain: {schema: {type: string}}}}

  /openapi.json:
    get:
      operationId: getOpenApi
      summary: This document
      responses:
        "200": {description: The document, content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}

  /metrics:
    get:
      operationId: getMetrics
      summary: For Prometheus; only the publisher has the figures of the fleet
      responses:
        "200": {description: The metrics, content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/status:
    get:
      operationId: getStatus
      summary: The control plane, the proxies, and each endpoint's weight and load
      responses:
        "200":
          description: The status, also while Redis is down
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/explain:
    post:
      operationId: explainRequest
      summary: Asks a proxy which route, backend, schema, level and flow a request would get
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Question"}}}
      responses:
        "200":
          description: The first proxy's answer
          content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}
        "502":
          description: The proxy failed, or its answer cannot be read
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "504":
          description: No proxy answered within 3 s
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/weights:
    get:
      operationId: listWeights
      summary: The tracked weights
      responses:
        "200":
          description: Those that have not expired
          content: {application/json: {schema: {$ref: "#/components/schemas/WeightList"}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: setWeights
      summary: Sets tracked weights in one step, and leaves the others as they are
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/SetWeights"}}}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        "409": {$ref: "#/components/responses/Superseded"}
        "504": {$ref: "#/components/responses/TimedOut"}
        default: {$ref: "#/components/responses/Error"}

  /v1/weights/clear:
    post:
      operationId: clearWeights
      summary: Goes back to the configured weights in one step
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ClearWeights"}}}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        "409": {$ref: "#/components/responses/Superseded"}
        "504": {$ref: "#/components/responses/TimedOut"}
        default: {$ref: "#/components/responses/Error"}

  /v1/budgets:
    get:
      operationId: listBudgets
      summary: Each budget's limit, and the use, demand and grants of all that share it
      responses:
        "200":
          description: The figures, which are up to half a second old
          content: {application/json: {schema: {$ref: "#/components/schemas/BudgetList"}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: setBudgets
      summary: Sets limits, costs and shares in one step, and leaves the others as they are
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/SetBudgets"}}}
      responses:
        "200": {$ref: "#/components/responses/BudgetsChanged"}
        default: {$ref: "#/components/responses/Error"}

  /v1/budgets/clear:
    post:
      operationId: clearBudgets
      summary: Goes back to the configured limits, costs and shares in one step
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ClearBudgets"}}}
      responses:
        "200": {$ref: "#/components/responses/BudgetsChanged"}
        default: {$ref: "#/components/responses/Error"}

  /v1/consumers:
    post:
      operationId: renewConsumer
      summary: Joins as a consumer of budgets, or renews; due at least once a second
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/RenewConsumer"}}}
      responses:
        "200":
          description: The grant in force. The first comes with a renewal, not with the joining
          content: {application/json: {schema: {$ref: "#/components/schemas/Renewal"}}}
        "410":
          description: The grant was lost by 3 s of silence, or released. Stop its work
          content: {application/json: {schema: {$ref: "#/components/schemas/Lost"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/consumers/release:
    post:
      operationId: releaseConsumer
      summary: Gives a grant back at once, when all of its work has ended
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Release"}}}
      responses:
        "200":
          description: It is released, or there was none
          content: {application/json: {schema: {$ref: "#/components/schemas/Release"}}}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}

  responses:
    Done:
      description: The change is stored, and any wait has succeeded
      content: {application/json: {schema: {$ref: "#/components/schemas/Change"}}}
    BudgetsChanged:
      description: The change is stored
      content: {application/json: {schema: {$ref: "#/components/schemas/BudgetChange"}}}
    Superseded:
      description: The change was stored, but a part of it expired or was replaced during the wait
      content: {application/json: {schema: {$ref: "#/components/schemas/Change"}}}
    TimedOut:
      description: The wait has timed out. The change stays
      content: {application/json: {schema: {$ref: "#/components/schemas/Change"}}}
    Error:
      description: >-
        400, a bad field; 401, a missing or wrong token; 403, a foreign Host or Origin; 413, a body
        over 1 MiB; 415, a body that is not application/json; 503, Redis cannot be used
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}

  schemas:
    # A request's first fault is the one reported, so a misspelt field comes before a missing one.
    SetWeights:
      type: object
      additionalProperties: false
      required: [weights]
      properties:
        weights:
          type: array
          minItems: 1
          items:
            type: object
            additionalProperties: false
            required: [backend, endpoint, weight]
            properties:
              backend: {$ref: "#/components/schemas/BackendName"}
              endpoint: {$ref: "#/components/schemas/EndpointName"}
              weight: {type: integer, minimum: 0, maximum: 1000000}
        ttl:
          description: From 1s to 365d. Without it, the weights stay until they are cleared.
          type: string
          examples: [10m]
        wait:
          description: >-
            "applied" waits until every proxy serves the change. "drained" also waits until no
            request is open to the endpoints that it sets to 0.
          enum: [applied, drained]
        timeout: {$ref: "#/components/schemas/Timeout"}

    ClearWeights:
      description: Has either "weights" or "all".
      type: object
      additionalProperties: false
      properties:
        weights:
          type: array
          minItems: 1
          items:
            description: Without "endpoint", every tracked weight of the backend.
            type: object
            additionalProperties: false
            required: [backend]
            properties:
              backend: {$ref: "#/components/schemas/BackendName"}
              endpoint: {$ref: "#/components/schemas/EndpointName"}
        all: {enum: [true]}
        wait: {enum: [applied]}
        timeout: {$ref: "#/components/schemas/Timeout"}

    BackendName: {type: string, maxLength: 128, examples: [api]}
    EndpointName:
      description: HOST:PORT as in the configuration, in any spelling of the address.
      type: string
      maxLength: 512
      examples: ["127.0.0.1:9001"]
    Timeout:
      description: How long "wait" may take, from 100ms to 1d. The default is 30s.
      type: string
      examples: [30s]

    Weight:
      type: object
      required: [backend, endpoint, weight, configured, expires, expiresIn]
      properties:
        backend: {type: string}
        endpoint: {type: string}
        weight: {description: "After a clear, the configured one.", type: [integer, "null"]}
        configured: {description: Null if the endpoint is not configured., type: [integer, "null"]}
        expires: {$ref: "#/components/schemas/Expires"}
        expiresIn: {$ref: "#/components/schemas/ExpiresIn"}
    Expires: {description: On Redis's clock., type: [string, "null"], format: date-time}
    ExpiresIn: {description: Seconds., type: [number, "null"]}
    Counts:
      description: Open attempts by the proxy's name, without zeros.
      type: object
      additionalProperties: {type: integer}

    WeightList:
      type: object
      required: [weights, damaged]
      properties:
        weights: {type: array, items: {$ref: "#/components/schemas/Weight"}}
        damaged:
          description: BACKEND/ENDPOINT of the stored entries that cannot be read.
          type: array
          items: {type: string}

    Change:
      type: object
      required: [state, weights, warnings]
      properties:
        state: {enum: [stored, applied, drained]}
        weights: {type: array, items: {$ref: "#/components/schemas/Weight"}}
        warnings: {type: array, items: {type: string}}
        version:
          description: After a wait, a snapshot that carries the change.
          type: [integer, "null"]
        error: {type: string}
        pending:
          type: object
          required: [proxies, endpoints]
          properties:
            proxies:
              description: Those that do not serve the change yet.
              type: array
              items:
                type: object
                required: [name, version]
                properties: {name: {type: string}, version: {type: integer}}
            endpoints:
              description: Those that are not drained yet.
              type: array
              items:
                type: object
                required: [backend, endpoint, active, proxies]
                properties:
                  backend: {type: string}
                  endpoint: {type: string}
                  active: {type: integer}
                  proxies: {$ref: "#/components/schemas/Counts"}

    SetBudgets:
      type: object
      additionalProperties: false
      required: [settings]
      properties:
        settings:
          description: >-
            Values by limit/BUDGET, cost/BACKEND/BUDGET or share/BACKEND, in the ranges that they
            have in the file.
          type: object
          minProperties: 1
          additionalProperties: {type: number}
        ttl:
          description: From 1s to 365d. Without it, the values stay until they are cleared.
          type: string
          examples: [10m]

    ClearBudgets:
      description: Has either "settings" or "all".
      type: object
      additionalProperties: false
      properties:
        settings: {type: array, minItems: 1, items: {type: string, examples: [limit/wan]}}
        all: {enum: [true]}

    Settings:
      type: array
      items:
        type: object
        required: [name, value, configured, expires, expiresIn]
        properties:
          name: {type: string, examples: [limit/wan]}
          value: {description: "After a clear, the configured one.", type: [number, "null"]}
          configured: {description: Null if the file lacks it., type: [number, "null"]}
          expires: {$ref: "#/components/schemas/Expires"}
          expiresIn: {$ref: "#/components/schemas/ExpiresIn"}
    Misfits: {description: What does not fit the limits now., type: array, items: {type: string}}

    BudgetChange:
      type: object
      required: [state, settings, warnings]
      properties:
        state: {enum: [stored]}
        settings: {$ref: "#/components/schemas/Settings"}
        warnings: {$ref: "#/components/schemas/Misfits"}

    BudgetList:
      type: object
      required: [allocating, budgets, backends, consumers, settings, damaged, warnings]
      properties:
        allocating: {description: "If no control plane is, the totals are null.", type: boolean}
        budgets:
          type: object
          additionalProperties:
            type: object
            required: [policy, limit, use, demand, granted]
            properties:
              policy: {enum: [fair, priority]}
              limit: {type: number}
              use: {description: The cost of what is running., type: [number, "null"]}
              demand: {description: The cost of what runs or waits., type: [number, "null"]}
              granted: {description: The cost of all grants., type: [number, "null"]}
        backends:
          type: object
          additionalProperties:
            $ref: "#/components/schemas/Claim"
            required: [proxies]
            properties:
              proxies:
                description: By the proxy's name.
                type: object
                additionalProperties:
                  type: object
                  required: [running, demand, granted]
                  additionalProperties: {type: integer}
        consumers:
          type: array
          items:
            $ref: "#/components/schemas/Claim"
            required: [id, name]
            properties: {id: {type: string}, name: {type: string}}
        settings: {$ref: "#/components/schemas/Settings"}
        damaged: {description: The stored settings that cannot be read., type: array}
        warnings: {$ref: "#/components/schemas/Misfits"}

    Claim:
      description: Counts are in requests, or in a consumer's units.
      type: object
      required: [uses, share, min, max, priority, running, demand, allowed, granted]
      properties:
        uses: {type: object, additionalProperties: {type: number}}
        share: {type: number}
        min: {type: integer}
        max: {type: [integer, "null"]}
        priority: {type: integer}
        running: {type: [integer, "null"]}
        demand: {description: Running or waiting., type: [integer, "null"]}
        allowed: {description: The part of the demand that limits allow., type: [integer, "null"]}
        granted: {type: [integer, "null"]}

    RenewConsumer:
      type: object
      additionalProperties: false
      required: [name, uses]
      properties:
        name: {description: Need not be unique., type: string, minLength: 1, maxLength: 128}
        uses:
          description: The cost of one unit, by budget. A unit takes all of them or none.
          type: object
          minProperties: 1
          additionalProperties: {type: number}
        demand:
          description: Units wanted, those that are running included.
          $ref: "#/components/schemas/Units"
          default: 1
        running: {$ref: "#/components/schemas/Units", default: 0}
        share: {type: number, default: 1}
        min: {$ref: "#/components/schemas/Units", default: 0}
        max: {$ref: "#/components/schemas/Units"}
        priority: {type: integer, minimum: -1000000, maximum: 1000000, default: 0}
        id: {description: That of the last answer. Leave it out to join., type: string}
        grant:
          description: That of the last answer, which the consumer now keeps to.
          $ref: "#/components/schemas/Grant"
    Units: {type: integer, minimum: 0, maximum: 1000000}
    Grant:
      type: object
      additionalProperties: false
      required: [epoch, units]
      properties:
        epoch: {type: integer, minimum: 0, maximum: 10000000000000}
        units:
          description: Start no unit while this many are running.
          type: integer
          minimum: 0
          maximum: 10000000000000
    Renewal:
      type: object
      required: [id, grant, warnings]
      properties:
        id: {type: string}
        grant: {$ref: "#/components/schemas/Grant"}
        warnings: {$ref: "#/components/schemas/Misfits"}
    Lost:
      type: object
      required: [error, lost]
      properties: {error: {type: string}, lost: {enum: [true]}}
    Release:
      type: object
      additionalProperties: false
      required: [id]
      properties: {id: {type: string}}

    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}
        field: {description: With 400., type: string, examples: ["weights[0].endpoint"]}

    Question:
      type: object
      additionalProperties: false
      required: [method, url]
      properties:
        method: {type: string, maxLength: 64, examples: [GET]}
        url:
          description: The scheme may be left out, and the host too, which is then localhost.
          type: string
          maxLength: 65536
          examples: ["http://shop.example.com/cart"]
        headers:
          description: A Host among them replaces the URL's.
          type: array
          items: {type: string, maxLength: 65536, examples: ["X-Plan: free"]}
        clientIp: {type: string, maxLength: 64, default: 127.0.0.1, examples: [10.0.0.7]}

    Explanation:
      type: object
      required: [proxy, version, host, path, status, route, backend, algorithm, admission, warnings]
      properties:
        proxy: {description: The one that answered., type: string}
        version: {description: Of its snapshot., type: [integer, "null"]}
        host: {type: string}
        path: {description: Decoded and normalised., type: [string, "null"]}
        status: {description: Set if the proxy would answer by itself., type: [integer, "null"]}
        route:
          type: [object, "null"]
          properties:
            host: {type: [string, "null"]}
            path: {type: string}
            pathType: {type: string}
        filters:
          description: The route's, in their order. They are not run, and may answer first or choose another backend.
          type: array
          items: {type: string}
        closed: {description: Why the route answers 503., type: [string, "null"]}
        backend: {type: [string, "null"]}
        algorithm: {type: [string, "null"]}
        admission:
          description: Null without a flow policy.
          type: [object, "null"]
          properties:
            policy: {type: string}
            dryRun: {type: boolean}
            schema: {type: string}
            width: {type: integer}
            level: {type: string}
            exempt: {type: boolean}
            flow: {$ref: "#/components/schemas/Flow"}
        warnings: {type: array, items: {type: string}}
    Flow:
      description: Its keys between spaces. "-" is a missing one, and "#" begins a hash.
      type: string

    PolicyStatus:
      description: Sums over the proxies that report the policy. A null limit is none.
      type: object
      required: [dryRun, proxies, seats, held, levels]
      properties:
        dryRun: {type: boolean}
        proxies: {type: integer}
        seats: {description: Granted to them., type: [integer, "null"]}
        held: {type: integer}
        levels:
          type: object
          additionalProperties:
            type: object
            properties:
              exempt: {type: boolean}
              nominal: {type: [integer, "null"]}
              reserved: {type: [integer, "null"]}
              most: {type: [integer, "null"]}
              held: {description: Seats., type: integer}
              waiting: {description: Requests., type: integer}
              admitted: {description: Since each proxy started., type: integer}
              queued: {description: Requests that had to wait., type: integer}
              refused: {description: By reason., type: object, additionalProperties: {type: integer}}
              flows:
                description: The five heaviest, of the five that each proxy reports.
                type: array
                items:
                  type: object
                  properties:
                    key: {$ref: "#/components/schemas/Flow"}
                    held: {type: integer}
                    waiting: {type: integer}

    Status:
      type: object
      required: [role, snapshot, config, redis, overrides, fleet, backends, routes]
      properties:
        role: {enum: [publisher, standby]}
        standbys:
          type: array
          items:
            type: object
            required: [name, differs]
            properties:
              name: {description: Its host's name and its admin address., type: string}
              differs:
                description: Whether its configuration is not the publisher's; null until known.
                type: [boolean, "null"]
        snapshot:
          type: [object, "null"]
          properties:
            format: {type: integer}
            version: {type: integer}
            digest: {type: string}
            publisher: {type: string}
            overrides: {description: The revision of those that it carries., type: integer}
        config:
          type: object
          properties:
            source: {type: string}
            ok: {type: boolean}
            published: {type: boolean}
            problems: {type: array, items: {type: object}}
        redis:
          type: object
          properties: {connected: {type: boolean}, error: {type: string}}
        overrides:
          type: object
          properties: {count: {type: integer}, damaged: {type: array, items: {type: string}}}
        fleet:
          description: Null if Redis cannot be read.
          type: [object, "null"]
          properties:
            complete: {description: Every proxy has had time to report., type: boolean}
            proxies:
              type: array
              items:
                type: object
                required: [id, name, version, active, problems]
                properties:
                  id: {type: string}
                  name: {type: string}
                  version: {description: Its workers' oldest; 0 if unknown., type: integer}
                  active: {type: integer}
                  problems:
                    description: As in its own /status.
                    type: object
                    additionalProperties: {type: string}
        backends:
          type: object
          additionalProperties:
            type: object
            properties:
              algorithm: {type: string}
              policy:
                description: The one that its requests wait under, by its name in "policies".
                type: [string, "null"]
              endpoints:
                type: object
                additionalProperties: {$ref: "#/components/schemas/EndpointStatus"}
        policies:
          description: Null if Redis cannot be read.
          type: [object, "null"]
          additionalProperties: {$ref: "#/components/schemas/PolicyStatus"}
        routes: {type: integer}
        certificates:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [hosts, default, names, expires]
            properties:
              hosts: {description: Those that get it., type: array, items: {type: string}}
              default: {type: boolean}
              names: {description: Those that it holds., type: array, items: {type: string}}
              expires: {type: string, format: date-time}

    EndpointStatus:
      type: object
      required: [weight, tracked, active, proxies, out]
      properties:
        weight: {description: The one in force., type: integer}
        tracked:
          type: [object, "null"]
          properties:
            configured: {type: integer}
            expires: {$ref: "#/components/schemas/Expires"}
            expiresIn: {$ref: "#/components/schemas/ExpiresIn"}
        active: {description: Open attempts over the fleet., type: [integer, "null"]}
        proxies: {$ref: "#/components/schemas/Counts"}
        out:
          type: array
          items:
            type: object
            required: [proxy, address, reason]
            properties:
              proxy: {type: string}
              address: {type: string}
              reason: {type: string, examples: [ejected, unhealthy]}
