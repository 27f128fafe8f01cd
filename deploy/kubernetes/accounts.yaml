# One account for each role, to bind a cloud role to. None has any right in Kubernetes.
# EKS mounts a role's token below /run/secrets, so no volume may be mounted there.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: coordinator
  # annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::ACCOUNT:role/hedgerow-coordinator"}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: worker
  # annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::ACCOUNT:role/hedgerow-worker"}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: submitter
  # annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::ACCOUNT:role/hedgerow-submitter"}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nats
