apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: meshgate
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: meshgate}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        # Half a core, which leaves a replica room for a burst.
        target: {type: Utilization, averageUtilization: 100}
  behavior:
    scaleDown:
      # Slowly, since a replica that leaves fails its paused reviews.
      stabilizationWindowSeconds: 600
      policies:
        - {type: Pods, value: 1, periodSeconds: 120}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: meshgate
spec:
  maxUnavailable: 1
  # With the model servers down no replica is ready, and that must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: meshgate}
