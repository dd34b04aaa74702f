apiVersion: apps/v1
kind: Deployment
metadata:
  name: tracecast-api
spec:
  replicas: 2
  selector:
    matchLabels: { app: tracecast, role: api }
  template:
    metadata:
      labels: { app: tracecast, role: api }
    spec:
      automountServiceAccountToken: false
      # A service named tracecast would otherwise set TRACECAST_PORT and the like, which are no settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: api
          image: tracecast
          args: [serve, --workers, "0"]
          envFrom:
            - secretRef: { name: tracecast }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          ports:
            - { name: http, containerPort: 8080 }
          resources:
            requests: { cpu: 500m, memory: 1Gi }
            limits: { memory: 4Gi }
          # It answers once its models are in memory.
          startupProbe:
            httpGet: { path: /health/live, port: http }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /health/live, port: http }
            timeoutSeconds: 3
          readinessProbe:
            httpGet: { path: /health/ready, port: http }
            timeoutSeconds: 3
          # Lets the endpoint be withdrawn before the listener closes.
          lifecycle:
            preStop:
              exec: { command: [sleep, "5"] }
---
apiVersion: v1
kind: Service
metadata:
  name: tracecast
spec:
  selector: { app: tracecast, role: api }
  ports:
    - { name: http, port: 8080, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tracecast-api
spec:
  minAvailable: 1
  selector:
    matchLabels: { app: tracecast, role: api }
