#include "api/handlers.h"
#include "api/router.h"

#define N "/v1/namespaces/{namespace}"
#define T N "/tables/{table}"
#define V N "/views/{view}"
#define POLICIES "/v1/freshness/policies"
#define WEBHOOKS "/v1/freshness/webhooks"

#define READ ROUTE_ICEBERG
#define CHECK (ROUTE_ICEBERG | ROUTE_NO_CONTENT)
#define CHANGE (ROUTE_ICEBERG | ROUTE_IDEMPOTENT | ROUTE_BODY)
#define DROP (ROUTE_ICEBERG | ROUTE_IDEMPOTENT | ROUTE_NO_CONTENT)

#define PAGE "pageToken pageSize"
#define GATE "require health max-age watermark wait"

/* The busiest come first. */
const Route routes[] = {
    {"GET", T, load_relation, READ, NULL},
    {"POST", T, commit_table, CHANGE, NULL},
    {"HEAD", T, check_relation, CHECK, NULL},
    {"DELETE", T, drop_relation, DROP, NULL},
    {"POST", T "/metrics", report_metrics, CHECK | ROUTE_BODY, NULL},
    {"POST", T "/unregister", unregister_table, ROUTE_ICEBERG | ROUTE_IDEMPOTENT, NULL},
    {"GET", N "/tables", list_relations, READ, NULL},
    {"POST", N "/tables", create_relation, CHANGE, NULL},
    {"POST", N "/register", register_relation, CHANGE, NULL},
    {"POST", "/v1/tables/rename", rename_relation, CHANGE | ROUTE_NO_CONTENT, NULL},
    {"POST", "/v1/transactions/commit", commit_transaction, CHANGE | ROUTE_NO_CONTENT, NULL},

    {"GET", "/v1/namespaces", list_namespaces, READ, NULL},
    {"POST", "/v1/namespaces", create_namespace, CHANGE, NULL},
    {"GET", N, load_namespace, READ, NULL},
    {"HEAD", N, check_namespace, CHECK, NULL},
    {"DELETE", N, drop_namespace, DROP, NULL},
    {"POST", N "/properties", update_namespace, CHANGE, NULL},

    {"GET", V, load_relation, ROUTE_VIEW | READ, NULL},
    {"POST", V, commit_view, ROUTE_VIEW | CHANGE, NULL},
    {"HEAD", V, check_relation, ROUTE_VIEW | CHECK, NULL},
    {"DELETE", V, drop_relation, ROUTE_VIEW | DROP, NULL},
    {"GET", N "/views", list_relations, ROUTE_VIEW | READ, NULL},
    {"POST", N "/views", create_relation, ROUTE_VIEW | CHANGE, NULL},
    {"POST", N "/register-view", register_relation, ROUTE_VIEW | CHANGE, NULL},
    {"POST", "/v1/views/rename", rename_relation, ROUTE_VIEW | CHANGE | ROUTE_NO_CONTENT, NULL},

    {"GET", T "/freshness", get_contract, 0, GATE " ref snapshot-id at"},
    {"GET", V "/freshness", get_contract, ROUTE_VIEW, GATE},
    {"POST", T "/freshness/heartbeat", post_heartbeat, ROUTE_BODY, ""},
    {"DELETE", T "/freshness/writers/{name}", retire_writer, ROUTE_NO_CONTENT, ""},
    {"GET", T "/freshness/policy", get_policy, 0, ""},
    {"PUT", T "/freshness/policy", put_policy, ROUTE_BODY, ""},
    {"GET", T "/freshness/history", list_history, 0, PAGE},
    {"GET", T "/freshness/report", get_report, 0, "window"},
    {"GET", "/v1/freshness", list_contracts, 0, PAGE " status health namespace owner"},
    {"GET", "/v1/freshness/events", list_events, 0, PAGE " cursor type namespace table"},

    {"GET", POLICIES, list_named_policies, 0, PAGE},
    {"POST", POLICIES, create_named_policy, ROUTE_BODY, ""},
    {"GET", POLICIES "/{name}", get_named_policy, 0, ""},
    {"PUT", POLICIES "/{name}", put_named_policy, ROUTE_BODY, ""},
    {"DELETE", POLICIES "/{name}", delete_named_policy, ROUTE_NO_CONTENT, ""},

    {"GET", WEBHOOKS, list_webhooks, 0, PAGE},
    {"POST", WEBHOOKS, create_webhook, ROUTE_BODY, ""},
    {"GET", WEBHOOKS "/{name}", get_webhook, 0, ""},
    {"PUT", WEBHOOKS "/{name}", put_webhook, ROUTE_BODY, ""},
    {"DELETE", WEBHOOKS "/{name}", delete_webhook, ROUTE_NO_CONTENT, ""},
    {"POST", WEBHOOKS "/{name}/test", test_webhook, 0, ""},
    {"GET", WEBHOOKS "/{name}/deliveries", list_deliveries, 0, PAGE},

    {"GET", "/v1/dropped", list_dropped, 0, PAGE},
    {"POST", "/v1/dropped/{id}/undrop", undrop_relation, 0, ""},

    {"GET", "/v1/config", get_config, 0, NULL},
    {"GET", "/healthz", get_liveness, ROUTE_PROBE, NULL},
    {"GET", "/readyz", get_readiness, ROUTE_PROBE, NULL},
    {0},
};
