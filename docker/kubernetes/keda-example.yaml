# Scales the deployment `web` by the scaler of the same name, whose policy has `per_replica`.
# The container needs a token with the scope `predict` in its variable FORECAST_TOKEN.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: web
spec:
  scaleTargetRef: { name: web }
  minReplicaCount: 1
  maxReplicaCount: 50
  fallback: { failureThreshold: 3, replicas: 10 }
  triggers:
    - type: external
      metadata:
        scalerAddress: tracecast.default:8080
        scaler: web
        tokenFromEnv: FORECAST_TOKEN
