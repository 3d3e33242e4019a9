#include <stddef.h>
#include <stdio.h>

#include "base/system/log.h"
#include "cli/commands.h"
#include "cli/process.h"
#include "cli/serve/service.h"

static const Setting settings[] = {
    {.name = "config",
     .placeholder = "FILE",
     .help = "A YAML file of these settings, and of further warehouses.",
     .type = SETTING_CONFIG,
     .section = "warehouses",
     .offset = offsetof(ServeOptions, config)},
    {.name = "listen",
     .placeholder = "HOST:PORT",
     .help = "The address to serve on. Port 0 takes a free one.",
     .fallback = "127.0.0.1:8181",
     .offset = offsetof(ServeOptions, listen)},
    {.name = "tls-cert",
     .placeholder = "FILE",
     .help = "Serve HTTPS with this certificate, in PEM form, followed by any intermediate ones.",
     .offset = offsetof(ServeOptions, tls_certificate_file)},
    {.name = "tls-key",
     .placeholder = "FILE",
     .help = "The certificate's private key, in PEM form and with no passphrase.",
     .offset = offsetof(ServeOptions, tls_key_file)},
    {.name = "data-dir",
     .placeholder = "DIR",
     .help = "Holds the embedded database and the default warehouse. Default: "
             "~/.local/share/freshberg, or /var/lib/freshberg for root",
     .offset = offsetof(ServeOptions, data_folder)},
    {.name = "database",
     .placeholder = "URL",
     .help = "A PostgreSQL database, as postgresql://user:password@host/name. Default: an embedded "
             "one in the data folder",
     .is_secret = true,
     .offset = offsetof(ServeOptions, database)},
    {.name = "follow",
     .placeholder = "NAME=URL",
     .help = "Make a read-only warehouse of another Iceberg REST catalog.",
     .type = SETTING_LIST,
     .offset = offsetof(ServeOptions, follows)},
    WAREHOUSE_SETTINGS(offsetof(ServeOptions, default_warehouse)),
    {.name = "admin-secret",
     .placeholder = "SECRET",
     .help = "Turns authentication on. The client \"admin\" signs in with this secret.",
     .is_secret = true,
     .offset = offsetof(ServeOptions, admin_secret)},
    {.name = "token-lifetime",
     .placeholder = "DURATION",
     .help = "How long a token lasts before its client must refresh it.",
     .type = SETTING_DURATION,
     .fallback = "1h",
     .least = "1s",
     .most = "30d",
     .offset = offsetof(ServeOptions, token_lifetime_ms)},
    {.name = "oidc-issuer",
     .placeholder = "URL",
     .help = "Also accept the tokens of this OpenID Connect issuer.",
     .offset = offsetof(ServeOptions, oidc_issuer)},
    {.name = "oidc-audience",
     .placeholder = "NAME",
     .help = "The audience that the issuer's tokens must name.",
     .type = SETTING_LIST,
     .offset = offsetof(ServeOptions, oidc_audiences)},
    {.name = "oidc-client-id",
     .placeholder = "ID",
     .help = "The issuer's public client with which the dashboard and login sign people in.",
     .offset = offsetof(ServeOptions, oidc_client_id)},
    {.name = "oidc-scope",
     .placeholder = "SCOPE",
     .help = "A scope that those two, and MCP clients, ask the issuer for.",
     .type = SETTING_LIST,
     .fallback = "openid",
     .offset = offsetof(ServeOptions, oidc_scopes)},
    {.name = "oidc-id-tokens",
     .help = "Accept ID tokens too, for an issuer whose access tokens are not JWTs.",
     .type = SETTING_SWITCH,
     .offset = offsetof(ServeOptions, oidc_takes_id_tokens)},
    {.name = "oidc-jwks-url",
     .placeholder = "URL",
     .help = "Where the issuer's keys are. Default: what its discovery document says",
     .offset = offsetof(ServeOptions, oidc_jwks_url)},
    {.name = "oidc-algorithms",
     .placeholder = "LIST",
     .help = "The signature algorithms to accept.",
     .fallback = "RS256,ES256",
     .offset = offsetof(ServeOptions, oidc_algorithms)},
    {.name = "oidc-user-claim",
     .placeholder = "CLAIM",
     .help = "The claim that names the user.",
     .fallback = "sub",
     .offset = offsetof(ServeOptions, oidc_user_claim)},
    {.name = "oidc-groups-claim",
     .placeholder = "CLAIM",
     .help = "The claim that lists the user's groups.",
     .fallback = "groups",
     .offset = offsetof(ServeOptions, oidc_groups_claim)},
    {.name = "oidc-key-refresh",
     .placeholder = "DURATION",
     .help = "How often to read the issuer's keys. They last 12 times as long if it is down.",
     .type = SETTING_DURATION,
     .fallback = "5m",
     .least = "100ms",
     .most = "1d",
     .offset = offsetof(ServeOptions, oidc_key_refresh_ms)},
    {.name = "oidc-ca-file",
     .placeholder = "FILE",
     .help = "The certificates to trust for the issuer. Default: the system's",
     .offset = offsetof(ServeOptions, oidc_ca_file)},
    {.name = "no-managed-identity",
     .help = "Never ask this machine's metadata service for storage keys, on any cloud.",
     .type = SETTING_SWITCH,
     .offset = offsetof(ServeOptions, avoids_metadata_service)},
    {.name = "allow-anonymous",
     .help = "Serve beyond loopback with no authentication: anyone may then do anything.",
     .type = SETTING_SWITCH,
     .offset = offsetof(ServeOptions, allows_anonymous)},
    {.name = "allow-host",
     .placeholder = "NAME",
     .help = "Another host name to answer for without authentication, or * for any.",
     .type = SETTING_LIST,
     .offset = offsetof(ServeOptions, allowed_hosts)},
    {.name = "public-url",
     .placeholder = "URL",
     .help = "Where people reach the dashboard, for the links in alerts. Default: the address that "
             "it listens on",
     .offset = offsetof(ServeOptions, public_url)},
    {.name = "request-price",
     .placeholder = "USD",
     .help = "The price of 1,000 writes to the object store, for reports.",
     .fallback = "0.005",
     .offset = offsetof(ServeOptions, request_price)},
    {.name = "trino-url",
     .placeholder = "URL",
     .help = "Run due maintenance on this Trino, for tables that ask for it.",
     .offset = offsetof(ServeOptions, trino.url)},
    {.name = "trino-user",
     .placeholder = "NAME",
     .help = "The user that runs it.",
     .fallback = "freshberg",
     .offset = offsetof(ServeOptions, trino.user)},
    {.name = "trino-password",
     .placeholder = "SECRET",
     .help = "That user's password.",
     .is_secret = true,
     .offset = offsetof(ServeOptions, trino.password)},
    {.name = "trino-token",
     .placeholder = "SECRET",
     .help = "A bearer token, in place of a password.",
     .is_secret = true,
     .offset = offsetof(ServeOptions, trino.token)},
    {.name = "trino-ca-file",
     .placeholder = "FILE",
     .help = "The certificates to trust for Trino. Default: the system's",
     .offset = offsetof(ServeOptions, trino.ca_file)},
    {.name = "maintenance-runs",
     .placeholder = "N",
     .help = "The most maintenance runs at once, over all servers and workers.",
     .type = SETTING_COUNT,
     .fallback = "2",
     .least = "1",
     .most = "100",
     .offset = offsetof(ServeOptions, maintenance_run_limit)},
    {.name = "purge-after",
     .placeholder = "DURATION",
     .help = "How long a dropped table can be restored.",
     .type = SETTING_DURATION,
     .fallback = "24h",
     .offset = offsetof(ServeOptions, purge_after_ms)},
    {.name = "history-retention",
     .placeholder = "DURATION",
     .help = "How long the commit history is kept.",
     .type = SETTING_DURATION,
     .fallback = "90d",
     .offset = offsetof(ServeOptions, history_retention_ms)},
    {.name = "max-body-size",
     .placeholder = "SIZE",
     .help = "The largest request body.",
     .type = SETTING_SIZE,
     .fallback = "32MiB",
     .least = "1KiB",
     .most = "1GiB",
     .offset = offsetof(ServeOptions, body_limit_bytes)},
    {.name = "request-memory",
     .placeholder = "SIZE",
     .help = "Memory for the bodies of all requests under way, as text and parsed.",
     .type = SETTING_SIZE,
     .fallback = "512MiB",
     .least = "1MiB",
     .offset = offsetof(ServeOptions, request_memory_bytes)},
    {.name = "max-connections",
     .placeholder = "N",
     .help = "The most connections of clients. Half of them may wait at gates.",
     .type = SETTING_COUNT,
     .fallback = "4096",
     .least = "8",
     .most = "32768",
     .offset = offsetof(ServeOptions, connection_limit)},
    {.name = "max-requests",
     .placeholder = "N",
     .help = "The most reads to work on at once, and as many changes.",
     .type = SETTING_COUNT,
     .fallback = "256",
     .least = "1",
     .most = "32768",
     .offset = offsetof(ServeOptions, request_limit)},
    {.name = "client-timeout",
     .placeholder = "DURATION",
     .help = "How long a client may stall in the middle of a request or a response.",
     .type = SETTING_DURATION,
     .fallback = "30s",
     .least = "1s",
     .most = "1d",
     .offset = offsetof(ServeOptions, client_timeout_ms)},
    {.name = "idle-timeout",
     .placeholder = "DURATION",
     .help = "How long a connection is kept between requests. Set it above a load balancer's.",
     .type = SETTING_DURATION,
     .fallback = "120s",
     .least = "1s",
     .most = "1d",
     .offset = offsetof(ServeOptions, idle_timeout_ms)},
    {.name = "cache-size",
     .placeholder = "SIZE",
     .help = "Memory for cached table metadata.",
     .type = SETTING_SIZE,
     .fallback = "128MiB",
     .offset = offsetof(ServeOptions, cache_size_bytes)},
    {.name = "compress",
     .placeholder = "WHEN",
     .help = "When to gzip a loaded table: remote (for other machines), always or never.",
     .fallback = "remote",
     .offset = offsetof(ServeOptions, compression)},
    {.name = "database-connections",
     .placeholder = "N",
     .help = "The most connections to hold to the database.",
     .type = SETTING_COUNT,
     .fallback = "16",
     .least = "1",
     .most = "1000",
     .offset = offsetof(ServeOptions, database_connections)},
    {.name = "metrics-tables",
     .placeholder = "N",
     .help = "How many tables get series of their own in /metrics, worst first.",
     .type = SETTING_COUNT,
     .fallback = "1000",
     .least = "0",
     .most = "100000",
     .offset = offsetof(ServeOptions, metrics_table_limit)},
    {.name = "view-tables",
     .placeholder = "N",
     .help = "How many tables get a row in the view freshberg.freshness, worst first.",
     .type = SETTING_COUNT,
     .fallback = "1000",
     .least = "1",
     .most = "10000",
     .offset = offsetof(ServeOptions, view_table_limit)},
    {.name = "log-level",
     .placeholder = "LEVEL",
     .help = "debug, info, warn or error.",
     .type = SETTING_LOG_LEVEL,
     .fallback = "info"},
    {0},
};

static void announce(const Service *service)
{
    const char *url = http_server_url(service->http);
    LOG(LOG_INFO, "serving", LOG_TEXT("url", url), LOG_TEXT("version", FRESHBERG_VERSION),
        LOG_TEXT("warehouse", service->services.default_warehouse.root));
    if (!http_server_is_loopback(service->http) && !service->api.authenticator) {
        LOG(LOG_WARN, "other machines can reach this server, and it has no authentication",
            LOG_TEXT("url", url));
    }
    printf("Freshberg is serving at %s\n  Warehouse  %s\n", url,
           service->services.default_warehouse.root);
    WAREHOUSES_EACH (warehouse, service->services.warehouses) {
        const char *place = warehouse->source ? source_url(warehouse->source) : warehouse->root;
        printf("  Warehouse  %s, %s %s\n", warehouse->name, warehouse->source ? "following" : "in",
               place ? place : "the database but not in the configuration");
    }
    if (!service->options->database) {
        printf("  Database   embedded, in %s/postgres\n", service->data_folder);
    }
    if (service->api.authenticator) {
        printf("\nTry next, with FRESHBERG_CREDENTIAL=admin:SECRET in the environment:\n"
               "  freshberg client create NAME --url %s\n",
               url);
    } else {
        printf("\nTry next:\n"
               "  curl %s/v1/freshness\n"
               "  pyiceberg --uri %s list\n",
               url, url);
    }
    printf("\nCtrl-C stops it.\n");
    (void)fflush(stdout);
}

static Error *serve_until_signal(Arena *arena, const ServeOptions *options, Process *process)
{
    Service *service;
    TRY(service_open(arena, options, &service));
    process_expect_stop(process);
    TRY(service_start(arena, service));
    announce(service);
    const char *signal_name = process_wait_for_stop(process);
    LOG(LOG_INFO, "stopping", LOG_TEXT("signal", signal_name));
    return NULL;
}

static Error *serve(Arena *arena, const void *options)
{
    Process *process = NULL;
    TRY(process_prepare(arena, &process));
    Arena *parts = arena_new();
    Error *error = error_copy(arena, serve_until_signal(parts, options, process));
    arena_release(parts);
    if (!error) {
        log_write(LOG_INFO, "stopped", NULL);
    }
    return error;
}

const Command serve_command = {
    .name = "serve",
    .summary = "Run the catalog.",
    .settings = settings,
    .options_size = sizeof(ServeOptions),
    .run = serve,
};
