apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: gymd
spec:
  template:
    spec:
      containers:
        - name: gymd
          args: [serve, connect4, catch, --mode=simulation, --require-reset]
          env:
            - name: GYMD_TOKEN
              valueFrom:
                secretKeyRef:
                  name: gymd-tokens
                  key: token
