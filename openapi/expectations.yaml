# The bodies of the routes of partitions, suggested policies and policy files.

Time: {$ref: "../schema/contract.json#/$defs/time"}
NextPage: {type: [string, "null"]}

Partitions:
  type: object
  required: [partitions, next-page-token]
  properties:
    next-page-token: {$ref: "#/NextPage"}
    partitions:
      description: By name.
      type: array
      items:
        type: object
        required: [partition, status, reasons, warning, stale-at, as-of, watermark, newest-event-at,
                   silent, retired-at]
        properties:
          partition: {type: string, examples: [region=eu]}
          status:
            description: Null if it is retired, or its field is not that of `partition-by`.
            enum: [fresh, unknown, late, stale, null]
          reasons: {type: array, items: {type: string}}
          warning: {type: [string, "null"]}
          stale-at: {$ref: "#/Time"}
          as-of: {$ref: "#/Time"}
          watermark: {$ref: "#/Time"}
          newest-event-at: {$ref: "#/Time"}
          silent: {type: boolean, description: "It kept pace with the others, and has stopped."}
          retired-at: {$ref: "#/Time"}

Suggestion:
  type: object
  required: [identifier, settings, no-limit, backtest, yaml]
  properties:
    identifier: {$ref: "bodies.yaml#/Identifier"}
    settings:
      description: By the policy's key.
      type: object
      additionalProperties:
        type: object
        required: [value, reason]
        properties: {value: {type: string}, reason: {type: string}}
    no-limit: {type: [string, "null"], description: Why no limit is proposed.}
    backtest:
      type: [object, "null"]
      required: [summary, from, alerts]
      properties:
        summary: {type: string}
        from: {$ref: "#/Time"}
        alerts: {type: array, description: When it would have turned stale., items: {$ref: "#/Time"}}
    yaml: {type: string, description: "The table's lines under `tables:` in a file of policies."}

Suggestions:
  type: object
  required: [tables, next-page-token]
  properties:
    tables: {type: array, items: {$ref: "#/Suggestion"}}
    next-page-token: {$ref: "#/NextPage"}

EntryChanges:
  type: array
  items:
    type: object
    required: [section, name, action, keys]
    properties:
      section: {enum: [policies, namespaces, tables]}
      name: {type: string}
      action: {enum: [add, change, remove]}
      keys:
        type: object
        additionalProperties:
          type: object
          required: [from, to]
          properties:
            from: {}
            to: {}
            own: {type: string, description: What the table's own property says.}

Applied:
  type: object
  required: [dry-run, changes, unlisted, statuses, missing, reread, unchecked]
  properties:
    dry-run: {type: boolean}
    changes: {$ref: "#/EntryChanges"}
    unlisted: {$ref: "#/EntryChanges", description: What `prune` would remove.}
    statuses:
      description: The tables whose status it changes, the worst first.
      type: array
      items:
        type: object
        required: [identifier, from, to, warning]
        properties:
          identifier: {$ref: "bodies.yaml#/Identifier"}
          from: {enum: [fresh, unknown, late, stale]}
          to: {enum: [fresh, unknown, late, stale]}
          warning: {type: [string, "null"]}
    missing:
      description: The entries whose tables do not exist.
      type: array
      items:
        type: object
        required: [name, nearest]
        properties: {name: {type: string}, nearest: {type: [string, "null"]}}
    reread: {type: integer, description: "Tables whose manifests are read again, so that their status may change too."}
    unchecked: {type: integer, description: Tables whose schemas could not be checked.}
