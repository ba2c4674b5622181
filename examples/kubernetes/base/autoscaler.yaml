apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: gymd
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: StatefulSet
    name: gymd
  minReplicas: 2
  maxReplicas: 8 # GYMD_PEER in statefulset.yaml must list this many
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 70
  behavior:
    scaleDown: # slowly, since a replica takes its sessions with it
      stabilizationWindowSeconds: 1800
      policies:
        - type: Pods
          value: 1
          periodSeconds: 600
