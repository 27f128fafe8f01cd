apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  replicas: 4
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
    spec:
      serviceAccountName: worker
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      terminationGracePeriodSeconds: 330 # longer than a drain
      containers:
        - name: worker
          image: hedgerow
          args:
            - worker
            - --allow=s3://hedgerow-datasets
            - --allow=s3://hedgerow-sealed
            - --allow=s3://hedgerow-staging
            - --allow=s3://hedgerow-work
            - --cache=/var/tmp/cache
            - --listen=0.0.0.0:9090
          envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: worker}}]
          ports: [{name: http, containerPort: 9090}]
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 5}
          resources:
            limits: {cpu: "4", memory: 8Gi} # a worker sizes itself to these
          securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: ca, mountPath: /etc/hedgerow}
            - {name: cache, mountPath: /var/tmp}
      volumes:
        - {name: ca, secret: {secretName: ca}}
        - {name: cache, emptyDir: {sizeLimit: 12Gi}}
