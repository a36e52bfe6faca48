apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: cordon
  labels:
    app.kubernetes.io/name: cordon
spec:
  maxUnavailable: 1
  # While the database is away no pod is ready, and that must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: cordon
