/* The running parts of a server. */
#pragma once

#include "api/api.h"
#include "cli/serve/warehouse_settings.h"
#include "remote/trino.h"

typedef struct {
    const ConfigEntry *config; /* May be NULL. */
    const char *listen;
    const char *public_url;
    const char *tls_certificate_file;
    const char *tls_key_file;
    const char *data_folder;
    const char *database;
    WarehouseOptions default_warehouse;
    TextList follows;
    const char *request_price;
    const char *compression;
    const char *admin_secret;
    const char *oidc_issuer;
    TextList oidc_audiences;
    TextList oidc_scopes;
    const char *oidc_client_id;
    bool oidc_takes_id_tokens;
    const char *oidc_jwks_url;
    const char *oidc_algorithms;
    const char *oidc_user_claim;
    const char *oidc_groups_claim;
    const char *oidc_ca_file;
    int64_t oidc_key_refresh_ms;
    bool allows_anonymous;
    bool avoids_metadata_service;
    TextList allowed_hosts;
    int64_t token_lifetime_ms;
    TrinoOptions trino;
    int64_t maintenance_run_limit;
    int64_t purge_after_ms;
    int64_t history_retention_ms;
    int64_t body_limit_bytes;
    int64_t request_memory_bytes;
    int64_t connection_limit;
    int64_t request_limit;
    int64_t client_timeout_ms;
    int64_t idle_timeout_ms;
    int64_t metrics_table_limit;
    int64_t view_table_limit;
    int64_t cache_size_bytes;
    int64_t database_connections;
} ServeOptions;

/* Each part registers its own stop with the arena, so they end in reverse order, on a signal and on
 * a failed start alike. */
typedef struct {
    const ServeOptions *options;
    const char *data_folder; /* NULL if nothing is kept on this machine. */
    LIST_OF(HttpClient *) storage_clients;
    const Trino *trino; /* May be NULL. */
    Services services;
    Db *db;
    Api api;
    HttpServer *http;
} Service;

/* Claims the data folder and the port, and opens storage and the database. */
FALLIBLE Error *service_open(Arena *arena, const ServeOptions *options, Service **out);

/* Starts the background jobs and takes requests. */
FALLIBLE Error *service_start(Arena *arena, Service *service);
