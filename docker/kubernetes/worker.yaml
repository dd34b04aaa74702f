apiVersion: apps/v1
kind: Deployment
metadata:
  name: tracecast-worker
spec:
  replicas: 1
  selector:
    matchLabels: { app: tracecast, role: worker }
  template:
    metadata:
      labels: { app: tracecast, role: worker }
    spec:
      automountServiceAccountToken: false
      # A service named tracecast would otherwise set TRACECAST_PORT and the like, which are no settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: tracecast
          args: [worker]
          envFrom:
            - secretRef: { name: tracecast }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          # It has no port to probe. If it hangs, its job's lease runs out and another worker takes the job.
          resources:
            requests: { cpu: "2", memory: 2Gi }
            limits: { memory: 4Gi }
