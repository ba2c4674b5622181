# For agents alone: /mcp and /health, and no trainers' token.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: gymd-production
resources:
  - ../base
patches:
  - path: server.yaml
