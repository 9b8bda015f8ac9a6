# Scales the Deployment "models" in the namespace "shop" on the requests that run or wait for it.
# It needs KEDA. docs/budgets.md#metrics says which metric to choose.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: models, namespace: shop}
spec:
  scaleTargetRef: {name: models}
  minReplicaCount: 1  # a backend with no endpoint answers 503
  maxReplicaCount: 20
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring.svc:9090
        # The backend is NAMESPACE.SERVICE.PORT. After a takeover two control planes have samples
        # in the window, so a sum would count them twice.
        query: max(avg_over_time(fairkeel_backend_demand{backend="shop.models.8000"}[1m]))
        threshold: "3"  # requests for each pod: a little under a seatsPerEndpoint of 4
        ignoreNullValues: "false"  # no figure is not a demand of 0, and must not shrink the pool
