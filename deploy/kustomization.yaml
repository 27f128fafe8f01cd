apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hedgerow

resources:
  - kubernetes/namespace.yaml
  - kubernetes/accounts.yaml
  - kubernetes/nats.yaml
  - kubernetes/coordinator.yaml
  - kubernetes/worker.yaml
  - kubernetes/nightly.yaml

images:
  - name: hedgerow
    newName: registry.example/hedgerow # where you pushed the image
    newTag: latest

configMapGenerator:
  - name: settings
    literals:
      - AWS_REGION=us-east-1 # add AWS_ENDPOINT_URL for a server other than Amazon's
      - HEDGEROW_NATS=tls://nats:4222
      - HEDGEROW_NATS_CA=/etc/hedgerow/ca.crt
  - name: nats
    files: [nats.conf]

secretGenerator:
  - {name: ca, files: [secrets/ca.crt]}
  - {name: nats-tls, files: [secrets/nats.crt, secrets/nats.key]}
  - {name: nats, envs: [secrets/nats.env]}
  - {name: coordinator, envs: [secrets/coordinator.env]}
  - {name: worker, envs: [secrets/worker.env]}
  - {name: submitter, envs: [secrets/submitter.env]}
