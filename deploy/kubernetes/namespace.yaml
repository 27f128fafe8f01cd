apiVersion: v1
kind: Namespace
metadata:
  name: hedgerow
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Only NATS takes connections. Add a policy that lets your Prometheus reach port 9090.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny-ingress
spec:
  podSelector: {}
  policyTypes: [Ingress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: allow-nats
spec:
  podSelector:
    matchLabels: {app: nats}
  ingress:
    - from: [{podSelector: {}}]
      ports: [{port: 4222}]
