apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: gymd
spec:
  # No replicas field: each apply would undo the autoscaler's choice.
  serviceName: gymd-peers
  podManagementPolicy: Parallel
  minReadySeconds: 10 # clients of one replica resume before the next one restarts
  selector:
    matchLabels:
      app.kubernetes.io/name: gymd
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gymd
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # their variables would start with GYMD_, as gymd's settings do
      terminationGracePeriodSeconds: 90 # the preStop pause, the drain, and time to flush the store
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: gymd
      containers:
        - name: gymd
          image: gymd
          ports:
            - name: http
              containerPort: 8000
            - name: admin
              containerPort: 9090
          env:
            - name: GYMD_ADDR
              value: :8000
            - name: GYMD_ADMIN_ADDR
              value: :9090
            - name: GYMD_REPLICA
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: GYMD_PEER
              value: http://gymd-{0..7}.gymd-peers:8000 # every pod that the autoscaler may make
            - name: GYMD_STORE
              value: /data/episodes.db
            - name: GYMD_DRAIN_TIMEOUT
              value: 60s
            - name: GYMD_LOG_FORMAT
              value: json
            - name: GYMD_AGENT_TOKEN
              valueFrom:
                secretKeyRef:
                  name: gymd-tokens
                  key: agent-token
            - name: GYMD_MAX_BUFFERED
              value: 128MiB # large messages take up to six times this
            - name: GYMD_MAX_MESSAGE
              value: 16MiB # an eighth of it, or that bound doesn't hold
            - name: GOMEMLIMIT
              value: 1GiB
            - name: GYMD_CODE_MEMORY_TOTAL
              value: 512MiB # with GOMEMLIMIT and /tmp, it leaves room below the limit
          resources:
            requests:
              cpu: "1"
              memory: 2Gi
            limits:
              # On cgroup v2, reaching this kills every process. See "Memory" in docs/kubernetes.md.
              memory: 2Gi # and none for CPU, since throttling turns steps into timeouts
          startupProbe:
            httpGet:
              port: http
              path: /health
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet:
              port: http
              path: /health
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe: # not /health, which gives 503 while a healthy server drains
            httpGet:
              port: admin
              path: /metrics
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop: # lets the Service stop sending new sessions before gymd refuses them
              sleep:
                seconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: store
              mountPath: /data
            - name: scratch
              mountPath: /tmp
      volumes:
        - name: scratch
          emptyDir:
            medium: Memory # a write past the limit fails, where on disk the pod would be evicted
            sizeLimit: 256Mi
  volumeClaimTemplates:
    - metadata:
        name: store
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi
