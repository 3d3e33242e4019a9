# Freshberg with PostgreSQL and an S3 store. The default secrets are public, so ports are published
# on 127.0.0.1, and another BIND_ADDRESS is refused until you set your own: see docs/start/deploy.md.
name: freshberg

x-admin-secret: &admin-secret ${ADMIN_SECRET:-freshberg-admin-secret}
x-s3-secret: &s3-secret ${S3_SECRET:-freshberg-secret}
x-s3-image: &s3-image chrislusf/seaweedfs:4.44

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: freshberg
  AWS_SECRET_ACCESS_KEY: *s3-secret

services:
  freshberg: &freshberg
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      <<: *s3-keys
      FRESHBERG_ADMIN_SECRET: *admin-secret
      FRESHBERG_VEND_CREDENTIALS: "true"
      FRESHBERG_DATABASE: postgresql:///freshberg?user=freshberg&host=/var/run/postgresql
      FRESHBERG_WAREHOUSE: s3://warehouse
      FRESHBERG_S3_REGION: us-east-1
      FRESHBERG_S3_ENDPOINT: http://s3:8333
      FRESHBERG_S3_PUBLIC_ENDPOINT: http://${PUBLIC_HOST:-localhost}:${S3_PORT:-8333}
      FRESHBERG_PUBLIC_URL: http://${PUBLIC_HOST:-localhost}:${CATALOG_PORT:-8181}
    ports:
      - ${BIND_ADDRESS:-127.0.0.1}:${CATALOG_PORT:-8181}:8181
    volumes:
      - postgres-socket:/var/run/postgresql
    depends_on:
      postgres:
        condition: service_healthy
      bucket:
        condition: service_completed_successfully
    cap_drop: [ALL]
    # Requests in flight get 20 s, and then the background jobs end. Docker's default is 10 s.
    stop_grace_period: 2m
    restart: unless-stopped

  replica:
    <<: *freshberg
    profiles: [replica]
    ports:
      - ${BIND_ADDRESS:-127.0.0.1}:${REPLICA_PORT:-8182}:8181

  preflight:
    image: *s3-image
    environment:
      BIND_ADDRESS: ${BIND_ADDRESS:-127.0.0.1}
      ADMIN_SECRET: *admin-secret
      S3_SECRET: *s3-secret
    entrypoint:
      - sh
      - -c
      - |
        check() {
          if [ "$${#2}" -lt 16 ]; then
            echo "$$1 needs at least 16 characters" >&2 && exit 1
          elif [ "$$2" = "$$3" ] && [ "$$BIND_ADDRESS" != 127.0.0.1 ]; then
            echo "the default $$1 is public; set your own to publish on $$BIND_ADDRESS" >&2 && exit 1
          fi
        }
        check ADMIN_SECRET "$$ADMIN_SECRET" freshberg-admin-secret
        check S3_SECRET "$$S3_SECRET" freshberg-secret

  postgres:
    image: postgres:17
    # The password is public, so only a container that mounts the socket can reach the database.
    command: [postgres, -c, listen_addresses=127.0.0.1]
    environment:
      POSTGRES_USER: freshberg
      POSTGRES_PASSWORD: freshberg
      POSTGRES_DB: freshberg
    volumes:
      - postgres:/var/lib/postgresql/data
      - postgres-socket:/var/run/postgresql
    healthcheck:
      # Over TCP, because the image's first start runs a temporary server on the Unix socket.
      test: [CMD, pg_isready, --dbname=postgresql://freshberg@127.0.0.1:5432/freshberg]
      interval: 2s
      start_period: 60s
    restart: unless-stopped

  s3:
    # Version 4.18 lets vended keys copy other tables' files.
    image: *s3-image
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
      - -s3.port.lance=0
    environment:
      <<: *s3-keys
      # It signs the session tokens of vended keys.
      WEED_JWT_FILER_SIGNING_KEY: *s3-secret
    ports:
      - ${BIND_ADDRESS:-127.0.0.1}:${S3_PORT:-8333}:8333
    depends_on:
      preflight:
        condition: service_completed_successfully
    volumes:
      - s3:/data
    healthcheck:
      test: [CMD, curl, -fsS, "http://127.0.0.1:8333/healthz"]
      interval: 2s
      start_period: 120s
    restart: unless-stopped

  bucket:
    image: *s3-image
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
    environment:
      ADMIN_SECRET: *admin-secret
    # Trino asks for no password and acts as the catalog's administrator, so it stays on loopback.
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
  postgres-socket:
  s3:
