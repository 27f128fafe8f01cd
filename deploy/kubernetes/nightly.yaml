# Scores the dataset named after today's date in UTC, with model.txt from the claim "models".
apiVersion: batch/v1
kind: CronJob
metadata:
  name: nightly
spec:
  schedule: "0 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600
  jobTemplate:
    spec:
      # A new pod rejoins the same job, as long as the date has not changed.
      backoffLimit: 3
      activeDeadlineSeconds: 72000
      template:
        spec:
          restartPolicy: Never
          serviceAccountName: submitter
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
          containers:
            - name: score
              image: hedgerow
              command: [sh, -c]
              args:
                - >-
                  day=`date -u +%F` &&
                  exec hedgerow score --model=/models/model.txt --delete-dataset
                  --dataset=s3://hedgerow-datasets/$day --out=s3://hedgerow-results/$day
              envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: submitter}}]
              resources:
                requests: {cpu: 250m, memory: 512Mi}
                limits: {memory: 4Gi}
              securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
              volumeMounts:
                - {name: ca, mountPath: /etc/hedgerow}
                - {name: models, mountPath: /models, readOnly: true}
          volumes:
            - {name: ca, secret: {secretName: ca}}
            - {name: models, persistentVolumeClaim: {claimName: models, readOnly: true}}
