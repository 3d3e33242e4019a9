# docs/start/kubernetes.md has examples.
#
# No value holds a secret. Where one is needed, give a reference to a Secret in the release's
# namespace: {secret: NAME, key: KEY}.

image:
  # Required. No image is published, so build one from deploy/Dockerfile and push it.
  repository: ""
  # By default, the chart's appVersion. Never push a second build under the same tag.
  tag: ""
  # sha256:..., which wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# Required. The Secret that holds PostgreSQL's URL.
database:
  secret: ""
  key: database-url

# Required. Where new tables go: an s3://, gs:// or abfss:// location.
warehouse: ""

auth:
  # Without it, whoever can reach a pod may do everything.
  enabled: true
  # Required with authentication. The client `admin` signs in with this secret.
  adminSecret:
    secret: ""
    key: admin-secret

# Any other flag of `freshberg serve`, without its dashes. A value is text, a number, true or false,
# a list, or a reference. A reference may also be to a ConfigMap: {configMap: NAME, key: KEY}.
settings: {}

# Named warehouses. Each is a map like `settings`, with either `warehouse` or `follow`.
warehouses: {}

# More variables, as NAME: text or NAME: reference. Text arrives as it is written, `$(NAME)` too.
env: {}

# EKS Pod Identity needs none of these: associate the role with the service account.
aws:
  # The role of the service account (IRSA).
  roleArn: ""
  # Or two references.
  accessKeyId: {}
  secretAccessKey: {}

# GKE needs neither of these if the bucket's roles are granted to the service account itself.
google:
  # The address of the IAM service account to act as.
  serviceAccount: ""
  # Or a reference to a key file.
  key: {}

azure:
  # The identity or application to act as. Without `clientSecret`, by workload identity.
  clientId: ""
  # Optional for workload identity.
  tenantId: ""
  # A reference.
  clientSecret: {}

replicas: 2

upgrade:
  # A change stops every server before it starts a new one, since some releases must not run beside
  # older ones. While this names the image's own tag (or digest, if it has one), servers are instead
  # replaced one at a time. So the choice never carries over to the next release.
  rollTo: ""

probes:
  # How long a start may take. The first one after an upgrade migrates the database and answers
  # nothing meanwhile; a server that is killed for that begins again from the start.
  startupSeconds: 3600
  # /readyz fails while the database takes no writes. With /healthz, loads are still served then,
  # but a pod that has lost its database also goes on getting requests.
  readinessPath: /readyz

shutdown:
  # How long a server goes on taking connections once its pod is told to end, so that load
  # balancers can learn of that first.
  delaySeconds: 5
  # How long it then has to stop. It gives requests in flight 20 s, and then ends its jobs.
  graceSeconds: 120

disruptionBudget:
  enabled: true
  maxUnavailable: 1

listen:
  # "[::]" on a cluster with IPv6.
  address: 0.0.0.0
  port: 8181

tls:
  # A Secret of type kubernetes.io/tls. The pods then speak only HTTPS.
  secret: ""

service:
  type: ClusterIP
  port: 8181
  annotations: {}

ingress:
  enabled: false
  host: ""
  className: ""
  # A Secret of type kubernetes.io/tls, for the host.
  tlsSecret: ""
  annotations: {}

# These two need the Prometheus Operator. Their labels are for your Prometheus's selectors.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
  # Give each release that one Prometheus scrapes its own, or alerts mix their tables.
  job: freshberg
  # Required with authentication. The Secret that holds the name and the secret of a client that has
  # `monitor` on the catalog.
  client:
    secret: ""
    idKey: client-id
    secretKey: client-secret
  # With `tls.secret`: the operator's tlsConfig. `serverName` is NAME.NAMESPACE.svc by default.
  tlsConfig: {}

prometheusRule:
  enabled: false
  labels: {}

serviceAccount:
  create: true
  # By default, the name of the other objects.
  name: ""
  annotations: {}

# The limit fits the default cache-size, request-memory and max-connections. Raise it with them.
resources:
  requests:
    cpu: 250m
    memory: 512Mi
  limits:
    memory: 1536Mi

# The image's user. Set all three to null where the cluster assigns them, as OpenShift does.
podSecurityContext:
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001

# The name of every object. By default the release's, with -freshberg unless it has that word.
fullnameOverride: ""
podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# By default, pods are spread over nodes and zones where that is possible.
topologySpreadConstraints: []
# For other files, such as the certificate that `sslrootcert` names in the database's URL.
extraVolumes: []
extraVolumeMounts: []
