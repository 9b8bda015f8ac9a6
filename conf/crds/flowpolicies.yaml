# Written by `make crds` from conf/config.schema.json.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: flowpolicies.fairkeel.io
spec:
  group: fairkeel.io
  scope: Namespaced
  names:
    kind: FlowPolicy
    plural: flowpolicies
    singular: flowpolicy
    categories:
    - fairkeel
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Seats
      type: number
      jsonPath: .spec.seats
    - name: SeatsPerEndpoint
      type: number
      jsonPath: .spec.seatsPerEndpoint
    - name: Accepted
      type: string
      jsonPath: .status.conditions[?(@.type=="Accepted")].status
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        required:
        - spec
        properties:
          spec:
            description: Needs exactly one of seats and seatsPerEndpoint.
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              seats:
                description: Seats over the whole fleet.
                nullable: true
                type: integer
                minimum: 1
                maximum: 1000000
              seatsPerEndpoint:
                description: Seats for each usable endpoint.
                nullable: true
                type: integer
                minimum: 1
                maximum: 1000000
              fairBy:
                description: The keys that tell flows apart, outermost first.
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              streams:
                description: 'hold: WebSockets keep their seats too. release: event streams free theirs too.'
                nullable: true
                type: string
                enum:
                - hold
                - release
              dryRun:
                description: Only count what would have waited or been refused. By default, false.
                nullable: true
                type: boolean
              showFlowKeys:
                description: Show user, header, cookie and query keys in place of their hashes. By default, false.
                nullable: true
                type: boolean
              responseHeaders:
                description: Name the schema, the level and a refusal's reason in responses. By default, true.
                nullable: true
                type: boolean
              priorityLevels:
                description: The levels that share the seats, by name. catch-all always exists.
                nullable: true
                type: object
                maxProperties: 64
                additionalProperties:
                  nullable: true
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    exempt:
                      description: Its requests hold seats, but never wait for one. By default, false.
                      nullable: true
                      type: boolean
                    nominalConcurrencyShares:
                      description: Its part of the seats. By default 30; 0 if exempt; 5 for catch-all.
                      nullable: true
                      type: integer
                      minimum: 0
                      maximum: 1000000
                    lendablePercent:
                      description: How much of its nominal seats others may use while they are idle. By default, 100.
                      nullable: true
                      type: integer
                      minimum: 0
                      maximum: 100
                    borrowingLimitPercent:
                      description: How far it may go beyond its nominal seats. By default, no limit.
                      nullable: true
                      type: integer
                      minimum: 0
                      maximum: 1000000
                    priority:
                      description: The lowest number gets a free seat first. By default, 0.
                      nullable: true
                      type: integer
                      minimum: -1000000
                      maximum: 1000000
                    maxSeatsPerFlow:
                      nullable: true
                      type: integer
                      minimum: 1
                      maximum: 1000000
                    queueLengthLimit:
                      description: Waiters in one flow. 0 refuses in place of queueing. By default, 50.
                      nullable: true
                      type: integer
                      minimum: 0
                      maximum: 1000000
                    maxWaiters:
                      description: Waiters in the whole level. By default, 10000.
                      nullable: true
                      type: integer
                      minimum: 1
                      maximum: 1000000
                    queueTimeout:
                      description: Numbers with units (d, h, m, s, ms). By default, "15s".
                      nullable: true
                      type: string
              flowSchemas:
                description: Which requests go to which level. Order does not matter.
                nullable: true
                type: array
                maxItems: 128
                items:
                  nullable: true
                  type: object
                  required:
                  - name
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    name:
                      nullable: true
                      type: string
                    priorityLevel:
                      description: A name from priorityLevels, or catch-all. Needed if there are levels.
                      nullable: true
                      type: string
                    matchingPrecedence:
                      description: The lowest number is tried first; ties go by name. By default, 1000.
                      nullable: true
                      type: integer
                      minimum: 0
                      maximum: 1000000
                    match:
                      description: A request must match any one entry. Without it, every request matches.
                      nullable: true
                      type: array
                      maxItems: 32
                      items:
                        description: A request must match every field, and any one value of a list.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          methods:
                            nullable: true
                            type: array
                            maxItems: 256
                            items:
                              nullable: true
                              type: string
                          hosts:
                            nullable: true
                            type: array
                            maxItems: 256
                            items:
                              nullable: true
                              type: string
                          pathPrefix:
                            description: Whole leading segments of the decoded, normalised path.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          pathRegex:
                            description: A regular expression (PCRE) for the decoded, normalised path.
                            nullable: true
                            type: string
                          sourceRanges:
                            nullable: true
                            type: array
                            maxItems: 256
                            items:
                              nullable: true
                              type: string
                          headers:
                            nullable: true
                            type: object
                            maxProperties: 16
                            additionalProperties:
                              description: A value, a list of values, or one of contains, regex and present.
                              nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                          not:
                            description: An entry that must not match.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                    width:
                      description: Seats for one request. By default, 1.
                      nullable: true
                      type: integer
                      minimum: 1
                      maximum: 1000000
                    fairBy:
                      description: The keys that tell flows apart, outermost first.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    streams:
                      description: 'hold: WebSockets keep their seats too. release: event streams free theirs too.'
                      nullable: true
                      type: string
                      enum:
                      - hold
                      - release
          status:
            type: object
            properties:
              observedGeneration:
                type: integer
                format: int64
                minimum: 0
              conditions:
                description: Accepted says whether the spec is valid, and if not, why.
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
                items:
                  type: object
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                    reason:
                      type: string
                    message:
                      type: string
                    lastTransitionTime:
                      type: string
                      format: date-time
                    observedGeneration:
                      type: integer
                      format: int64
                      minimum: 0
