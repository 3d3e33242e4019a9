# The bodies of the routes for maintenance, apart from a plan and a run, which schema/ describes.

Plans:
  type: object
  required: [tables, next-page-token]
  properties:
    tables:
      type: array
      items:
        type: object
        required: [identifier, maintenance]
        properties:
          identifier: {$ref: "../schema/event.json#/$defs/identifier"}
          maintenance: {$ref: "../schema/maintenance.json#/$defs/outline"}
    next-page-token: {type: [string, "null"], description: A page may be empty and not be the last.}

Runs:
  type: object
  required: [runs, next-page-token]
  properties:
    runs: {type: array, items: {$ref: "../schema/maintenance.json#/$defs/run"}}
    next-page-token: {type: [string, "null"]}

RunRequest:
  type: object
  properties:
    operation: {type: string, description: "By default, each that is past its threshold."}
    dry-run: {type: boolean, description: Queue nothing.}

LeaseRequest:
  type: object
  required: [engine]
  properties:
    engine: {enum: [spark, trino]}
    catalog: {type: string, description: What the worker's engine calls this catalog.}

Lease:
  type: object
  required: [run, has-more, lease-ms]
  properties:
    run: {anyOf: [{$ref: "../schema/maintenance.json#/$defs/run"}, {type: "null"}]}
    has-more: {type: boolean, description: False if no table awaits this engine.}
    lease-ms: {type: integer, description: How long it lasts unless it is renewed.}

Outcome:
  type: object
  required: [outcome]
  properties:
    outcome: {enum: [succeeded, failed, cancelled]}
    message: {type: string}
