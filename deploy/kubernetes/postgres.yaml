# The journal that the replicas share: one instance, with no backups. Chat goes on while it restarts.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: meshgate-postgres
spec:
  serviceName: meshgate-postgres
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: meshgate-postgres}
  template:
    metadata:
      labels: {app.kubernetes.io/name: meshgate-postgres}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        # The image's own user, since initdb needs one that /etc/passwd lists.
        runAsUser: 70
        runAsGroup: 70
        fsGroup: 70
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: postgres
          image: postgres:17.6-alpine
          env:
            - {name: POSTGRES_USER, value: meshgate}
            - {name: POSTGRES_DB, value: meshgate}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: meshgate-keys, key: postgres-password}
            # A folder inside the volume, whose top may hold lost+found.
            - {name: PGDATA, value: /var/lib/postgresql/data/journal}
          ports:
            - {name: postgres, containerPort: 5432}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
            - {name: sockets, mountPath: /var/run/postgresql}
          readinessProbe:
            # Over TCP, since the server that sets up a new database listens only on its socket.
            exec: {command: [pg_isready, --host, 127.0.0.1, --username, meshgate]}
            periodSeconds: 5
          resources:
            # Guesses.
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - {name: sockets, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: meshgate-postgres
spec:
  selector: {app.kubernetes.io/name: meshgate-postgres}
  ports:
    - {name: postgres, port: 5432, targetPort: postgres}
---
# It holds every key's turns and spending, so only the gateways may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: meshgate-postgres
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: meshgate-postgres}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: meshgate}
      ports:
        - port: postgres
