# Clients use this one. It needs no affinity: a replica forwards what belongs to another.
apiVersion: v1
kind: Service
metadata:
  name: gymd
spec:
  selector:
    app.kubernetes.io/name: gymd
  ports:
    - name: http
      port: 8000
      targetPort: http
---
# This one gives each pod the name by which its peers reach it.
apiVersion: v1
kind: Service
metadata:
  name: gymd-peers
spec:
  clusterIP: None
  publishNotReadyAddresses: true # a draining replica still serves its own sessions
  selector:
    app.kubernetes.io/name: gymd
  ports:
    - name: http
      port: 8000
      targetPort: http
    - name: admin
      port: 9090
      targetPort: admin
