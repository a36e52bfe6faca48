# kubectl apply --kustomize deploy/kubernetes, once the secret `cordon` exists: see docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml

# The name gets a hash of the content, so a change to the config rolls the pods.
configMapGenerator:
  - name: cordon
    files:
      - cordon.toml

# Set newName to where you pushed the image.
images:
  - name: cordon
    newTag: 0.1.0
