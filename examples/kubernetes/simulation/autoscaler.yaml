apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: gymd
spec:
  behavior:
    scaleDown:
      # A trainer that is updating weights leaves the CPU idle, and still needs its sessions.
      selectPolicy: Disabled
