# The bodies that freshberg.yaml refers to. Iceberg's own metadata, updates and requirements are
# those of the Apache Iceberg specifications, and are not repeated here.

Time: {$ref: "../schema/contract.json#/$defs/time"}
Duration: {$ref: "../schema/contract.json#/$defs/duration"}
Identifier: {$ref: "../schema/event.json#/$defs/identifier"}
Levels: {type: array, items: {type: string}}
Strings: {type: object, additionalProperties: {type: string}}
Text: {type: [string, "null"]}
Count: {type: integer, minimum: 0}
PageToken: {type: [string, "null"], minLength: 1, description: Null on the last page.}

Error:
  type: object
  required: [error]
  properties:
    error:
      type: object
      required: [message, type, code]
      properties:
        message: {type: string}
        type: {type: string}
        code: {type: integer, minimum: 400, maximum: 599}

Refusal:
  $ref: "#/Error"
  required: [freshness]
  properties:
    freshness: {$ref: ../schema/contract.json}

Probe:
  type: object
  required: [status]
  properties:
    status: {const: ok}

Config:
  type: object
  required: [defaults, overrides, endpoints, idempotency-key-lifetime]
  properties:
    defaults: {$ref: "#/Strings"}
    overrides: {$ref: "#/Strings"}
    endpoints: {type: array, items: {type: string}}
    idempotency-key-lifetime: {type: string}

Namespace:
  type: object
  required: [namespace]
  properties:
    namespace: {$ref: "#/Levels"}
    properties: {$ref: "#/Strings"}

Namespaces:
  type: object
  required: [namespaces, next-page-token]
  properties:
    namespaces: {type: array, items: {$ref: "#/Levels"}}
    next-page-token: {$ref: "#/PageToken"}

PropertyChange:
  type: object
  properties:
    updates: {$ref: "#/Strings"}
    removals: {type: array, items: {type: string}}

PropertyAccount:
  type: object
  required: [updated, removed, missing]
  additionalProperties: {type: array, items: {type: string}}

Identifiers:
  type: object
  required: [identifiers, next-page-token]
  properties:
    identifiers: {type: array, items: {$ref: "#/Identifier"}}
    next-page-token: {$ref: "#/PageToken"}

Creation:
  description: Iceberg's CreateTableRequest or CreateViewRequest.
  type: object
  required: [name, schema]

Registration:
  type: object
  required: [name, metadata-location]
  properties:
    name: {type: string}
    metadata-location: {type: string}
    overwrite: {type: boolean, default: false}

Rename:
  type: object
  required: [source, destination]
  properties:
    source: {$ref: "#/Identifier"}
    destination: {$ref: "#/Identifier"}

Commit:
  type: object
  required: [updates]
  properties:
    identifier: {$ref: "#/Identifier"}
    requirements: {type: array, items: {type: object}}
    updates: {type: array, items: {type: object}}

Transaction:
  type: object
  required: [table-changes]
  properties:
    table-changes:
      type: array
      minItems: 1
      maxItems: 256
      items: {$ref: "#/Commit", required: [identifier]}

Metrics:
  type: object
  required: [report-type]

Loaded:
  description: A view has `labels` and `freshness` unless it reads no table.
  type: object
  required: [metadata, config]
  properties:
    metadata-location: {type: string, description: Absent for a staged create.}
    metadata: {type: object}
    config: {$ref: "#/Strings"}
    storage-credentials: {$ref: "#/StorageCredentials"}
    labels:
      type: object
      required: [object-labels]
      properties:
        object-labels: {$ref: "#/Strings", required: [freshness.status, freshness.health]}
    freshness: {$ref: ../schema/contract.json}

LoadedTable:
  $ref: "#/Loaded"
  required: [labels, freshness]

Dropped:
  type: object
  required: [dropped, next-page-token]
  properties:
    dropped:
      type: array
      items:
        type: object
        required: [id, type, identifier, uuid, metadata-location, dropped-at, restorable-until,
                   purge-requested]
        properties:
          id: {type: string}
          type: {enum: [table, view]}
          identifier: {$ref: "#/Identifier"}
          uuid: {type: string}
          metadata-location: {type: string}
          dropped-at: {$ref: "#/Time"}
          restorable-until: {$ref: "#/Time"}
          purge-requested: {type: boolean}
          purge-failure:
            description: Only on a table whose purge has been given up. It cannot be restored.
            type: object
            required: [failed-at, message]
            properties:
              failed-at: {$ref: "#/Time"}
              message: {type: string}
    next-page-token: {$ref: "#/PageToken"}

NewName:
  type: object
  properties:
    namespace: {$ref: "#/Levels"}
    name: {type: string}

Heartbeat:
  type: object
  required: [writer]
  properties:
    writer: {type: string}
    watermark: {type: [string, integer], description: RFC 3339 or epoch milliseconds.}
    snapshot-id: {type: [string, integer], description: The snapshot that holds the data.}

Overview:
  type: object
  required: [tables, counts, health-counts, pending, next-page-token]
  properties:
    tables:
      type: array
      items:
        type: object
        required: [identifier, freshness]
        properties:
          identifier: {$ref: "#/Identifier"}
          freshness: {$ref: ../schema/contract.json}
    counts:
      type: object
      required: [stale, late, unknown, fresh]
      additionalProperties: {$ref: "#/Count"}
    health-counts:
      type: object
      required: [critical, warning, healthy]
      additionalProperties: {$ref: "#/Count"}
    pending:
      $ref: "#/Count"
      description: The tables that are counted as `unknown` until the evaluator has caught up.
    matching:
      type: object
      description: Counts that follow the parameters `status` and `health` too.
      required: [total, counts, health-counts]
      properties:
        total: {$ref: "#/Count"}
        counts:
          type: object
          description: By status, of the tables with a wanted health.
          additionalProperties: {$ref: "#/Count"}
        health-counts:
          type: object
          description: By health, of the tables with a wanted status.
          additionalProperties: {$ref: "#/Count"}
    next-page-token: {$ref: "#/PageToken"}

History:
  type: object
  required: [commits, next-page-token]
  properties:
    commits:
      type: array
      items:
        type: object
        required: [committed-at, clock, snapshot-id, parent-snapshot-id, kind, writer, operation,
                   ref, principal, job, counts, duration-ms, refs-moved, expired-snapshots,
                   watermark, newest-event-at, event-to-commit-delay-ms]
        properties:
          committed-at: {$ref: "#/Time"}
          clock: {enum: [catalog, writer]}
          snapshot-id: {$ref: "#/Text"}
          parent-snapshot-id: {$ref: "#/Text"}
          kind: {enum: [data, maintenance, rewrite, empty, delete, pending, heartbeat, metadata]}
          writer: {$ref: "#/Text"}
          operation: {$ref: "#/Text"}
          ref: {$ref: "#/Text"}
          principal: {$ref: "#/Text"}
          job: {$ref: "#/Text"}
          counts: {type: [object, "null"], additionalProperties: {$ref: "#/Count"}}
          duration-ms: {$ref: "#/Duration"}
          refs-moved: {type: [object, "null"], additionalProperties: {$ref: "#/Text"}}
          expired-snapshots: {type: [integer, "null"]}
          watermark: {$ref: "#/Time"}
          newest-event-at: {$ref: "#/Time"}
          event-to-commit-delay-ms: {$ref: "#/Duration"}
    next-page-token: {$ref: "#/PageToken"}

Events:
  type: object
  required: [events, cursor, next-page-token]
  properties:
    events: {type: array, items: {$ref: ../schema/event.json}}
    cursor: {type: string, description: Send it back to get the events that follow.}
    moved:
      type: object
      description: >-
        By the id of each event whose table is no longer found under the event's name: its name now,
        or null if it is dropped or hidden.
      additionalProperties: {oneOf: [{$ref: "#/Identifier"}, {type: "null"}]}
    next-page-token: {$ref: "#/PageToken"}

Percentiles:
  type: object
  required: [p50, p95]
  additionalProperties: {$ref: "#/Duration"}

TimeInEachStatus:
  type: object
  required: [time-ms, fresh-share, breach-count, breaches]
  properties:
    time-ms:
      type: object
      required: [fresh, unknown, late, stale]
      additionalProperties: {$ref: "#/Count"}
    fresh-share: {type: [number, "null"], minimum: 0, maximum: 1}
    breach-count: {$ref: "#/Count"}
    breaches:
      type: array
      items: {type: object, required: [started-at, ended-at, duration-ms, reasons]}

Times:
  type: object
  required: [time-ms, fresh-share, breach-count]
  properties:
    time-ms: {type: object, description: By status., additionalProperties: {$ref: "#/Count"}}
    fresh-share: {type: [number, "null"]}
    breach-count: {$ref: "#/Count"}

SignRequest:
  type: object
  required: [method, uri, headers]
  properties:
    method: {type: string}
    uri: {type: string}
    headers: {$ref: "#/Headers"}
    body: {type: [string, "null"], description: That of a DeleteObjects.}
    region: {type: string, description: Ignored. The warehouse's is signed for.}
    provider: {const: s3}

SignedRequest:
  type: object
  required: [uri, headers]
  properties:
    uri: {type: string}
    headers: {$ref: "#/Headers"}

Headers:
  type: object
  additionalProperties: {type: array, items: {type: string}}

NamespaceReport:
  $ref: "#/Times"
  required: [namespace, from, to, window-ms, table-count, owners, tables]
  properties:
    owners: {type: array, items: {$ref: "#/Times", required: [owner, table-count]}}
    tables:
      description: The 100 that were stale the longest.
      type: array
      items: {$ref: "#/Times", required: [identifier, status, owner]}

Report:
  type: object
  allOf: [{$ref: "#/TimeInEachStatus"}]
  required: [identifier, from, to, window-ms, commits, writers, small-files, last-compaction,
             projection, advice]
  properties:
    identifier: {$ref: "#/Identifier"}
    from: {$ref: "#/Time"}
    to: {$ref: "#/Time"}
    window-ms: {$ref: "#/Count"}
    commits:
      type: object
      required: [count, data, added-records, added-files, added-bytes, gap-ms, delay-ms]
      properties:
        gap-ms: {$ref: "#/Percentiles"}
        delay-ms: {$ref: "#/Percentiles"}
      additionalProperties: {$ref: "#/Count"}
    writers:
      type: array
      items: {type: object, required: [name, commits, data-commits, last-commit-at]}
    small-files:
      type: object
      required: [under-bytes, pending, partitions, days]
      properties:
        partitions:
          type: array
          items: {type: object, required: [partition, data-files, small-files, delete-files, bytes]}
        days:
          type: array
          items: {type: object, required: [day, added-files, added-small-files, added-bytes]}
    last-compaction:
      type: [object, "null"]
      required: [committed-at, snapshot-id, files-before, files-after, files-removed, files-added]
    projection:
      type: object
      required: [commit-interval-ms, bytes-per-commit, bytes-per-file, commits-per-month,
                 requests-per-month, usd-per-1000-requests, usd-per-month]
      additionalProperties: {type: [number, "null"]}
    advice:
      type: object
      required: [target-file-bytes, commit-interval-ms, limit-ms, fits-limit]
      properties:
        fits-limit: {type: [boolean, "null"]}

Series:
  type: object
  allOf: [{$ref: "#/TimeInEachStatus"}]
  required: [from, to, limits, points, compactions]
  properties:
    from: {$ref: "#/Time"}
    to: {$ref: "#/Time"}
    limits:
      type: object
      required: [stale-after-ms, warn-after-ms, max-watermark-lag-ms]
      additionalProperties: {$ref: "#/Duration"}
    points:
      type: array
      minItems: 1
      items:
        type: object
        required: [time, snapshot-id, age-ms, lag-ms]
        properties:
          time: {$ref: "#/Time"}
          snapshot-id: {$ref: "#/Text"}
          age-ms: {$ref: "#/Duration"}
          lag-ms: {$ref: "#/Duration"}
    compactions: {type: array, items: {$ref: "#/Time"}}

Settings:
  description: Policy keys, with or without the prefix `freshness.`. Null removes one; `upstreams` may be a list.
  type: object
  additionalProperties: {type: [string, boolean, number, array, "null"], items: {type: string}}

TablePolicy:
  type: object
  required: [policy, learned-limit-ms, problems]
  properties:
    policy: {$ref: ../schema/policy.json}
    overridden:
      description: The table's own values that a policy file sets aside.
      type: object
      additionalProperties: {type: string}
    learned-limit-ms: {$ref: "#/Duration"}
    problems: {type: array, items: {type: string}}

NamedPolicy:
  type: object
  required: [settings]
  properties:
    name: {type: string}
    scope: {type: [array, string], items: {type: string}}
    pattern: {$ref: "#/Text"}
    exclude: {type: [array, string], items: {type: string}}
    exclude-pattern: {$ref: "#/Text"}
    priority: {type: integer}
    settings: {$ref: "#/Settings"}

NamedPolicies:
  type: object
  required: [policies, next-page-token]
  properties:
    policies: {type: array, items: {$ref: "#/NamedPolicy"}}
    next-page-token: {$ref: "#/PageToken"}

Webhook:
  description: It has a `url` or a `receiver`. In a request, `***` keeps the secret that it stands for.
  type: object
  properties:
    name: {type: string}
    url: {type: [string, "null"], description: An answer has `***` in place of its path.}
    format: {enum: [cloudevents, slack, pagerduty, alertmanager]}
    secret: {type: string, description: In an answer only when the server has just made it up.}
    routing-key: {type: [string, "null"], description: PagerDuty's. An answer has `***`.}
    headers:
      description: An answer has `***` for each value.
      type: [object, "null"]
      additionalProperties: {type: string}
    shared: {type: boolean, description: "It sends nothing itself, and is a receiver for others."}
    receiver: {type: [string, "null"], description: The shared webhook that it sends to.}
    types: {type: [array, string, "null"], items: {type: string}}
    namespace:
      description: One namespace. A list gives its levels.
      type: [array, string, "null"]
      items: {type: string}
    namespaces: {type: [array, string, "null"], items: {type: [array, string], items: {type: string}}}
    owner: {type: [string, "null"]}
    status: {type: [array, string, "null"], items: {type: string}}
    burst: {type: integer, minimum: 1}
    burst-window: {type: string}
    delivery:
      type: object
      readOnly: true
      required: [state, pending, open-alerts, failures, last-attempt-at, last-success-at,
                 next-attempt-at, last-error]
      properties:
        state: {enum: [untried, ok, failing]}

Webhooks:
  type: object
  required: [webhooks, next-page-token]
  properties:
    webhooks: {type: array, items: {$ref: "#/Webhook"}}
    next-page-token: {$ref: "#/PageToken"}

TestSend:
  type: object
  required: [delivered, status, reason]
  properties:
    delivered: {type: boolean}
    status: {type: [integer, "null"]}
    reason: {$ref: "#/Text"}

Deliveries:
  type: object
  required: [deliveries, next-page-token]
  properties:
    deliveries:
      type: array
      items:
        type: object
        required: [state, scheduled-at, suppressed, attempts, last-attempt-at, last-error, event]
        properties:
          state: {enum: [pending, delivered, failed]}
          event: {$ref: ../schema/event.json}
    next-page-token: {$ref: "#/PageToken"}

Credentials:
  type: object
  required: [storage-credentials]
  properties:
    storage-credentials: {$ref: "#/StorageCredentials"}

StorageCredentials:
  description: Short-lived keys for the table's locations, from a server that vends them.
  type: array
  items:
    type: object
    required: [prefix, config]
    properties:
      prefix: {type: string}
      config:
        $ref: "#/Strings"
        anyOf:
          - required: [s3.access-key-id, s3.secret-access-key, s3.session-token,
                       s3.session-token-expires-at-ms, client.region]
          - required: [gcs.oauth2.token, gcs.oauth2.token-expires-at]
          - {minProperties: 2, propertyNames: {pattern: '^adls\.sas-token'}}
