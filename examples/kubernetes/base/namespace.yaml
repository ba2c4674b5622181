apiVersion: v1
kind: Namespace
metadata:
  name: gymd # each overlay renames it
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
