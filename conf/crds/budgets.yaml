# Written by `make crds` from conf/config.schema.json.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: budgets.fairkeel.io
spec:
  group: fairkeel.io
  scope: Cluster
  names:
    kind: Budget
    plural: budgets
    singular: budget
    categories:
    - fairkeel
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Limit
      type: number
      jsonPath: .spec.limit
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
            type: object
            required:
            - limit
            x-kubernetes-preserve-unknown-fields: true
            properties:
              limit:
                nullable: true
                type: number
                minimum: 0
                maximum: 1000000000000
              policy:
                description: fair splits it by shares; priority serves the lowest number first. By default, "fair".
                nullable: true
                type: string
                enum:
                - fair
                - priority
              allowedNamespaces:
                description: The namespaces whose Ingresses may use it; "*" for all. By default, none.
                nullable: true
                type: array
                items:
                  nullable: true
                  type: string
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
