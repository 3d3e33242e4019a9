# The bodies of the routes for tokens, clients, grants and the audit log.

TokenRequest:
  type: object
  required: [grant_type]
  properties:
    grant_type: {enum: [client_credentials, "urn:ietf:params:oauth:grant-type:token-exchange"]}
    client_id: {type: string}
    client_secret: {type: string, description: "Or send both by HTTP Basic."}
    subject_token: {type: string}
    actor_token: {type: string, description: "If given, the new token is the actor's."}
    scope: {type: string, description: Ignored.}

Token:
  type: object
  required: [access_token, token_type, expires_in, issued_token_type]
  properties:
    access_token: {type: string}
    token_type: {const: bearer}
    expires_in: {type: integer}
    issued_token_type: {const: "urn:ietf:params:oauth:token-type:access_token"}

OAuthError:
  type: object
  required: [error, error_description]
  properties:
    error: {enum: [invalid_request, invalid_client, invalid_grant, unsupported_grant_type]}
    error_description: {type: string}

Client:
  type: object
  required: [name]
  properties:
    name: {type: string}
    created-at: {type: string, readOnly: true}
    secret: {type: string, readOnly: true}

Clients:
  type: object
  required: [clients, next-page-token]
  properties:
    clients: {type: array, items: {$ref: "#/Client"}}
    next-page-token: {$ref: "bodies.yaml#/PageToken"}

Grant:
  type: object
  required: [principal, privilege]
  properties:
    id: {type: string, readOnly: true}
    principal: {type: string, description: "A client's name, `user:NAME` or `group:NAME`."}
    privilege: {enum: [monitor, read, write, admin]}
    namespace: {type: [array, "null"], items: {type: string}, description: "Null for the catalog."}
    table: {type: [string, "null"], description: "A table or a view in the namespace."}
    dropped:
      type: boolean
      readOnly: true
      description: Its table is dropped, and it comes into force again if that is restored.

Grants:
  type: object
  required: [grants, next-page-token]
  properties:
    grants: {type: array, items: {$ref: "#/Grant"}}
    next-page-token: {$ref: "bodies.yaml#/PageToken"}

Caller:
  type: object
  required: [principal, grants]
  properties:
    principal: {type: [string, "null"], description: "Null if authentication is off."}
    groups: {type: array, items: {type: string}, description: "Each as `group:NAME`, if there are any."}
    warning: {type: string, description: "Only if the identity provider left the caller's groups out of the token."}
    grants: {type: array, items: {$ref: "#/Grant"}}

SignIn:
  type: object
  required: [provider, reason]
  properties:
    reason: {type: [string, "null"], description: Why there is no provider.}
    provider:
      type: [object, "null"]
      required: [issuer, client-id, scope, token-field, authorization-endpoint, token-endpoint,
                 device-authorization-endpoint, revocation-endpoint]
      properties:
        token-field: {enum: [access_token, id_token], description: Which token the catalog takes.}
      additionalProperties: {type: [string, "null"]}

Audit:
  type: object
  required: [entries, next-page-token]
  properties:
    entries:
      type: array
      items:
        type: object
        required: [time, principal, address, request-id, method, path, subject, status]
        properties:
          principal: {type: [string, "null"], description: "Null for a failed login."}
          subject: {type: [string, "null"], description: "What the request's body named."}
          status: {type: integer}
    next-page-token: {$ref: "bodies.yaml#/PageToken"}
