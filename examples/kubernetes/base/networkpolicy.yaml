apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gymd
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: gymd
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector: {} # this namespace, peers included
        - namespaceSelector:
            matchLabels:
              gymd-client: "true"
      ports:
        - port: 8000
    - from: # the admin port takes no token
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: 9090
  egress: # a judge or a mounted server needs a rule of its own
    - to:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: gymd
      ports:
        - port: 8000
    - ports: # DNS, to any address: it may be a pod or a cache on the node
        - port: 53
          protocol: UDP
        - port: 53
          protocol: TCP
