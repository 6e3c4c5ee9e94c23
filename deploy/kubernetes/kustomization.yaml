# It needs the Secret `meshgate-keys` and an image that you have built: see docs/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - gateway.yaml
  - postgres.yaml
  - scaling.yaml
  - valkey.yaml

# The name carries a hash, so a changed config rolls the replicas.
configMapGenerator:
  - name: meshgate-config
    files: [config.toml]
