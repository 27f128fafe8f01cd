apiVersion: apps/v1
kind: Deployment
metadata:
  name: coordinator
spec:
  replicas: 2 # one works, one stands by
  selector:
    matchLabels: {app: coordinator}
  template:
    metadata:
      labels: {app: coordinator}
    spec:
      serviceAccountName: coordinator
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: coordinator
          image: hedgerow
          args:
            - coordinator
            - --store=s3://hedgerow-work
            - --allow=s3://hedgerow-datasets
            - --allow=s3://hedgerow-results
            - --allow=s3://hedgerow-sealed
            - --allow=s3://hedgerow-staging
            - --listen=0.0.0.0:9090
          envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: coordinator}}]
          ports: [{name: http, containerPort: 9090}]
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 5}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: ca, mountPath: /etc/hedgerow}
      volumes:
        - {name: ca, secret: {secretName: ca}}
