#include <stddef.h>
#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "cli/commands.h"
#include "cli/places.h"
#include "cli/process.h"
#include "http/server.h"
#include "storage/storage.h"
#include "store/cluster.h"

/* Under the 30 s after which Kubernetes kills a process, with time left to stop the database. */
#define STOP_GRACE_MS (20 * SECOND_MS)

typedef struct {
    const char *listen;
    const char *data_folder;
    const char *database;
    const char *warehouse;
    TextList allowed_locations;
    const char *s3_endpoint;
    const char *s3_region;
    const char *s3_public_endpoint;
    int64_t purge_after_ms;
    int64_t history_retention_ms;
    int64_t body_limit_bytes;
    int64_t cache_size_bytes;
    int64_t database_connections;
} ServeOptions;

static const Setting settings[] = {
    {.name = "listen",
     .placeholder = "HOST:PORT",
     .help = "The address to serve on. Port 0 takes a free one.",
     .fallback = "127.0.0.1:8181",
     .offset = offsetof(ServeOptions, listen)},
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
    {.name = "warehouse",
     .placeholder = "URI",
     .help = "Where new tables go: a path, file: or s3:// location. Default: warehouse/ in the "
             "data folder",
     .offset = offsetof(ServeOptions, warehouse)},
    {.name = "allow-location",
     .placeholder = "URI",
     .help = "Another place where tables may keep files.",
     .type = SETTING_LIST,
     .offset = offsetof(ServeOptions, allowed_locations)},
    {.name = "s3-endpoint",
     .placeholder = "URL",
     .help = "The address of an S3-compatible store. Keys come from the AWS_* variables.",
     .offset = offsetof(ServeOptions, s3_endpoint)},
    {.name = "s3-region",
     .placeholder = "REGION",
     .help = "The store's region.",
     .offset = offsetof(ServeOptions, s3_region)},
    {.name = "s3-public-endpoint",
     .placeholder = "URL",
     .help = "The store's address for clients, where theirs differs.",
     .offset = offsetof(ServeOptions, s3_public_endpoint)},
    {.name = "purge-after",
     .placeholder = "DURATION",
     .help = "How long a dropped table's files are kept.",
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
    {.name = "cache-size",
     .placeholder = "SIZE",
     .help = "Memory for cached table metadata.",
     .type = SETTING_SIZE,
     .fallback = "128MiB",
     .offset = offsetof(ServeOptions, cache_size_bytes)},
    {.name = "database-connections",
     .placeholder = "N",
     .help = "The most connections to hold to the database.",
     .type = SETTING_COUNT,
     .fallback = "16",
     .least = "1",
     .most = "1000",
     .offset = offsetof(ServeOptions, database_connections)},
    {.name = "log-level",
     .placeholder = "LEVEL",
     .help = "debug, info, warn or error.",
     .type = SETTING_LOG_LEVEL,
     .fallback = "info"},
    {0},
};

/* The running parts. Each registers its own stop with the arena, so they end in reverse order, on a
 * signal and on a failed start alike. */
typedef struct {
    const ServeOptions *options;
    const char *data_folder; /* NULL if nothing is kept on this machine. */
    const char *database;    /* A libpq connection string. */
    const char *warehouse;
    Storage *storage;
    HttpServer *http;
} Service;

static Error *claim_data_folder(Arena *arena, Service *service)
{
    const ServeOptions *options = service->options;
    if (options->database && options->warehouse) {
        return NULL;
    }
    return places_claim_data_folder(arena, options->data_folder, &service->data_folder);
}

static Error *open_database(Arena *arena, Service *service)
{
    service->database = service->options->database;
    if (service->database) {
        return NULL;
    }
    return cluster_start(arena, service->data_folder, service->options->database_connections,
                         &service->database);
}

static Error *open_storage(Arena *arena, Service *service)
{
    const ServeOptions *options = service->options;
    service->storage = storage_new(arena);
    const char *warehouse = options->warehouse
                                ? options->warehouse
                                : arena_printf(arena, "%s/warehouse", service->data_folder);
    TRY_IN(arena, places_resolve_location(arena, warehouse, &service->warehouse), "--warehouse");
    TRY_IN(arena, storage_add_root(arena, service->storage, service->warehouse, true),
           "--warehouse");
    LIST_EACH (typed, &options->allowed_locations) {
        const char *root = NULL;
        TRY_IN(arena, places_resolve_location(arena, *typed, &root), "--allow-location");
        TRY_IN(arena, storage_add_root(arena, service->storage, root, false), "--allow-location");
    }
    return NULL;
}

static void answer_probe(Arena *arena, void *context, const HttpRequest *request,
                         HttpResponse *response)
{
    (void)context;
    bool is_probe = text_equal(request->path, "/healthz") || text_equal(request->path, "/readyz");
    const char *text = is_probe ? "ok\n" : "no such route\n";
    response->status = is_probe ? 200 : 404;
    if (request->refusal) {
        response->status = request->refusal->kind == ERROR_TOO_LARGE ? 413 : 503;
        text = request->refusal->message;
    }
    response->content_type = "text/plain";
    LIST_PUSH(arena, &response->body, bytes_of(text));
}

static void stop_http(void *http)
{
    http_server_stop(http, STOP_GRACE_MS);
}

static Error *start_http(Arena *arena, Service *service)
{
    HttpOptions options = {.body_limit_bytes = (size_t)service->options->body_limit_bytes,
                           .handler = answer_probe};
    TRY(http_server_start(arena, service->http, &options));
    arena_defer(arena, stop_http, service->http);
    return NULL;
}

static void announce(const Service *service)
{
    const char *url = http_server_url(service->http);
    LOG(LOG_INFO, "serving", LOG_TEXT("url", url), LOG_TEXT("version", FRESHBERG_VERSION),
        LOG_TEXT("warehouse", service->warehouse));
    if (!http_server_is_loopback(service->http)) {
        LOG(LOG_WARN, "other machines can reach this server, and it has no authentication",
            LOG_TEXT("url", url));
    }
    printf("Freshberg is serving at %s\n  Warehouse  %s\n", url, service->warehouse);
    if (!service->options->database) {
        printf("  Database   embedded, in %s/postgres\n", service->data_folder);
    }
    printf("\nTry next:\n"
           "  curl %s/v1/freshness\n"
           "  pyiceberg --uri %s list\n"
           "\nCtrl-C stops it.\n",
           url, url);
    (void)fflush(stdout);
}

static Error *serve_until_signal(Arena *arena, const ServeOptions *options, Process *process)
{
    Service *service = ARENA_NEW(arena, Service);
    service->options = options;
    TRY(claim_data_folder(arena, service));
    TRY(http_server_bind(arena, options->listen, &service->http));
    TRY(open_database(arena, service));
    TRY(open_storage(arena, service));
    process_expect_stop(process);
    TRY(start_http(arena, service));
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
