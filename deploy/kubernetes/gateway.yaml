apiVersion: apps/v1
kind: Deployment
metadata:
  name: meshgate
spec:
  # The autoscaler sets the replicas. A count here would undo its work at every apply.
  selector:
    matchLabels: {app.kubernetes.io/name: meshgate}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: meshgate}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8400"
    spec:
      # Otherwise the Service adds MESHGATE_PORT and its like, under the prefix of the gateway's settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      # preStop's 10, shutdown_grace's 60, 2 for the last bytes, and some to spare.
      terminationGracePeriodSeconds: 80
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: meshgate}
      containers:
        - name: gateway
          # A reserved domain, so that no stranger's image is pulled. An overlay puts yours in its place.
          image: registry.invalid/meshgate
          ports:
            - {name: http, containerPort: 8400}
          env:
            - name: MESHGATE_SERVER__API_KEYS
              valueFrom:
                secretKeyRef: {name: meshgate-keys, key: api-keys}
            - name: MESHGATE_SERVER__ADMIN_KEYS
              valueFrom:
                secretKeyRef: {name: meshgate-keys, key: admin-keys, optional: true}
            - name: VALKEY_PASSWORD
              valueFrom:
                secretKeyRef: {name: meshgate-keys, key: valkey-password}
            - name: MESHGATE_SERVER__REDIS_URL
              value: redis://:$(VALKEY_PASSWORD)@meshgate-valkey:6379/0
            - name: MESHGATE_JOURNAL__URL
              value: postgresql://meshgate@meshgate-postgres:5432/meshgate
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: meshgate-keys, key: postgres-password}
          envFrom:
            # For the variables that `api_key_env`, `headers_env` and `key_env` name.
            - secretRef: {name: meshgate-upstream-keys, optional: true}
          volumeMounts:
            - {name: config, mountPath: /etc/meshgate, readOnly: true}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            # Slow to judge, since a restart ends every turn in flight.
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          lifecycle:
            preStop:
              # It serves on while proxies learn that it is leaving. After SIGTERM it refuses new turns.
              exec: {command: [sleep, "10"]}
          resources:
            # Guesses. One process uses one core at most, so more load needs more replicas.
            requests: {cpu: 500m, memory: 256Mi}
            # The default max_memory_mb, 1024, and room for the process itself.
            limits: {memory: 1536Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - name: config
          configMap: {name: meshgate-config}
---
apiVersion: v1
kind: Service
metadata:
  name: meshgate
spec:
  selector: {app.kubernetes.io/name: meshgate}
  ports:
    - {name: http, port: 8400, targetPort: http}
