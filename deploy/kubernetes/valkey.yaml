# One instance and no disk: it holds only results, for `result_ttl`, and chat goes on without it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: meshgate-valkey
spec:
  replicas: 1
  # Two at once would split the gateways into groups that do not hear each other.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: meshgate-valkey}
  template:
    metadata:
      labels: {app.kubernetes.io/name: meshgate-valkey}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: valkey
          image: valkey/valkey:9.1.0-alpine
          command: [valkey-server]
          args: [--requirepass, $(VALKEY_PASSWORD), --save, "", --maxmemory, 256mb, --maxmemory-policy, volatile-ttl]
          env:
            - name: VALKEY_PASSWORD
              valueFrom:
                secretKeyRef: {name: meshgate-keys, key: valkey-password}
          ports:
            - {name: valkey, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: valkey}
            periodSeconds: 2
          livenessProbe:
            tcpSocket: {port: valkey}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: meshgate-valkey
spec:
  selector: {app.kubernetes.io/name: meshgate-valkey}
  ports:
    - {name: valkey, port: 6379, targetPort: valkey}
---
# Whoever can publish in Valkey can give verdicts, so only the gateways may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: meshgate-valkey
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: meshgate-valkey}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: meshgate}
      ports:
        - port: valkey
