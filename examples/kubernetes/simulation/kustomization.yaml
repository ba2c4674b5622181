# For training: trainers on /ws, and agents on /mcp.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: gymd-simulation
resources:
  - ../base
patches:
  - path: server.yaml
  - path: autoscaler.yaml
