#include "cli/serve/service.h"

#include <limits.h>
#include <unistd.h>

#include "base/system/files.h"
#include "base/text.h"
#include "catalog/journal.h"
#include "catalog/read/manifest_waits.h"
#include "catalog/read/manifests.h"
#include "catalog/run_counts.h"
#include "catalog/write/recovery.h"
#include "cli/places.h"
#include "cli/serve/service_access.h"
#include "cli/serve/service_warehouses.h"
#include "db/admin/cluster.h"
#include "jobs/jobs.h"
#include "storage/s3/s3.h"

/* Room for the evidence of several thousand tables, however small the metadata cache is. */
#define LEAST_EVIDENCE_BYTES (32 * MIB)
/* Under the 30 s after which Kubernetes kills a process, with time left to stop the database. */
#define STOP_GRACE_MS (20 * SECOND_MS)

enum {
    PUBLIC_URL_MAX_BYTES = 300
};

static Error *read_price(Arena *arena, const char *typed, double *out_usd)
{
    const char *cursor = text_trim(arena, typed);
    cursor += *cursor == '$';
    return text_scan_decimal(&cursor, out_usd) && !*cursor && *out_usd < 1e6
               ? NULL
               : BAD_REQUEST(arena, "--request-price: \"%s\" is not a price such as 0.005", typed);
}

static Error *read_compression(Arena *arena, const char *typed, Compression *out)
{
    static const char *const names[] = {
        [COMPRESS_REMOTE] = "remote", [COMPRESS_ALWAYS] = "always", [COMPRESS_NEVER] = "never"};
    for (*out = 0; *out < COUNT_OF(names); (*out)++) {
        if (text_equal_ignoring_case(typed, names[*out])) {
            return NULL;
        }
    }
    return BAD_REQUEST(arena, "--compress: \"%s\" is not remote, always or never", typed);
}

static Error *open_database(Arena *arena, Service *service)
{
    const ServeOptions *options = service->options;
    const char *database = options->database;
    if (!database) {
        TRY(cluster_start(arena, service->data_folder, options->database_connections, &database));
    }
    TRY(db_open(arena, database, (size_t)options->database_connections, &service->db));
    db_batch_lookups(arena, service->db);
    service->api.db = service->db;
    service->services.pool = service->db;
    return NULL;
}

static Error *bind_port(Arena *arena, Service *service)
{
    const ServeOptions *options = service->options;
    if (!options->tls_certificate_file != !options->tls_key_file) {
        return BAD_REQUEST(arena, "--tls-cert and --tls-key go together; give both, or neither");
    }
    if (!options->tls_key_file) {
        return http_server_bind(arena, options->listen, NULL, &service->http);
    }
    TlsIdentity tls;
    TRY(tls_identity_read(arena, options->tls_certificate_file, options->tls_key_file, &tls));
    return http_server_bind(arena, options->listen, &tls, &service->http);
}

/* The address that the server listens on, or the machine's name if that is every address. */
static const char *own_url(Arena *arena, const Service *service)
{
    const char *url = http_server_url(service->http);
    char host[HOST_NAME_MAX + 1] = "";
    if ((!strstr(url, "//0.0.0.0:") && !strstr(url, "//[::]:")) ||
        gethostname(host, HOST_NAME_MAX) != 0) {
        return url;
    }
    return arena_printf(arena, "%.*s://%s%s", (int)strcspn(url, ":"), url, host, strrchr(url, ':'));
}

static Error *choose_public_url(Arena *arena, Service *service)
{
    const char *typed = service->options->public_url;
    if (!typed) {
        service->api.messenger.public_url = own_url(arena, service);
        return NULL;
    }
    /* An address that is copied from a browser ends in the dashboard's page. */
    typed = text_trim(arena, arena_text(arena, (Bytes){typed, strcspn(typed, "#")}));
    HttpUrl url;
    TRY_IN(arena, http_url_parse(arena, typed, &url), "--public-url");
    if (url.has_user || url.has_query || strlen(typed) > PUBLIC_URL_MAX_BYTES) {
        return BAD_REQUEST(arena,
                           "--public-url may have no user and no query, and at most %d bytes",
                           PUBLIC_URL_MAX_BYTES);
    }
    service->api.messenger.public_url = text_strip_trailing(arena, typed, '/');
    return NULL;
}

static Error *open_engines(Arena *arena, Service *service)
{
    const ServeOptions *options = service->options;
    service->services.maintenance_run_limit = options->maintenance_run_limit;
    TrinoOptions trino = options->trino;
    if (!trino.url) {
        return trino.password || trino.token || trino.ca_file
                   ? BAD_REQUEST(arena, "the credentials for Trino need --trino-url")
                   : NULL;
    }
    if (trino.ca_file) {
        const char *content;
        TRY(files_absolute_path(arena, trino.ca_file, &trino.ca_file));
        TRY_IN(arena, files_read_text(arena, trino.ca_file, &content), "--trino-ca-file");
    }
    TRY_IN(arena, trino_new(arena, &trino, &service->trino), "--trino-url");
    return NULL;
}

static void open_services(Arena *arena, Services *services, size_t cache_size_bytes,
                          size_t request_memory_bytes)
{
    services->metadata_cache = cache_new(arena, cache_size_bytes);
    services->evidence_cache = cache_new(arena, MAX(cache_size_bytes / 4, LEAST_EVIDENCE_BYTES));
    services->avro_schemas = avro_schema_cache_new(arena);
    services->commits = table_locks_new(arena, 30 * SECOND_MS);
    services->file_reads = table_locks_new(arena, 2 * SECOND_MS);
    services->metadata_reads = budget_new(arena, request_memory_bytes / 16);
    services->metadata_changes = budget_new(arena, request_memory_bytes / 8);
    services->manifest_reads = budget_new(arena, request_memory_bytes / 32);
    services->followed_manifest_reads = budget_new(arena, request_memory_bytes / 32);
    services->live_metadata = quota_new(arena, cache_size_bytes + request_memory_bytes / 4);
    services->lists = quota_new(arena, 3);
    services->manifest_waits = manifest_waits_new(arena);
    services->clock = clock_watch_new(arena);
    services->journal =
        journal_new(arena, services->default_warehouse.storage, services->default_warehouse.root);
    services->recovery = recovery_new(arena);
    services->runs = ARENA_NEW(arena, RunCounts);
}

Error *service_open(Arena *arena, const ServeOptions *options, Service **out)
{
    Service *service = ARENA_NEW(arena, Service);
    *out = service;
    service->options = options;
    service->api = (Api){.services = &service->services};
    service->services = (Services){.purge_after_ms = options->purge_after_ms,
                                   .history_retention_ms = options->history_retention_ms};
    TRY(read_compression(arena, options->compression, &service->api.compression));
    TRY(read_price(arena, options->request_price, &service->api.request_price_usd));
    TRY(open_engines(arena, service));
    if (!options->database || !options->default_warehouse.root) {
        TRY(places_claim_data_folder(arena, options->data_folder, &service->data_folder));
    }
    TRY(bind_port(arena, service));
    TRY(choose_public_url(arena, service));
    TRY(service_check_exposure(arena, service));
    WarehousePlans plans;
    TRY(service_open_warehouses(arena, service, &plans));
    TRY(open_database(arena, service));
    TRY(service_record_warehouses(arena, service, &plans));
    open_services(arena, &service->services, (size_t)options->cache_size_bytes,
                  (size_t)options->request_memory_bytes);
    TRY(clock_watch_start(arena, service->services.clock, service->db));
    TRY(service_open_access(arena, service));
    service->api.watch = watch_new(arena, service->db);
    service->api.messenger.client = http_client_new(arena);
    return NULL;
}

typedef struct {
    Service *service;
    Jobs *jobs;
} Shutdown;

static void stop_jobs(void *resource)
{
    const Shutdown *shutdown = resource;
    jobs_stop(shutdown->jobs);
    http_client_cancel(shutdown->service->api.messenger.client);
    LIST_EACH (client, &shutdown->service->storage_clients) {
        http_client_cancel(*client);
    }
}

static void stop_http(void *resource)
{
    const Service *service = resource;
    watch_stop(service->api.watch);
    http_server_stop(service->http, STOP_GRACE_MS);
}

static Error *take_requests(Arena *arena, Service *service)
{
    const ServeOptions *options = service->options;
    size_t memory_bytes = (size_t)options->request_memory_bytes;
    /* A parsed body takes several times the memory of its text. */
    HttpOptions http = {.connection_limit =
                            http_connection_limit((size_t)options->connection_limit),
                        .body_limit_bytes = (size_t)options->body_limit_bytes,
                        .body_memory_bytes = memory_bytes / 4,
                        .idle_timeout_ms = options->idle_timeout_ms,
                        .client_timeout_ms = options->client_timeout_ms,
                        .handler = api_handle,
                        .screen = api_screen,
                        .context = &service->api};
    AdmissionLimits limits = {.working_requests = (size_t)options->request_limit,
                              .waiting_requests = http.connection_limit / 2,
                              .tree_memory_bytes = memory_bytes - http.body_memory_bytes};
    service->api.admission = admission_new(arena, limits);
    service->api.traffic = traffic_new(arena);
    service->api.http = service->http;
    service->api.metrics_table_limit = (size_t)options->metrics_table_limit;
    service->api.view_table_limit = options->view_table_limit;
    return http_server_start(arena, service->http, &http);
}

Error *service_start(Arena *arena, Service *service)
{
    Api *api = &service->api;
    Shutdown *shutdown = ARENA_NEW(arena, Shutdown);
    shutdown->service = service;
    TRY(jobs_start(arena, &service->services, service->db, api->watch, &api->messenger,
                   service->trino, &shutdown->jobs));
    arena_defer(arena, stop_jobs, shutdown);
    TRY(take_requests(arena, service));
    arena_defer(arena, stop_http, service);
    return NULL;
}
