# kubectl create secret generic tracecast --from-literal DATABASE_URL=... --from-literal TRACECAST_TOKEN=...
# kubectl apply --kustomize docker/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [api.yaml, worker.yaml]
images:
  # Where you pushed the image.
  - { name: tracecast, newName: tracecast, newTag: 0.1.0 }
