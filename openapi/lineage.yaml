# The bodies of the routes of lineage. OpenLineage's own specification describes its events in full.

Identifier: {$ref: "bodies.yaml#/Identifier"}
Links: {type: array, description: Nearest first., items: {$ref: ../schema/lineage.json}}
Hidden:
  description: How many are left out because the caller may not see them.
  type: integer
  minimum: 0

Upstreams:
  type: object
  required: [upstreams, hidden, truncated, outside, problem, suggestions]
  properties:
    upstreams: {$ref: "#/Links"}
    hidden: {$ref: "#/Hidden"}
    truncated: {type: boolean}
    outside: {type: integer, minimum: 0, description: How many inputs of its jobs are not in this catalog.}
    problem: {type: [string, "null"], description: Why a view's tables are not known from its SQL.}
    suggestions:
      description: What an engine scanned before its last commit to the table. They bear on no contract.
      type: array
      items:
        type: object
        required: [identifier, application, seen-at]
        properties:
          identifier: {$ref: "#/Identifier"}
          application: {type: string}
          seen-at: {$ref: "bodies.yaml#/Time"}

Downstream:
  type: object
  required: [downstream, hidden, truncated]
  properties:
    downstream: {$ref: "#/Links"}
    hidden: {$ref: "#/Hidden"}
    truncated: {type: boolean}

Dataset:
  type: object
  required: [namespace, name]
  properties:
    namespace: {type: string}
    name: {type: string}
    facets: {type: object, description: "`symlinks`, `version` and `catalog` are read."}
    inputFacets: {type: object, description: "`icebergScanReport` is read."}

Event:
  description: A run event, or a job event, which has no `run`. A dataset event is taken and ignored. It may be in gzip.
  type: object
  required: [eventTime]
  properties:
    eventType: {enum: [START, RUNNING, COMPLETE, ABORT, FAIL, OTHER]}
    eventTime: {type: string}
    run: {type: object, required: [runId], properties: {runId: {type: string}}}
    job: {type: object, required: [name], properties: {name: {type: string}, facets: {type: object}}}
    inputs: {type: array, items: {$ref: "#/Dataset"}}
    outputs: {type: array, items: {$ref: "#/Dataset"}}

Outcome:
  description: Both lists are empty until the run is complete, unless it is a stream.
  type: object
  required: [outputs, unmatched]
  properties:
    outputs:
      type: array
      items:
        type: object
        required: [identifier, upstreams, overruled-by]
        properties:
          identifier: {$ref: "#/Identifier"}
          upstreams: {type: array, items: {$ref: "#/Identifier"}}
          overruled-by: {enum: [typed, view-sql, null]}
    unmatched:
      description: The datasets that are not in this catalog. Inputs are looked up only if an output is.
      type: array
      items: {$ref: "#/Dataset"}
