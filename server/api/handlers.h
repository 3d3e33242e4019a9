/* The handlers that routes.c names, by the file that holds them. */
#pragma once

#include "api/call.h"

/* service.c */
Handler get_config, get_liveness, get_readiness;

/* tokens.c */
Handler post_token, delete_own_token;

/* discovery.c */
Handler describe_sign_in, describe_mcp_sign_in, describe_token_route;

/* mcp.c */
Handler post_mcp;

/* access.c */
Handler get_caller, list_clients, create_client, rotate_secret, revoke_tokens, delete_client,
    list_grants, create_grant, delete_grant, list_audit;

/* namespaces.c */
Handler list_namespaces, create_namespace, load_namespace, check_namespace, drop_namespace,
    update_namespace;

/* relations.c */
Handler list_relations, create_relation, register_relation, load_relation, check_relation,
    drop_relation, rename_relation, unregister_table, report_metrics;

/* reserved.c. It takes the place of the route's handler in the namespace `freshberg`. */
Handler reserved_serve;

/* credentials.c */
Handler get_credentials;
Handler sign_request;
Handler delete_with_ticket;

/* admin/warehouses.c */
Handler list_warehouses, delete_warehouse;

/* commits.c */
Handler commit_table, commit_transaction, commit_view;

/* dropped.c */
Handler list_dropped, undrop_relation, retry_purge, cancel_purge;

/* recovery.c */
Handler list_held, recover_relation;

/* contracts.c */
Handler get_contract, post_heartbeat, retire_writer;

/* partitions.c */
Handler list_partitions, retire_partition;

/* suggestions.c */
Handler get_suggestion, list_suggestions;

/* overview.c */
Handler list_contracts;

/* maintenance.c */
Handler get_plan, list_plans, request_runs, list_runs, get_run, lease_run, renew_run, finish_run;

/* metrics.c */
Handler get_metrics;

/* history.c */
Handler list_history;

/* events.c */
Handler list_events;

/* report.c */
Handler get_report, get_namespace_report, get_series;

/* upstreams.c */
Handler list_upstreams, list_downstream;

/* openlineage.c */
Handler post_lineage;

/* dashboard.c */
Handler get_dashboard_file;

/* policy_files.c */
Handler export_policies, apply_policies;

/* policies.c */
Handler get_policy, put_policy, list_named_policies, create_named_policy, get_named_policy,
    put_named_policy, delete_named_policy;

/* silences.c */
Handler list_silences, create_silence, end_silence;

/* webhooks.c */
Handler list_webhooks, create_webhook, get_webhook, put_webhook, delete_webhook, test_webhook,
    list_deliveries;
