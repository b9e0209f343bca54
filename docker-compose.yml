# There is no default secret: docs/deployment.md shows how to write them into `.env`.
name: dynascope

x-dynascope: &dynascope
  build: .
  init: true
  restart: unless-stopped
  depends_on: [redis, store]

x-shared-state: &shared-state
  DYNASCOPE_REDIS_URL: redis://:${REDIS_PASSWORD:?set REDIS_PASSWORD in .env}@redis:6379/0
  DYNASCOPE_STORE_URL: s3://dynascope
  DYNASCOPE_WEBHOOK_HOSTS: ${DYNASCOPE_WEBHOOK_HOSTS:-}
  AWS_ENDPOINT: http://store:8333
  AWS_REGION: us-east-1
  AWS_ACCESS_KEY_ID: dynascope
  AWS_SECRET_ACCESS_KEY: ${STORE_SECRET:?set STORE_SECRET in .env}

services:
  api:
    <<: *dynascope
    command: [dynascope, api, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *shared-state
      DYNASCOPE_API_KEYS: ${DYNASCOPE_API_KEYS:?set DYNASCOPE_API_KEYS in .env}
    ports: ["8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 30s

  worker:
    <<: *dynascope
    command: [dynascope, worker]
    environment: *shared-state
    stop_grace_period: 30s

  redis:
    image: redis:8.2
    restart: unless-stopped
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:?set REDIS_PASSWORD in .env}
    volumes: [redis:/data]

  store:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only the S3 port asks for keys, so SeaweedFS's other parts stay on the container's loopback.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -master.volumePreallocate=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: dynascope
      AWS_SECRET_ACCESS_KEY: ${STORE_SECRET:?set STORE_SECRET in .env}
    volumes: [store:/data]

  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [prometheus]
    restart: unless-stopped
    volumes:
      - ./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    secrets:
      - source: prometheus-key
        target: /etc/prometheus/dynascope-key

secrets:
  prometheus-key:
    environment: PROMETHEUS_KEY

volumes:
  redis:
  store:
  prometheus:
