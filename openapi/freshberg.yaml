openapi: 3.1.0
info:
  title: Freshberg
  version: 0.2.0
  description: >-
    Every route that Freshberg serves: the Apache Iceberg REST catalog protocol, and the freshness
    contract. A named warehouse is a prefix: /v1/prod/namespaces/sales is the namespace prod.sales.
    Later releases may add fields to any answer.
servers:
  - url: http://127.0.0.1:8181
security:
  - bearer: []

paths:
  /v1/config:
    get:
      operationId: getConfig
      summary: The catalog's settings for clients, and its Iceberg routes
      parameters:
        - {name: warehouse, in: query, schema: {type: string},
           description: "A warehouse's name. Once named ones exist, an unknown name gets 404."}
      responses:
        "200": {$ref: "#/components/responses/Config"}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces:
    get:
      operationId: listNamespaces
      summary: List namespaces
      parameters:
        - $ref: "#/components/parameters/parent"
        - $ref: "#/components/parameters/pageToken"
        - $ref: "#/components/parameters/pageSize"
      responses:
        "200": {$ref: "#/components/responses/Namespaces"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: createNamespace
      summary: Create a namespace, and any missing ancestor
      parameters:
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody: {content: {application/json: {schema: {$ref: "bodies.yaml#/Namespace"}}}}
      responses:
        "200": {$ref: "#/components/responses/Namespace"}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}:
    parameters:
      - $ref: "#/components/parameters/namespace"
    get:
      operationId: loadNamespace
      summary: Read a namespace's properties
      responses:
        "200": {$ref: "#/components/responses/Namespace"}
        default: {$ref: "#/components/responses/Error"}
    head:
      operationId: checkNamespace
      summary: Check that a namespace exists
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: dropNamespace
      summary: Drop an empty namespace
      parameters:
        - $ref: "#/components/parameters/Idempotency-Key"
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/properties:
    parameters:
      - $ref: "#/components/parameters/namespace"
    post:
      operationId: updateNamespace
      summary: Set and remove a namespace's properties
      parameters:
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody: {content: {application/json: {schema: {$ref: "bodies.yaml#/PropertyChange"}}}}
      responses:
        "200": {$ref: "#/components/responses/PropertyAccount"}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/tables:
    parameters:
      - $ref: "#/components/parameters/namespace"
    get:
      operationId: listTables
      summary: List tables
      parameters:
        - $ref: "#/components/parameters/Freshberg-Poll"
        - $ref: "#/components/parameters/pageToken"
        - $ref: "#/components/parameters/pageSize"
      responses:
        "200": {$ref: "#/components/responses/Identifiers"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: createTable
      summary: Create a table, or stage one
      parameters:
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody: {content: {application/json: {schema: {$ref: "bodies.yaml#/Creation"}}}}
      responses:
        "200": {$ref: "#/components/responses/LoadedTable"}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/register:
    parameters:
      - $ref: "#/components/parameters/namespace"
    post:
      operationId: registerTable
      summary: Adopt a table's metadata file
      parameters:
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody: {content: {application/json: {schema: {$ref: "bodies.yaml#/Registration"}}}}
      responses:
        "200": {$ref: "#/components/responses/LoadedTable"}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/tables/{table}:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/table"
    get:
      operationId: loadTable
      summary: Load a table with its contract
      parameters:
        - $ref: "#/components/parameters/snapshots"
        - $ref: "#/components/parameters/If-None-Match"
        - $ref: "#/components/parameters/Freshberg-Require"
        - $ref: "#/components/parameters/Freshberg-Config"
        - $ref: "#/components/parameters/Freshberg-Poll"
      responses:
        "200": {$ref: "#/components/responses/LoadedTable"}
        "304": {description: Neither the metadata nor the verdict has changed.}
        "412": {$ref: "#/components/responses/Refusal"}
        default: {$ref: "#/components/responses/Error"}
    head:
      operationId: checkTable
      summary: Check that a table exists, and get its contract's headers
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: commitTable
      summary: Commit to a table
      parameters:
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody: {content: {application/json: {schema: {$ref: "bodies.yaml#/Commit"}}}}
      responses:
        "200": {$ref: "#/components/responses/LoadedTable"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: dropTable
      summary: Drop a table
      parameters:
        - $ref: "#/components/parameters/purgeRequested"
        - $ref: "#/components/parameters/Idempotency-Key"
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/tables/{table}/credentials:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/table"
    get:
      operationId: loadCredentials
      summary: New storage keys for the table, if the server vends any
      parameters:
        - {name: staged, in: query, schema: {type: string},
           description: "The UUID of the caller's own staged create."}
      responses:
        "200": {$ref: "#/components/responses/Credentials"}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/tables/{table}/sign:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/table"
    post:
      operationId: signRequest
      summary: Sign a request to S3 for the table's own files, if the server signs any
      parameters:
        - {name: staged, in: query, schema: {type: string},
           description: "The UUID of the caller's own staged create."}
      requestBody:
        content: {application/json: {schema: {$ref: "bodies.yaml#/SignRequest"}}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "bodies.yaml#/SignedRequest"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/signed-delete:
    post:
      operationId: deleteWithTicket
      summary: S3's DeleteObjects, for a client that signRequest has sent here
      security: []
      parameters:
        - {name: Freshberg-Ticket, in: header, required: true, schema: {type: string}}
        - {name: delete, in: query, schema: {type: string}, description: "S3's own. Ignored."}
        - {name: x-id, in: query, schema: {type: string}, description: "Likewise."}
      requestBody:
        content: {application/xml: {}}
      responses:
        "200": {description: "S3's DeleteResult.", content: {application/xml: {}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/tables/{table}/unregister:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/table"
    post:
      operationId: unregisterTable
      summary: Give a table up, and keep its files
      parameters:
        - $ref: "#/components/parameters/Idempotency-Key"
      responses:
        "200": {$ref: "#/components/responses/LoadedTable"}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/tables/{table}/metrics:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/table"
    post:
      operationId: reportMetrics
      summary: Accept a client's report, which is not kept
      requestBody: {content: {application/json: {schema: {$ref: "bodies.yaml#/Metrics"}}}}
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Error"}
  /v1/tables/rename:
    post:
      operationId: renameTable
      summary: Rename a table
      parameters:
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody: {content: {application/json: {schema: {$ref: "bodies.yaml#/Rename"}}}}
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Error"}
  /v1/transactions/commit:
    post:
      operationId: commitTransaction
      summary: Commit to several tables, all or none
      parameters:
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody: {content: {application/json: {schema: {$ref: "bodies.yaml#/Transaction"}}}}
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/views:
    parameters:
      - $ref: "#/components/parameters/namespace"
    get:
      operationId: listViews
      summary: List views
      parameters:
        - $ref: "#/components/parameters/pageToken"
        - $ref: "#/components/parameters/pageSize"
      responses:
        "200": {$ref: "#/components/responses/Identifiers"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: createView
      summary: Create a view
      parameters:
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody: {content: {application/json: {schema: {$ref: "bodies.yaml#/Creation"}}}}
      responses:
        "200": {$ref: "#/components/responses/Loaded"}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/register-view:
    parameters:
      - $ref: "#/components/parameters/namespace"
    post:
      operationId: registerView
      summary: Adopt a view's metadata file
      parameters:
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody: {content: {application/json: {schema: {$ref: "bodies.yaml#/Registration"}}}}
      responses:
        "200": {$ref: "#/components/responses/Loaded"}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/views/{view}:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/view"
    get:
      operationId: loadView
      summary: Load a view
      parameters:
        - $ref: "#/components/parameters/If-None-Match"
        - $ref: "#/components/parameters/Freshberg-Require"
        - $ref: "#/components/parameters/Freshberg-Config"
        - $ref: "#/components/parameters/Freshberg-Poll"
      responses:
        "200": {$ref: "#/components/responses/Loaded"}
        "304": {description: Neither the metadata nor the verdict has changed.}
        "412": {$ref: "#/components/responses/Refusal"}
        default: {$ref: "#/components/responses/Error"}
    head:
      operationId: checkView
      summary: Check that a view exists
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: commitView
      summary: Commit to a view
      parameters:
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody: {content: {application/json: {schema: {$ref: "bodies.yaml#/Commit"}}}}
      responses:
        "200": {$ref: "#/components/responses/Loaded"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: dropView
      summary: Drop a view
      parameters:
        - $ref: "#/components/parameters/Idempotency-Key"
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Error"}
  /v1/views/rename:
    post:
      operationId: renameView
      summary: Rename a view
      parameters:
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody: {content: {application/json: {schema: {$ref: "bodies.yaml#/Rename"}}}}
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/tables/{table}/freshness:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/table"
    get:
      operationId: getContract
      summary: Read a table's contract, or use it as a gate
      parameters:
        - $ref: "#/components/parameters/require"
        - $ref: "#/components/parameters/health"
        - $ref: "#/components/parameters/max-age"
        - $ref: "#/components/parameters/watermark"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/Freshberg-Require"
        - $ref: "#/components/parameters/ref"
        - $ref: "#/components/parameters/snapshot-id"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/partition"
      responses:
        "200": {$ref: "#/components/responses/Contract"}
        "412": {$ref: "#/components/responses/Refusal"}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/views/{view}/freshness:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/view"
    get:
      operationId: getViewContract
      summary: Read the worst contract among a view's upstreams
      parameters:
        - $ref: "#/components/parameters/require"
        - $ref: "#/components/parameters/health"
        - $ref: "#/components/parameters/max-age"
        - $ref: "#/components/parameters/watermark"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/Freshberg-Require"
      responses:
        "200": {$ref: "#/components/responses/Contract"}
        "412": {$ref: "#/components/responses/Refusal"}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/tables/{table}/freshness/heartbeat:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/table"
    post:
      operationId: sendHeartbeat
      summary: Report a run that found no rows, or a watermark
      requestBody: {content: {application/json: {schema: {$ref: "bodies.yaml#/Heartbeat"}}}}
      responses:
        "200": {$ref: "#/components/responses/Contract"}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/tables/{table}/freshness/writers/{name}:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/table"
      - $ref: "#/components/parameters/name"
    delete:
      operationId: retireWriter
      summary: Stop a writer from holding the watermark back
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/tables/{table}/freshness/partitions:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/table"
    get:
      operationId: listPartitions
      summary: List the values of a table's partition fields, each with its freshness
      parameters:
        - $ref: "#/components/parameters/pageToken"
        - $ref: "#/components/parameters/pageSize"
      responses:
        "200": {$ref: "#/components/responses/Partitions"}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/tables/{table}/freshness/partitions/{name}:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/table"
      - $ref: "#/components/parameters/name"
    delete:
      operationId: retirePartition
      summary: Retire a value that has ended, such as `region=apac`, until it gets data again
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/tables/{table}/freshness/suggestion:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/table"
    get:
      operationId: getSuggestion
      summary: Propose a policy for a table, with a backtest
      responses:
        "200": {$ref: "#/components/responses/Suggestion"}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/tables/{table}/freshness/policy:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/table"
    get:
      operationId: getPolicy
      summary: Read the policy in force
      responses:
        "200": {$ref: "#/components/responses/TablePolicy"}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: setPolicy
      summary: Set and remove keys of the table's own policy
      requestBody: {content: {application/json: {schema: {$ref: "bodies.yaml#/Settings"}}}}
      responses:
        "200": {$ref: "#/components/responses/TablePolicy"}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/tables/{table}/freshness/history:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/table"
    get:
      operationId: listHistory
      summary: Read a table's ledger, newest first
      parameters:
        - $ref: "#/components/parameters/pageToken"
        - $ref: "#/components/parameters/pageSize"
      responses:
        "200": {$ref: "#/components/responses/History"}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/tables/{table}/freshness/report:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/table"
    get:
      operationId: getReport
      summary: Report on a window of time
      parameters:
        - $ref: "#/components/parameters/window"
      responses:
        "200": {$ref: "#/components/responses/Report"}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/tables/{table}/freshness/series:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/table"
    get:
      operationId: getSeries
      summary: Sample the age and the watermark lag over a window of time
      parameters:
        - $ref: "#/components/parameters/window"
      responses:
        "200": {$ref: "#/components/responses/Series"}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/tables/{table}/freshness/upstreams:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/table"
    get:
      operationId: listUpstreams
      summary: List the tables that a table is made from, with their contracts
      parameters:
        - $ref: "#/components/parameters/linkLimit"
      responses:
        "200": {$ref: "#/components/responses/Upstreams"}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/views/{view}/freshness/upstreams:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/view"
    get:
      operationId: listViewUpstreams
      summary: List the tables that a view is made from, with their contracts
      parameters:
        - $ref: "#/components/parameters/linkLimit"
      responses:
        "200": {$ref: "#/components/responses/Upstreams"}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/tables/{table}/freshness/downstream:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/table"
    get:
      operationId: listDownstream
      summary: List what is made from a table, with its contracts
      parameters:
        - $ref: "#/components/parameters/linkLimit"
      responses:
        "200": {$ref: "#/components/responses/Downstream"}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/views/{view}/freshness/downstream:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/view"
    get:
      operationId: listViewDownstream
      summary: List what is made from a view, with its contracts
      parameters:
        - $ref: "#/components/parameters/linkLimit"
      responses:
        "200": {$ref: "#/components/responses/Downstream"}
        default: {$ref: "#/components/responses/Error"}
  /v1/lineage:
    post:
      operationId: postLineage
      summary: Take an OpenLineage event. A client's secret serves as the bearer token too
      parameters:
        - $ref: "#/components/parameters/lineageWarehouse"
      requestBody: {content: {application/json: {schema: {$ref: "lineage.yaml#/Event"}}}}
      responses:
        "200": {$ref: "#/components/responses/LineageOutcome"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/lineage:
    post:
      operationId: postOpenLineage
      summary: The same, where OpenLineage's clients send by default
      parameters:
        - $ref: "#/components/parameters/lineageWarehouse"
      requestBody: {content: {application/json: {schema: {$ref: "lineage.yaml#/Event"}}}}
      responses:
        "200": {$ref: "#/components/responses/LineageOutcome"}
        default: {$ref: "#/components/responses/Error"}
  /v1/freshness:
    get:
      operationId: listContracts
      summary: List the contracts of all tables, worst first
      parameters:
        - $ref: "#/components/parameters/status"
        - $ref: "#/components/parameters/health"
        - $ref: "#/components/parameters/namespaceFilter"
        - $ref: "#/components/parameters/owner"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/tableOrder"
        - $ref: "#/components/parameters/pageToken"
        - $ref: "#/components/parameters/pageSize"
      responses:
        "200": {$ref: "#/components/responses/Overview"}
        default: {$ref: "#/components/responses/Error"}
  /v1/freshness/report:
    get:
      operationId: getNamespaceReport
      summary: How much of the time many tables were fresh, in all, by owner, and the worst of them
      parameters:
        - $ref: "#/components/parameters/namespaceFilter"
        - $ref: "#/components/parameters/owner"
        - $ref: "#/components/parameters/window"
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "bodies.yaml#/NamespaceReport"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/freshness/suggestions:
    get:
      operationId: listSuggestions
      summary: Propose a policy for each table, at most 20 to a page
      parameters:
        - $ref: "#/components/parameters/namespaceFilter"
        - $ref: "#/components/parameters/pageToken"
        - $ref: "#/components/parameters/pageSize"
      responses:
        "200": {$ref: "#/components/responses/Suggestions"}
        default: {$ref: "#/components/responses/Error"}
  /v1/freshness/events:
    get:
      operationId: listEvents
      summary: Read the event feed
      parameters:
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/type"
        - $ref: "#/components/parameters/namespaceFilter"
        - $ref: "#/components/parameters/tableFilter"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/pageToken"
        - $ref: "#/components/parameters/pageSize"
      responses:
        "200": {$ref: "#/components/responses/Events"}
        default: {$ref: "#/components/responses/Error"}
  /v1/freshness/policy-file:
    get:
      operationId: exportPolicies
      summary: Give the policies that the caller may read, as a policy file
      parameters:
        - $ref: "#/components/parameters/namespaceFilter"
      responses:
        "200": {$ref: "#/components/responses/PolicyFile"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: applyPolicies
      summary: Apply a policy file, all or nothing
      description: If the file is at fault, `problems` beside the error gives each `path` and `message`.
      parameters:
        - $ref: "#/components/parameters/namespaceFilter"
        - $ref: "#/components/parameters/prune"
        - $ref: "#/components/parameters/dry-run"
      requestBody: {content: {application/json: {schema: {$ref: "../schema/policy-file.json"}}}}
      responses:
        "200": {$ref: "#/components/responses/Applied"}
        default: {$ref: "#/components/responses/Error"}
  /v1/freshness/policies:
    get:
      operationId: listNamedPolicies
      summary: List named policies
      parameters:
        - $ref: "#/components/parameters/pageToken"
        - $ref: "#/components/parameters/pageSize"
      responses:
        "200": {$ref: "#/components/responses/NamedPolicies"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: createNamedPolicy
      summary: Create a named policy
      requestBody: {content: {application/json: {schema: {$ref: "bodies.yaml#/NamedPolicy"}}}}
      responses:
        "200": {$ref: "#/components/responses/NamedPolicy"}
        default: {$ref: "#/components/responses/Error"}
  /v1/freshness/policies/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
    get:
      operationId: getNamedPolicy
      summary: Read a named policy
      responses:
        "200": {$ref: "#/components/responses/NamedPolicy"}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: putNamedPolicy
      summary: Create or replace a named policy
      requestBody: {content: {application/json: {schema: {$ref: "bodies.yaml#/NamedPolicy"}}}}
      responses:
        "200": {$ref: "#/components/responses/NamedPolicy"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteNamedPolicy
      summary: Delete a named policy
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Error"}
  /v1/freshness/webhooks:
    get:
      operationId: listWebhooks
      summary: List webhooks
      parameters:
        - $ref: "#/components/parameters/pageToken"
        - $ref: "#/components/parameters/pageSize"
      responses:
        "200": {$ref: "#/components/responses/Webhooks"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: createWebhook
      summary: Create a webhook
      requestBody: {content: {application/json: {schema: {$ref: "bodies.yaml#/Webhook"}}}}
      responses:
        "200": {$ref: "#/components/responses/Webhook"}
        default: {$ref: "#/components/responses/Error"}
  /v1/freshness/webhooks/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
    get:
      operationId: getWebhook
      summary: Read a webhook and its delivery state
      responses:
        "200": {$ref: "#/components/responses/Webhook"}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: putWebhook
      summary: Create or replace a webhook
      requestBody: {content: {application/json: {schema: {$ref: "bodies.yaml#/Webhook"}}}}
      responses:
        "200": {$ref: "#/components/responses/Webhook"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteWebhook
      summary: Delete a webhook and its outbox, and resolve its alerts
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Error"}
  /v1/freshness/webhooks/{name}/test:
    parameters:
      - $ref: "#/components/parameters/name"
    post:
      operationId: testWebhook
      summary: Send a test message now
      responses:
        "200": {$ref: "#/components/responses/TestSend"}
        default: {$ref: "#/components/responses/Error"}
  /v1/freshness/webhooks/{name}/deliveries:
    parameters:
      - $ref: "#/components/parameters/name"
    get:
      operationId: listDeliveries
      summary: Read a webhook's outbox, newest first
      parameters:
        - $ref: "#/components/parameters/pageToken"
        - $ref: "#/components/parameters/pageSize"
      responses:
        "200": {$ref: "#/components/responses/Deliveries"}
        default: {$ref: "#/components/responses/Error"}
  /v1/freshness/silences:
    get:
      operationId: listSilences
      summary: List the silences that are in force
      parameters:
        - $ref: "#/components/parameters/pageToken"
        - $ref: "#/components/parameters/pageSize"
      responses:
        "200":
          description: Those that cover anything that the caller may see, oldest first.
          content: {application/json: {schema: {$ref: "silences.yaml#/Silences"}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: createSilence
      summary: Silence a table or a namespace
      requestBody: {required: true, content: {application/json: {schema: {$ref: "silences.yaml#/Request"}}}}
      responses:
        "200":
          description: It is in force.
          content: {application/json: {schema: {$ref: "silences.yaml#/Silence"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/freshness/silences/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
    delete:
      operationId: endSilence
      summary: End a silence now
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Error"}
  /v1/warehouses:
    get:
      operationId: listWarehouses
      summary: List the named warehouses, with the state of each followed catalog
      responses:
        "200":
          description: Those in which the caller has a grant.
          content: {application/json: {schema: {$ref: "warehouses.yaml#/Warehouses"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/warehouses/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
    delete:
      operationId: deleteWarehouse
      summary: Forget a warehouse that the configuration no longer has
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Error"}
  /v1/recovery:
    get:
      operationId: listHeld
      summary: List the tables and views that a restore or a failover has left in doubt
      parameters:
        - $ref: "#/components/parameters/pageToken"
        - $ref: "#/components/parameters/pageSize"
      responses:
        "200":
          description: A page of them.
          content: {application/json: {schema: {$ref: "recovery.yaml#/Held"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/recovery/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
    post:
      operationId: recover
      summary: Choose the metadata file of a held table or view
      requestBody: {required: true, content: {application/json: {schema: {$ref: "recovery.yaml#/Choice"}}}}
      responses:
        "200":
          description: It takes commits again.
          content: {application/json: {schema: {$ref: "recovery.yaml#/Subject"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/dropped:
    get:
      operationId: listDropped
      summary: List the tables and views that can be restored, and the purges that have failed
      parameters:
        - $ref: "#/components/parameters/pageToken"
        - $ref: "#/components/parameters/pageSize"
      responses:
        "200": {$ref: "#/components/responses/Dropped"}
        default: {$ref: "#/components/responses/Error"}
  /v1/dropped/{id}/undrop:
    parameters:
      - $ref: "#/components/parameters/id"
    post:
      operationId: undrop
      summary: Restore a table or a view with its history
      requestBody: {content: {application/json: {schema: {$ref: "bodies.yaml#/NewName"}}}}
      responses:
        "200": {$ref: "#/components/responses/Loaded"}
        default: {$ref: "#/components/responses/Error"}
  /v1/dropped/{id}/purge:
    parameters:
      - $ref: "#/components/parameters/id"
    post:
      operationId: retryPurge
      summary: Start a failed purge again
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: cancelPurge
      summary: Cancel a failed purge, and keep the table's remaining files
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/tables/{table}/maintenance:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/table"
    get:
      operationId: getPlan
      summary: Say what maintenance is due, with its SQL
      responses:
        "200": {$ref: "#/components/responses/Plan"}
        default: {$ref: "#/components/responses/Error"}
  /v1/namespaces/{namespace}/tables/{table}/maintenance/runs:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/table"
    get:
      operationId: listTableRuns
      summary: List a table's maintenance runs, newest first
      parameters:
        - $ref: "#/components/parameters/pageToken"
        - $ref: "#/components/parameters/pageSize"
      responses:
        "200": {$ref: "#/components/responses/Runs"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: requestRuns
      summary: Queue maintenance now
      requestBody: {content: {application/json: {schema: {$ref: "maintenance.yaml#/RunRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/Plan"}
        default: {$ref: "#/components/responses/Error"}
  /v1/maintenance:
    get:
      operationId: listPlans
      summary: List the tables whose health calls for maintenance
      parameters:
        - $ref: "#/components/parameters/pageToken"
        - $ref: "#/components/parameters/pageSize"
        - $ref: "#/components/parameters/namespaceFilter"
      responses:
        "200": {$ref: "#/components/responses/Plans"}
        default: {$ref: "#/components/responses/Error"}
  /v1/maintenance/runs:
    get:
      operationId: listRuns
      summary: List maintenance runs, newest first
      parameters:
        - $ref: "#/components/parameters/pageToken"
        - $ref: "#/components/parameters/pageSize"
      responses:
        "200": {$ref: "#/components/responses/Runs"}
        default: {$ref: "#/components/responses/Error"}
  /v1/maintenance/runs/{id}:
    parameters:
      - $ref: "#/components/parameters/runId"
    get:
      operationId: getRun
      summary: Read a maintenance run
      responses:
        "200": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}
  /v1/maintenance/leases:
    post:
      operationId: leaseRun
      summary: Start the next due run, for a worker to carry out
      requestBody: {content: {application/json: {schema: {$ref: "maintenance.yaml#/LeaseRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/Lease"}
        default: {$ref: "#/components/responses/Error"}
  /v1/maintenance/runs/{id}/renew:
    parameters:
      - $ref: "#/components/parameters/runId"
    post:
      operationId: renewRun
      summary: Keep a run's lease
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Error"}
  /v1/maintenance/runs/{id}/finish:
    parameters:
      - $ref: "#/components/parameters/runId"
    post:
      operationId: finishRun
      summary: Report how a leased run ended
      requestBody: {content: {application/json: {schema: {$ref: "maintenance.yaml#/Outcome"}}}}
      responses:
        "200": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}
  /v1/oauth/tokens:
    post:
      operationId: getToken
      summary: Get a token for a client's credentials, or for another token
      security: []
      requestBody:
        content: {application/x-www-form-urlencoded: {schema: {$ref: "access.yaml#/TokenRequest"}}}
      responses:
        "200": {$ref: "#/components/responses/Token"}
        "400": {$ref: "#/components/responses/OAuthError"}
        "401": {$ref: "#/components/responses/OAuthError"}
        default: {$ref: "#/components/responses/Error"}
  /v1/access/sign-in:
    get:
      operationId: describeSignIn
      summary: Where the dashboard and `freshberg login` send people to sign in
      security: []
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "access.yaml#/SignIn"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/access/me:
    get:
      operationId: getCaller
      summary: The caller's principal and grants
      responses:
        "200": {$ref: "#/components/responses/Caller"}
        default: {$ref: "#/components/responses/Error"}
  /v1/access/me/token:
    delete:
      operationId: revokeOwnToken
      summary: Revoke the token of this request
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Error"}
  /v1/access/clients:
    get:
      operationId: listClients
      summary: List clients
      parameters:
        - $ref: "#/components/parameters/pageToken"
        - $ref: "#/components/parameters/pageSize"
      responses:
        "200": {$ref: "#/components/responses/Clients"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: createClient
      summary: Create a client. Its secret is shown only now
      requestBody: {content: {application/json: {schema: {$ref: "access.yaml#/Client"}}}}
      responses:
        "200": {$ref: "#/components/responses/Client"}
        default: {$ref: "#/components/responses/Error"}
  /v1/access/clients/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
    delete:
      operationId: deleteClient
      summary: Delete a client, with its tokens and grants
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Error"}
  /v1/access/clients/{name}/secret:
    parameters:
      - $ref: "#/components/parameters/name"
    post:
      operationId: rotateSecret
      summary: Give a client a new secret
      parameters:
        - $ref: "#/components/parameters/keep-tokens"
      responses:
        "200": {$ref: "#/components/responses/Client"}
        default: {$ref: "#/components/responses/Error"}
  /v1/access/clients/{name}/tokens:
    parameters:
      - $ref: "#/components/parameters/name"
    delete:
      operationId: revokeTokens
      summary: Revoke all of a client's tokens
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Error"}
  /v1/access/grants:
    get:
      operationId: listGrants
      summary: List the grants on what the caller administers
      parameters:
        - $ref: "#/components/parameters/pageToken"
        - $ref: "#/components/parameters/pageSize"
        - $ref: "#/components/parameters/principal"
      responses:
        "200": {$ref: "#/components/responses/Grants"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: createGrant
      summary: Set a principal's privilege on the catalog, a namespace, a table or a view
      requestBody: {content: {application/json: {schema: {$ref: "access.yaml#/Grant"}}}}
      responses:
        "200": {$ref: "#/components/responses/Grant"}
        default: {$ref: "#/components/responses/Error"}
  /v1/access/grants/{id}:
    parameters:
      - $ref: "#/components/parameters/grantId"
    delete:
      operationId: deleteGrant
      summary: Revoke a grant
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Error"}
  /v1/access/audit:
    get:
      operationId: listAudit
      summary: The audit log, newest first
      parameters:
        - $ref: "#/components/parameters/pageToken"
        - $ref: "#/components/parameters/pageSize"
        - $ref: "#/components/parameters/principal"
      responses:
        "200": {$ref: "#/components/responses/Audit"}
        default: {$ref: "#/components/responses/Error"}
  /:
    get:
      operationId: getDashboard
      summary: Open the dashboard
      security: []
      responses:
        "200":
          description: Its page.
          content:
            text/html: {schema: {type: string}}
        "304": {description: The page has not changed.}
        default: {$ref: "#/components/responses/Error"}
  /ui/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
    get:
      operationId: getDashboardFile
      summary: Read a script, a style sheet or an image of the dashboard
      security: []
      responses:
        "200":
          description: The file.
          content:
            "*/*": {schema: {type: string}}
        "304": {description: The file has not changed.}
        default: {$ref: "#/components/responses/Error"}
  /mcp:
    post:
      operationId: postMcpMessage
      summary: The Model Context Protocol. A client's secret serves as the bearer token too
      requestBody: {content: {application/json: {schema: {$ref: "mcp.yaml#/Request"}}}}
      responses:
        "200": {$ref: "#/components/responses/Mcp"}
        "202": {description: The message was a notification.}
        "400": {$ref: "#/components/responses/Mcp"}
        "404": {$ref: "#/components/responses/Mcp"}
        "413": {$ref: "#/components/responses/Mcp"}
        default: {$ref: "#/components/responses/Error"}
  /.well-known/oauth-protected-resource/mcp:
    get:
      operationId: describeMcpSignIn
      summary: Who issues tokens for MCP (RFC 9728)
      security: []
      responses:
        "200":
          description: The issuers.
          content: {application/json: {schema: {$ref: "mcp.yaml#/ProtectedResource"}}}
        default: {$ref: "#/components/responses/Error"}
  /.well-known/oauth-authorization-server:
    get:
      operationId: describeTokenRoute
      summary: Where the token route is, and what it takes (RFC 8414)
      security: []
      responses:
        "200":
          description: The token route.
          content: {application/json: {schema: {$ref: "mcp.yaml#/AuthorizationServer"}}}
        default: {$ref: "#/components/responses/Error"}
  /healthz:
    get:
      operationId: checkLiveness
      summary: Check that the process lives
      security: []
      responses:
        "200": {$ref: "#/components/responses/Probe"}
        default: {$ref: "#/components/responses/Error"}
  /readyz:
    get:
      operationId: checkReadiness
      summary: Check that the server can reach its database
      security: []
      responses:
        "200": {$ref: "#/components/responses/Probe"}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      operationId: getMetrics
      summary: Read the state of the server and of its tables, for Prometheus
      responses:
        "200":
          description: The tables that the caller may see; with `monitor` on the catalog, all else too
          content:
            text/plain: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    bearer:
      {type: http, scheme: bearer, description: "Needed only if the server has an admin secret."}
  parameters:
    namespace:
      {name: namespace, in: path, required: true, schema: {type: string},
       description: "Its levels, joined by the byte 0x1F."}
    table:
      {name: table, in: path, required: true, schema: {type: string},
       description: "The table's name."}
    view:
      {name: view, in: path, required: true, schema: {type: string},
       description: "The view's name."}
    name:
      {name: name, in: path, required: true, schema: {type: string},
       description: "Percent-encoded."}
    id:
      {name: id, in: path, required: true, schema: {type: string},
       description: "The id or the UUID of what was dropped."}
    runId: {name: id, in: path, required: true, schema: {type: string}}
    grantId:
      {name: id, in: path, required: true, schema: {type: string}, description: "The grant's id."}
    principal:
      {name: principal, in: query, schema: {type: string}, description: "Only this principal's."}
    keep-tokens:
      {name: keep-tokens, in: query, schema: {type: string},
       description: "`true` lets the tokens that were issued live on, and be refreshed."}
    pageToken:
      {name: pageToken, in: query, schema: {type: string},
       description: "From the page before. Iceberg's lists are paged only if it is sent, even empty."}
    pageSize:
      {name: pageSize, in: query, schema: {type: integer},
       description: "1,000 by default. More than 10,000 is refused, or on Iceberg's routes cut to that."}
    parent:
      {name: parent, in: query, schema: {type: string},
       description: "The namespace whose children are wanted."}
    snapshots:
      {name: snapshots, in: query, schema: {type: string},
       description: "`all` or `refs`."}
    purgeRequested:
      {name: purgeRequested, in: query, schema: {type: string},
       description: "`true` to delete the files once the table can no longer be restored."}
    require:
      {name: require, in: query, schema: {type: string},
       description: "The statuses to accept, such as `fresh,late`."}
    health:
      {name: health, in: query, schema: {type: string},
       description: "Health values, such as `healthy,warning`."}
    max-age:
      {name: max-age, in: query, schema: {type: string},
       description: "The oldest as-of time to accept, as a duration."}
    watermark:
      {name: watermark, in: query, schema: {type: string},
       description: "The least watermark to accept, as a time."}
    wait:
      {name: wait, in: query, schema: {type: string},
       description: "How long to wait for the gate to open, up to `5m`."}
    ref:
      {name: ref, in: query, schema: {type: string},
       description: "A branch or tag to judge instead of `main`."}
    snapshot-id:
      {name: snapshot-id, in: query, schema: {type: string},
       description: "A snapshot to judge instead of the head."}
    at:
      {name: at, in: query, schema: {type: string},
       description: "A past time to judge the table at."}
    partition:
      {name: partition, in: query, schema: {type: string},
       description: "Only this value of the `partition-by` field, such as `region=eu`."}
    window:
      {name: window, in: query, schema: {type: string},
       description: "A duration; `24h` by default."}
    linkLimit:
      {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000},
       description: "How many to list; 200 by default."}
    lineageWarehouse:
      {name: warehouse, in: query, schema: {type: string},
       description: "The named warehouse of datasets whose names do not tell theirs."}
    status:
      {name: status, in: query, schema: {type: string},
       description: "Statuses, such as `stale,late`."}
    prune:
      {name: prune, in: query, schema: {type: boolean},
       description: "Also remove the entries that the file lacks, and that the caller may change."}
    dry-run:
      {name: dry-run, in: query, schema: {type: boolean}, description: "Change nothing."}
    namespaceFilter:
      {name: namespace, in: query, schema: {type: string},
       description: "Only this namespace and those under it."}
    tableFilter:
      {name: table, in: query, schema: {type: string},
       description: "Only tables that had this name at the time, or have it now."}
    owner:
      {name: owner, in: query, schema: {type: string},
       description: "Only tables of this owner."}
    search:
      {name: search, in: query, schema: {type: string},
       description: "Only tables whose dotted name holds each of these words."}
    tableOrder:
      {name: order, in: query, schema: {type: string},
       description: "`worst` first, which is the default, or by `name`."}
    order:
      {name: order, in: query, schema: {type: string},
       description: "`oldest` first by id, which is the default, or `newest` first by time."}
    cursor:
      {name: cursor, in: query, schema: {type: string},
       description: "From an earlier answer, or `now`."}
    type:
      {name: type, in: query, schema: {type: string},
       description: "Event types, such as `status,health`."}
    Idempotency-Key:
      {name: Idempotency-Key, in: header, schema: {type: string},
       description: "A UUID. A repeat gets the first outcome."}
    If-None-Match:
      {name: If-None-Match, in: header, schema: {type: string},
       description: "An ETag from an earlier answer."}
    Freshberg-Require:
      {name: Freshberg-Require, in: header, schema: {type: string},
       description: "The statuses to accept."}
    Freshberg-Config:
      {name: Freshberg-Config, in: header, schema: {type: string},
       description: "`true` for the contract's keys in `config`."}
    Freshberg-Poll:
      {name: Freshberg-Poll, in: header, schema: {type: string},
       description: "`true` to have a followed table's source polled first. For a list, those that were imported."}
  responses:
    Credentials:
      description: Done.
      content: {application/json: {schema: {$ref: "bodies.yaml#/Credentials"}}}
    Token:
      description: A bearer token.
      content: {application/json: {schema: {$ref: "access.yaml#/Token"}}}
    OAuthError:
      description: A refusal, as RFC 6749 has it.
      content: {application/json: {schema: {$ref: "access.yaml#/OAuthError"}}}
    Caller:
      description: The caller.
      content: {application/json: {schema: {$ref: "access.yaml#/Caller"}}}
    Client:
      description: The client.
      content: {application/json: {schema: {$ref: "access.yaml#/Client"}}}
    Clients:
      description: A page of clients.
      content: {application/json: {schema: {$ref: "access.yaml#/Clients"}}}
    Grant:
      description: The grant.
      content: {application/json: {schema: {$ref: "access.yaml#/Grant"}}}
    Grants:
      description: A page of grants.
      content: {application/json: {schema: {$ref: "access.yaml#/Grants"}}}
    Audit:
      description: A page of the audit log.
      content: {application/json: {schema: {$ref: "access.yaml#/Audit"}}}
    Error:
      description: A failure, in Iceberg's shape. After a 4xx or a 503 nothing has changed.
      headers:
        Retry-After: {description: "With each 429 and 503, in seconds.", schema: {type: string}}
      content: {application/json: {schema: {$ref: "bodies.yaml#/Error"}}}
    Refusal:
      description: The table does not meet what the request demands.
      headers: &verdict
        Freshberg-Status: {required: true, schema: {type: string}}
        Freshberg-Health: {required: true, schema: {type: string}}
        Freshberg-As-Of: {schema: {type: string}}
        Freshberg-Watermark: {schema: {type: string}}
      content: {application/json: {schema: {$ref: "bodies.yaml#/Refusal"}}}
    Config:
      description: Done.
      content: {application/json: {schema: {$ref: "bodies.yaml#/Config"}}}
    Namespaces:
      description: Done.
      content: {application/json: {schema: {$ref: "bodies.yaml#/Namespaces"}}}
    Namespace:
      description: Done.
      content: {application/json: {schema: {$ref: "bodies.yaml#/Namespace"}}}
    PropertyAccount:
      description: Done.
      content: {application/json: {schema: {$ref: "bodies.yaml#/PropertyAccount"}}}
    Identifiers:
      description: Done.
      content: {application/json: {schema: {$ref: "bodies.yaml#/Identifiers"}}}
    LoadedTable:
      description: The table, with its contract.
      headers: *verdict
      content: {application/json: {schema: {$ref: "bodies.yaml#/LoadedTable"}}}
    Loaded:
      description: The view or table.
      content: {application/json: {schema: {$ref: "bodies.yaml#/Loaded"}}}
    Contract:
      description: The contract.
      headers: *verdict
      content: {application/json: {schema: {$ref: "../schema/contract.json"}}}
    TablePolicy:
      description: Done.
      content: {application/json: {schema: {$ref: "bodies.yaml#/TablePolicy"}}}
    History:
      description: Done.
      content: {application/json: {schema: {$ref: "bodies.yaml#/History"}}}
    Partitions:
      description: Done.
      content: {application/json: {schema: {$ref: "expectations.yaml#/Partitions"}}}
    Suggestion:
      description: Done.
      content: {application/json: {schema: {$ref: "expectations.yaml#/Suggestion"}}}
    PolicyFile:
      description: Done.
      content: {application/json: {schema: {$ref: "../schema/policy-file.json"}}}
    Applied:
      description: Done.
      content: {application/json: {schema: {$ref: "expectations.yaml#/Applied"}}}
    Suggestions:
      description: Done.
      content: {application/json: {schema: {$ref: "expectations.yaml#/Suggestions"}}}
    Plan:
      description: Done.
      content: {application/json: {schema: {$ref: "../schema/maintenance.json"}}}
    Plans:
      description: Done.
      content: {application/json: {schema: {$ref: "maintenance.yaml#/Plans"}}}
    Run:
      description: Done.
      content: {application/json: {schema: {$ref: "../schema/maintenance.json#/$defs/run"}}}
    Runs:
      description: Done.
      content: {application/json: {schema: {$ref: "maintenance.yaml#/Runs"}}}
    Lease:
      description: Done.
      content: {application/json: {schema: {$ref: "maintenance.yaml#/Lease"}}}
    Report:
      description: Done.
      content: {application/json: {schema: {$ref: "bodies.yaml#/Report"}}}
    Series:
      description: Done.
      content: {application/json: {schema: {$ref: "bodies.yaml#/Series"}}}
    Upstreams:
      description: Done.
      content: {application/json: {schema: {$ref: "lineage.yaml#/Upstreams"}}}
    Downstream:
      description: Done.
      content: {application/json: {schema: {$ref: "lineage.yaml#/Downstream"}}}
    LineageOutcome:
      description: Done.
      content: {application/json: {schema: {$ref: "lineage.yaml#/Outcome"}}}
    Overview:
      description: Done.
      content: {application/json: {schema: {$ref: "bodies.yaml#/Overview"}}}
    Events:
      description: Done.
      content: {application/json: {schema: {$ref: "bodies.yaml#/Events"}}}
    NamedPolicies:
      description: Done.
      content: {application/json: {schema: {$ref: "bodies.yaml#/NamedPolicies"}}}
    NamedPolicy:
      description: Done.
      content: {application/json: {schema: {$ref: "bodies.yaml#/NamedPolicy"}}}
    Webhooks:
      description: Done.
      content: {application/json: {schema: {$ref: "bodies.yaml#/Webhooks"}}}
    Webhook:
      description: Done.
      content: {application/json: {schema: {$ref: "bodies.yaml#/Webhook"}}}
    TestSend:
      description: Done.
      content: {application/json: {schema: {$ref: "bodies.yaml#/TestSend"}}}
    Deliveries:
      description: Done.
      content: {application/json: {schema: {$ref: "bodies.yaml#/Deliveries"}}}
    Dropped:
      description: Done.
      content: {application/json: {schema: {$ref: "bodies.yaml#/Dropped"}}}
    Mcp:
      description: A JSON-RPC result or error.
      content: {application/json: {schema: {$ref: "mcp.yaml#/Answer"}}}
    Probe:
      description: Done.
      content: {application/json: {schema: {$ref: "bodies.yaml#/Probe"}}}
