apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: gymd
spec:
  template:
    spec:
      containers:
        - name: gymd
          args: [serve, connect4, --mode=production]
