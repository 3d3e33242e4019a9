# Freshberg with PostgreSQL and an S3 store, for one machine: the keys here are public and the
# catalog has no authentication, so every port is published on 127.0.0.1 only.
name: freshberg

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: freshberg
  AWS_SECRET_ACCESS_KEY: freshberg-secret

services:
  freshberg:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      <<: *s3-keys
      FRESHBERG_DATABASE: postgresql://freshberg:freshberg@postgres:5432/freshberg
      FRESHBERG_WAREHOUSE: s3://warehouse
      FRESHBERG_S3_REGION: us-east-1
      FRESHBERG_S3_ENDPOINT: http://s3:8333
      FRESHBERG_S3_PUBLIC_ENDPOINT: http://localhost:${S3_PORT:-8333}
    ports:
      - 127.0.0.1:${CATALOG_PORT:-8181}:8181
    depends_on:
      postgres:
        condition: service_healthy
      bucket:
        condition: service_completed_successfully
    cap_drop: [ALL]
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: freshberg
      POSTGRES_PASSWORD: freshberg
      POSTGRES_DB: freshberg
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the image's first start runs a temporary server on the Unix socket.
      test: [CMD, pg_isready, --dbname=postgresql://freshberg@127.0.0.1:5432/freshberg]
      interval: 2s
      start_period: 60s
    restart: unless-stopped

  s3:
    image: chrislusf/seaweedfs:4.18
    command:
      - server
      - -dir=/data
      - -volume.max=100
      - -volume.preStopSeconds=1
      - -master.volumeSizeLimitMB=1024
      - -master.telemetry=false
      # The store's inner services check no keys, so only its S3 gateway leaves the container.
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port=8333
      - -s3.port.iceberg=0
    environment: *s3-keys
    ports:
      - 127.0.0.1:${S3_PORT:-8333}:8333
    volumes:
      - s3:/data
    healthcheck:
      test: [CMD, curl, -fsS, "http://127.0.0.1:8333/healthz"]
      interval: 2s
      start_period: 120s
    restart: unless-stopped

  bucket:
    image: chrislusf/seaweedfs:4.18
    environment: *s3-keys
    entrypoint:
      - sh
      - -c
      - |
        bucket() {
          curl --fail --silent --aws-sigv4 aws:amz:us-east-1:s3 \
            --user "$$AWS_ACCESS_KEY_ID:$$AWS_SECRET_ACCESS_KEY" \
            --header "x-amz-content-sha256: UNSIGNED-PAYLOAD" "$$@" http://s3:8333/warehouse
        }
        bucket --head --output /dev/null || bucket --request PUT --show-error
    depends_on:
      s3:
        condition: service_healthy

  trino:
    # The image brings its own health check.
    image: trinodb/trino:476
    profiles: [trino]
    environment: *s3-keys
    ports:
      - 127.0.0.1:${TRINO_PORT:-8080}:8080
    volumes:
      - ./trino/freshberg.properties:/etc/trino/catalog/freshberg.properties:ro
    depends_on:
      freshberg:
        condition: service_healthy
    restart: unless-stopped

volumes:
  postgres:
  s3:
