#include "api/handlers.h"
#include "api/router.h"

#define N "/v1/namespaces/{namespace}"
#define T N "/tables/{table}"
#define V N "/views/{view}"
#define POLICIES "/v1/freshness/policies"
#define WEBHOOKS "/v1/freshness/webhooks"
#define SILENCES "/v1/freshness/silences"
#define RUNS "/v1/maintenance/runs"
#define CLIENTS "/v1/access/clients"
#define GRANTS "/v1/access/grants"

/* clang-format off */
#define ON_CATALOG(privilege) {PRIVILEGE_##privilege, SCOPE_CATALOG}
#define ON_PATH(privilege) {PRIVILEGE_##privilege, SCOPE_PATH}
#define ON_WAY(privilege) {PRIVILEGE_##privilege, SCOPE_WAY}
#define ON_EACH(privilege) {PRIVILEGE_##privilege, SCOPE_EACH}
#define SIGNED_IN {PRIVILEGE_NONE, SCOPE_EACH}
#define OPEN {PRIVILEGE_NONE, SCOPE_OPEN}
/* clang-format on */

#define FETCH ROUTE_ICEBERG
#define CHECK (ROUTE_ICEBERG | ROUTE_NO_CONTENT)
#define CHANGE (ROUTE_ICEBERG | ROUTE_IDEMPOTENT | ROUTE_BODY)
#define COMMIT (CHANGE | ROUTE_COMMIT | ROUTE_ROUTINE)
#define DROP (ROUTE_ICEBERG | ROUTE_IDEMPOTENT | ROUTE_NO_CONTENT)
#define LINEAGE (ROUTE_ROUTINE | ROUTE_TAKES_SECRET)

#define PAGE "pageToken pageSize"
#define GATE "require health max-age watermark wait"

/* The busiest come first. */
const Route routes[] = {
    {"GET", T, load_relation, ON_PATH(READ), FETCH, NULL},
    {"POST", T, commit_table, ON_PATH(WRITE), COMMIT, NULL},
    {"HEAD", T, check_relation, ON_PATH(MONITOR), CHECK, NULL},
    {"DELETE", T, drop_relation, ON_PATH(WRITE), DROP, NULL},
    {"POST", T "/metrics", report_metrics, ON_PATH(READ), CHECK | ROUTE_BODY | ROUTE_ROUTINE, NULL},
    {"GET", T "/credentials", get_credentials, ON_PATH(READ), FETCH, NULL},
    {"POST", T "/sign", sign_request, ON_PATH(READ), FETCH | ROUTE_BODY | ROUTE_ROUTINE, NULL},
    {"POST", "/v1/signed-delete", delete_with_ticket, OPEN, ROUTE_ROUTINE, "delete x-id"},
    {"POST", T "/unregister", unregister_table, ON_PATH(WRITE), ROUTE_ICEBERG | ROUTE_IDEMPOTENT,
     NULL},
    {"GET", N "/tables", list_relations, ON_WAY(MONITOR), FETCH, NULL},
    {"POST", N "/tables", create_relation, ON_PATH(WRITE), CHANGE, NULL},
    {"POST", N "/register", register_relation, ON_PATH(WRITE), CHANGE, NULL},
    {"POST", "/v1/tables/rename", rename_relation, ON_EACH(WRITE), CHANGE | ROUTE_NO_CONTENT, NULL},
    {"POST", "/v1/transactions/commit", commit_transaction, ON_EACH(WRITE),
     COMMIT | ROUTE_NO_CONTENT, NULL},

    {"GET", "/v1/namespaces", list_namespaces, ON_EACH(MONITOR), FETCH, NULL},
    {"POST", "/v1/namespaces", create_namespace, ON_EACH(WRITE), CHANGE, NULL},
    {"GET", N, load_namespace, ON_WAY(MONITOR), FETCH, NULL},
    {"HEAD", N, check_namespace, ON_WAY(MONITOR), CHECK, NULL},
    {"DELETE", N, drop_namespace, ON_PATH(WRITE), DROP, NULL},
    {"POST", N "/properties", update_namespace, ON_PATH(WRITE), CHANGE, NULL},

    {"GET", V, load_relation, ON_PATH(READ), ROUTE_VIEW | FETCH, NULL},
    {"POST", V, commit_view, ON_PATH(WRITE), ROUTE_VIEW | CHANGE, NULL},
    {"HEAD", V, check_relation, ON_PATH(MONITOR), ROUTE_VIEW | CHECK, NULL},
    {"DELETE", V, drop_relation, ON_PATH(WRITE), ROUTE_VIEW | DROP, NULL},
    {"GET", N "/views", list_relations, ON_WAY(MONITOR), ROUTE_VIEW | FETCH, NULL},
    {"POST", N "/views", create_relation, ON_PATH(WRITE), ROUTE_VIEW | CHANGE, NULL},
    {"POST", N "/register-view", register_relation, ON_PATH(WRITE), ROUTE_VIEW | CHANGE, NULL},
    {"POST", "/v1/views/rename", rename_relation, ON_EACH(WRITE),
     ROUTE_VIEW | CHANGE | ROUTE_NO_CONTENT, NULL},

    {"GET", T "/freshness", get_contract, ON_PATH(MONITOR), 0,
     GATE " ref snapshot-id at partition"},
    {"GET", V "/freshness", get_contract, ON_PATH(MONITOR), ROUTE_VIEW, GATE},
    {"POST", T "/freshness/heartbeat", post_heartbeat, ON_PATH(WRITE), ROUTE_BODY | ROUTE_ROUTINE,
     ""},
    {"DELETE", T "/freshness/writers/{name}", retire_writer, ON_PATH(WRITE), ROUTE_NO_CONTENT, ""},
    {"GET", T "/freshness/partitions", list_partitions, ON_PATH(MONITOR), 0, PAGE},
    {"DELETE", T "/freshness/partitions/{name}", retire_partition, ON_PATH(WRITE), ROUTE_NO_CONTENT,
     ""},
    {"GET", T "/freshness/suggestion", get_suggestion, ON_PATH(MONITOR), 0, ""},
    {"GET", T "/freshness/policy", get_policy, ON_PATH(MONITOR), 0, ""},
    {"PUT", T "/freshness/policy", put_policy, ON_PATH(WRITE), ROUTE_BODY, ""},
    {"GET", T "/freshness/history", list_history, ON_PATH(MONITOR), 0, PAGE},
    {"GET", T "/freshness/report", get_report, ON_PATH(MONITOR), 0, "window"},
    {"GET", T "/freshness/series", get_series, ON_PATH(MONITOR), 0, "window"},
    {"GET", T "/freshness/upstreams", list_upstreams, ON_PATH(MONITOR), 0, "limit"},
    {"GET", V "/freshness/upstreams", list_upstreams, ON_PATH(MONITOR), ROUTE_VIEW, "limit"},
    {"GET", T "/freshness/downstream", list_downstream, ON_PATH(MONITOR), 0, "limit"},
    {"GET", V "/freshness/downstream", list_downstream, ON_PATH(MONITOR), ROUTE_VIEW, "limit"},
    {"POST", "/v1/lineage", post_lineage, ON_EACH(WRITE), LINEAGE, "warehouse"},
    {"POST", "/api/v1/lineage", post_lineage, ON_EACH(WRITE), LINEAGE, "warehouse"},
    {"GET", "/v1/freshness", list_contracts, ON_EACH(MONITOR), 0,
     PAGE " status health namespace owner search at order"},
    {"GET", "/v1/freshness/report", get_namespace_report, ON_EACH(MONITOR), 0,
     "namespace owner window"},
    {"GET", "/v1/freshness/suggestions", list_suggestions, ON_EACH(MONITOR), 0, PAGE " namespace"},
    {"GET", "/v1/freshness/events", list_events, ON_EACH(MONITOR), 0,
     PAGE " cursor order type namespace table search"},

    {"GET", T "/maintenance", get_plan, ON_PATH(MONITOR), 0, ""},
    {"GET", T "/maintenance/runs", list_runs, ON_PATH(MONITOR), 0, PAGE},
    {"POST", T "/maintenance/runs", request_runs, ON_PATH(ADMIN), 0, ""},
    {"GET", "/v1/maintenance", list_plans, ON_EACH(MONITOR), 0, PAGE " namespace"},
    {"GET", RUNS, list_runs, ON_EACH(MONITOR), 0, PAGE},
    {"GET", RUNS "/{id}", get_run, ON_EACH(MONITOR), 0, ""},
    {"POST", "/v1/maintenance/leases", lease_run, ON_EACH(ADMIN), ROUTE_BODY | ROUTE_ROUTINE, ""},
    {"POST", RUNS "/{id}/renew", renew_run, ON_EACH(ADMIN), ROUTE_NO_CONTENT | ROUTE_ROUTINE, ""},
    {"POST", RUNS "/{id}/finish", finish_run, ON_EACH(ADMIN), ROUTE_BODY | ROUTE_ROUTINE, ""},

    {"GET", "/v1/freshness/policy-file", export_policies, ON_EACH(MONITOR), 0, "namespace"},
    {"POST", "/v1/freshness/policy-file", apply_policies, ON_EACH(WRITE), ROUTE_BODY,
     "namespace prune dry-run"},
    {"GET", POLICIES, list_named_policies, ON_CATALOG(ADMIN), 0, PAGE},
    {"POST", POLICIES, create_named_policy, ON_CATALOG(ADMIN), ROUTE_BODY, ""},
    {"GET", POLICIES "/{name}", get_named_policy, ON_CATALOG(ADMIN), 0, ""},
    {"PUT", POLICIES "/{name}", put_named_policy, ON_CATALOG(ADMIN), ROUTE_BODY, ""},
    {"DELETE", POLICIES "/{name}", delete_named_policy, ON_CATALOG(ADMIN), ROUTE_NO_CONTENT, ""},

    {"GET", WEBHOOKS, list_webhooks, ON_EACH(ADMIN), 0, PAGE},
    {"POST", WEBHOOKS, create_webhook, ON_EACH(ADMIN), ROUTE_BODY | ROUTE_ATOMIC, ""},
    {"GET", WEBHOOKS "/{name}", get_webhook, ON_EACH(ADMIN), 0, ""},
    {"PUT", WEBHOOKS "/{name}", put_webhook, ON_EACH(ADMIN), ROUTE_BODY | ROUTE_ATOMIC, ""},
    {"DELETE", WEBHOOKS "/{name}", delete_webhook, ON_EACH(ADMIN), ROUTE_NO_CONTENT | ROUTE_ATOMIC,
     ""},
    {"POST", WEBHOOKS "/{name}/test", test_webhook, ON_EACH(ADMIN), 0, ""},
    {"GET", WEBHOOKS "/{name}/deliveries", list_deliveries, ON_EACH(ADMIN), 0, PAGE},

    {"GET", SILENCES, list_silences, ON_EACH(MONITOR), 0, PAGE},
    {"POST", SILENCES, create_silence, ON_EACH(WRITE), ROUTE_BODY | ROUTE_ATOMIC, ""},
    {"DELETE", SILENCES "/{id}", end_silence, ON_EACH(WRITE), ROUTE_NO_CONTENT | ROUTE_ATOMIC, ""},

    {"GET", "/v1/dropped", list_dropped, ON_EACH(WRITE), 0, PAGE},
    {"POST", "/v1/dropped/{id}/undrop", undrop_relation, ON_EACH(WRITE), 0, ""},
    {"POST", "/v1/dropped/{id}/purge", retry_purge, ON_EACH(WRITE), ROUTE_NO_CONTENT, ""},
    {"DELETE", "/v1/dropped/{id}/purge", cancel_purge, ON_EACH(WRITE), ROUTE_NO_CONTENT, ""},

    {"GET", "/v1/warehouses", list_warehouses, ON_EACH(MONITOR), 0, ""},
    {"DELETE", "/v1/warehouses/{name}", delete_warehouse, ON_CATALOG(ADMIN), ROUTE_NO_CONTENT, ""},

    {"GET", "/v1/recovery", list_held, ON_CATALOG(ADMIN), 0, PAGE},
    {"POST", "/v1/recovery/{id}", recover_relation, ON_CATALOG(ADMIN), ROUTE_BODY, ""},

    {"POST", "/v1/oauth/tokens", post_token, OPEN, ROUTE_ROUTINE, NULL},
    {"GET", "/v1/access/sign-in", describe_sign_in, OPEN, 0, ""},
    {"GET", "/v1/access/me", get_caller, SIGNED_IN, 0, ""},
    {"DELETE", "/v1/access/me/token", delete_own_token, SIGNED_IN, ROUTE_NO_CONTENT | ROUTE_ATOMIC,
     ""},
    {"GET", CLIENTS, list_clients, ON_CATALOG(ADMIN), 0, PAGE},
    {"POST", CLIENTS, create_client, ON_CATALOG(ADMIN), ROUTE_BODY | ROUTE_ATOMIC, ""},
    {"DELETE", CLIENTS "/{name}", delete_client, ON_CATALOG(ADMIN), ROUTE_NO_CONTENT | ROUTE_ATOMIC,
     ""},
    {"POST", CLIENTS "/{name}/secret", rotate_secret, ON_CATALOG(ADMIN), ROUTE_ATOMIC,
     "keep-tokens"},
    {"DELETE", CLIENTS "/{name}/tokens", revoke_tokens, ON_CATALOG(ADMIN),
     ROUTE_NO_CONTENT | ROUTE_ATOMIC, ""},
    {"GET", GRANTS, list_grants, ON_EACH(ADMIN), 0, PAGE " principal"},
    {"POST", GRANTS, create_grant, ON_EACH(ADMIN), ROUTE_BODY | ROUTE_ATOMIC, ""},
    {"DELETE", GRANTS "/{id}", delete_grant, ON_EACH(ADMIN), ROUTE_NO_CONTENT | ROUTE_ATOMIC, ""},
    {"GET", "/v1/access/audit", list_audit, ON_CATALOG(ADMIN), 0, PAGE " principal"},

    {"POST", "/mcp", post_mcp, ON_EACH(MONITOR), ROUTE_ROUTINE | ROUTE_TAKES_SECRET, NULL},
    {"GET", "/.well-known/oauth-protected-resource/mcp", describe_mcp_sign_in, OPEN, 0, NULL},
    {"GET", "/.well-known/oauth-authorization-server", describe_token_route, OPEN, 0, NULL},

    {"GET", "/v1/config", get_config, SIGNED_IN, 0, NULL},
    {"GET", "/healthz", get_liveness, OPEN, ROUTE_PROBE, NULL},
    {"GET", "/readyz", get_readiness, OPEN, ROUTE_PROBE, NULL},
    {"GET", "/metrics", get_metrics, SIGNED_IN, ROUTE_PROBE, NULL},
    {"GET", "/", get_dashboard_file, OPEN, 0, NULL},
    {"GET", "/ui/{name}", get_dashboard_file, OPEN, 0, NULL},
    {0},
};
