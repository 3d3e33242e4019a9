# The bodies of the routes for silences.

Request:
  type: object
  required: [namespace, for, reason]
  properties:
    namespace: {type: [array, string], items: {type: string}}
    table: {type: [string, "null"], description: Left out for the whole namespace.}
    for: {type: string, description: A duration of at most 30 days.}
    reason: {type: string}

Silence:
  type: object
  required: [id, namespace, table, reason, principal, starts-at, ends-at]
  properties:
    id: {type: string}
    namespace: {type: array, items: {type: string}}
    table: {type: [string, "null"]}
    reason: {type: string}
    principal: {type: [string, "null"]}
    starts-at: {type: string, format: date-time}
    ends-at: {type: string, format: date-time}

Silences:
  type: object
  required: [silences, next-page-token]
  properties:
    silences: {type: array, items: {$ref: "#/Silence"}}
    next-page-token: {$ref: "bodies.yaml#/PageToken"}
