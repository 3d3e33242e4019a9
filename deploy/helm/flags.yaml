# The flags of `freshberg serve`. An upgrade stops the old servers before a new one reads its
# settings, so the chart must catch a misspelt name itself. A test compares this with --help.

# Those that only `settings` may have.
server:
  - allow-host
  - cache-size
  - client-timeout
  - compress
  - database-connections
  - history-retention
  - idle-timeout
  - log-level
  - maintenance-runs
  - max-body-size
  - max-connections
  - max-requests
  - metrics-tables
  - no-managed-identity
  - oidc-algorithms
  - oidc-audience
  - oidc-ca-file
  - oidc-client-id
  - oidc-groups-claim
  - oidc-id-tokens
  - oidc-issuer
  - oidc-jwks-url
  - oidc-key-refresh
  - oidc-scope
  - oidc-user-claim
  - public-url
  - purge-after
  - request-memory
  - request-price
  - token-lifetime
  - trino-ca-file
  - trino-password
  - trino-token
  - trino-url
  - trino-user
  - view-tables

# Those that a named warehouse may have too.
warehouse:
  - allow-location
  - azure-account-key
  - azure-client-id
  - azure-client-secret
  - azure-endpoint
  - azure-tenant-id
  - follow
  - follow-ca-file
  - follow-credential
  - follow-every
  - follow-namespace
  - follow-oauth-url
  - follow-rate
  - follow-scope
  - follow-sigv4
  - follow-token
  - follow-warehouse
  - gcs-credentials-file
  - gcs-endpoint
  - gcs-sts-endpoint
  - s3-access-key-id
  - s3-addressing
  - s3-endpoint
  - s3-kms-key
  - s3-public-endpoint
  - s3-region
  - s3-secret-access-key
  - s3-sse
  - sign-requests
  - spark-catalog
  - sts-endpoint
  - sts-external-id
  - sts-role-arn
  - trino-catalog
  - vend-credentials
  - vended-lifetime
  - warehouse

# Those that hold a secret. Each has a twin that ends in -file.
secret:
  - admin-secret
  - azure-account-key
  - azure-client-secret
  - database
  - follow-credential
  - follow-token
  - s3-secret-access-key
  - trino-password
  - trino-token

# Those that the chart sets or rules out, and the value to use instead.
chart:
  admin-secret: auth.adminSecret
  allow-anonymous: auth.enabled
  config: settings
  data-dir: database and warehouse
  database: database
  listen: listen
  tls-cert: tls.secret
  tls-key: tls.secret
  warehouse: warehouse
