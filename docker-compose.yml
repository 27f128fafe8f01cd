# Run deploy/make-secrets once, then: docker compose up --build --detach --scale worker=4
name: hedgerow

x-confined: &confined
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-probe: &probe
  interval: 5s
  timeout: 3s
  retries: 12

x-hedgerow: &hedgerow
  <<: *confined
  build:
    context: .
    dockerfile: deploy/Dockerfile
  environment:
    AWS_ENDPOINT_URL: https://s3:8333
    AWS_CA_BUNDLE: /run/secrets/ca.crt
    HEDGEROW_NATS: tls://nats:4222
    HEDGEROW_NATS_CA: /run/secrets/ca.crt
  secrets: [ca.crt]
  depends_on:
    nats: {condition: service_healthy}
    buckets: {condition: service_completed_successfully}
  healthcheck:
    <<: *probe
    test: [CMD, wget, -qO-, "http://127.0.0.1:9090/readyz"]

x-seaweedfs: &seaweedfs
  <<: *confined
  image: chrislusf/seaweedfs:4.18
  user: "1000:1000"

services:
  coordinator:
    <<: *hedgerow
    command:
      - coordinator
      - --store=s3://hedgerow-work
      - --allow=s3://hedgerow-datasets
      - --allow=s3://hedgerow-results
      - --allow=s3://hedgerow-sealed
      - --allow=s3://hedgerow-staging
      - --listen=0.0.0.0:9090
    env_file: deploy/secrets/coordinator.env
    ports: ["127.0.0.1:9090:9090"]

  worker:
    <<: *hedgerow
    command:
      - worker
      - --allow=s3://hedgerow-datasets
      - --allow=s3://hedgerow-sealed
      - --allow=s3://hedgerow-staging
      - --allow=s3://hedgerow-work
      - --cache=/var/tmp/cache
      - --listen=0.0.0.0:9090
    env_file: deploy/secrets/worker.env
    volumes: [/var/tmp]
    # A worker sizes itself to these limits.
    cpus: ${WORKER_CPUS:-2}
    mem_limit: ${WORKER_MEMORY:-8g}
    # Longer than the five minutes that it may take to drain.
    stop_grace_period: 330s

  nats:
    <<: *confined
    image: nats:2.15.3-alpine
    user: "65532:65532"
    entrypoint: [nats-server]
    command: [--config=/etc/nats/nats.conf]
    env_file: deploy/secrets/nats.env
    configs:
      - {source: nats.conf, target: /etc/nats/nats.conf}
      - {source: check-nats, target: /etc/nats/check-nats}
    secrets:
      - {source: nats.crt, target: /etc/hedgerow/nats.crt}
      - {source: nats.key, target: /etc/hedgerow/nats.key}
    # A volume takes its mode from the image, where any user may write to /var/tmp.
    volumes: ["nats:/var/tmp"]
    ports: ["127.0.0.1:4222:4222"]
    healthcheck:
      <<: *probe
      test: [CMD, sh, /etc/nats/check-nats]

  s3:
    <<: *seaweedfs
    entrypoint: [weed, -logtostderr=true]
    command:
      - server
      - -dir=/data
      # The filer, volume and master ports need no credentials, so they stay on the container's loopback.
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.peers=none
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=10000
      - -volume.preStopSeconds=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
      - -s3.iam=false
      - -s3.config=/run/secrets/s3.json
      - -s3.cert.file=/run/secrets/s3.crt
      - -s3.key.file=/run/secrets/s3.key
    environment:
      # S3's gRPC port can change identities and listens wherever S3 does.
      # These make it demand a client certificate, and nobody has one.
      WEED_GRPC_CA: /run/secrets/ca.crt
      WEED_GRPC_S3_CERT: /run/secrets/s3.crt
      WEED_GRPC_S3_KEY: /run/secrets/s3.key
    secrets: [ca.crt, s3.crt, s3.key, s3.json]
    volumes: ["s3:/data"]
    ports: ["127.0.0.1:8333:8333"]
    stop_grace_period: 30s
    healthcheck:
      <<: *probe
      test: [CMD, curl, -fsS, --cacert, /run/secrets/ca.crt, "https://127.0.0.1:8333/healthz"]

  # Sharing the server's loopback, this needs no administrator, so none exists.
  buckets:
    <<: *seaweedfs
    network_mode: service:s3
    entrypoint: [sh, -c]
    command:
      - >-
        printf 's3.bucket.create -name hedgerow-%s\n' datasets results sealed staging work |
        weed -logtostderr=true shell -master=127.0.0.1:9333.19333
    restart: "no"
    depends_on:
      s3: {condition: service_healthy}

configs:
  nats.conf: {file: deploy/nats.conf}
  check-nats: {file: deploy/check-nats}

secrets:
  ca.crt: {file: deploy/secrets/ca.crt}
  nats.crt: {file: deploy/secrets/nats.crt}
  nats.key: {file: deploy/secrets/nats.key}
  s3.crt: {file: deploy/secrets/s3.crt}
  s3.key: {file: deploy/secrets/s3.key}
  s3.json: {file: deploy/secrets/s3.json}

volumes:
  nats:
  s3:
