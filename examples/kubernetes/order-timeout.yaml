# Two replicas of the service. docs/deploying.md says how to make the image and the secret.
apiVersion: v1
kind: ConfigMap
metadata:
  name: order-timeout
data:
  order-timeout.yml: |
    rules:
      close-unpaid:
        table: orders
        due: { column: created_at, after: 30m }
        when: status = 'unpaid'
        set: status = 'closed'
        brake: { over: 1000, per: 1m }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: order-timeout
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app.kubernetes.io/name: order-timeout }
  template:
    metadata:
      labels: { app.kubernetes.io/name: order-timeout }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # A replica ends within 9 seconds of SIGTERM.
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: order-timeout }
      containers:
        - name: order-timeout
          image: order-timeout:0.2.0
          args: [serve, --config, /etc/order-timeout/order-timeout.yml]
          env:
            - { name: DATABASE_URL_FILE, value: /run/secrets/order-timeout/database-url }
            - { name: AMQP_URL_FILE, value: /run/secrets/order-timeout/amqp-url }
            - { name: API_TOKEN_FILE, value: /run/secrets/order-timeout/api-token }
          ports:
            - { name: http, containerPort: 3000 }
          # /healthz asks no server, so an outage of the database or the broker restarts nothing.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            initialDelaySeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /etc/order-timeout, readOnly: true }
            - { name: secrets, mountPath: /run/secrets/order-timeout, readOnly: true }
      volumes:
        - { name: settings, configMap: { name: order-timeout } }
        - { name: secrets, secret: { secretName: order-timeout } }
---
apiVersion: v1
kind: Service
metadata:
  name: order-timeout
spec:
  selector: { app.kubernetes.io/name: order-timeout }
  # The dashboard is most needed while no replica is ready.
  publishNotReadyAddresses: true
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: order-timeout
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: order-timeout }
