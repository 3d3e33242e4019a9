#include "cli/serve/service_storage.h"

#include "base/system/log.h"
#include "base/text.h"
#include "catalog/operations/vending.h"
#include "cli/places.h"
#include "storage/checks.h"
#include "storage/s3/s3_request.h"
#include "storage/s3/sts.h"

typedef struct {
    Service *service;
    WarehouseOptions *options;
    Warehouse *warehouse;
    Storage *storage;
    HttpClient *http;
    StorageDriver *drivers[SCHEME_COUNT]; /* Of object stores. Each is NULL until it is needed. */
    LIST_OF(Location) first_roots;        /* In each of them, and in each account on Azure. */
} Opener;

static Error *read_addressing(Arena *arena, const char *typed, S3Addressing *out)
{
    const char *style = text_lower(arena, text_trim(arena, typed));
    if (text_equal(style, "auto")) {
        *out = S3_ADDRESSING_AUTO;
    } else if (text_after(style, "path")) {
        *out = S3_ADDRESSING_PATH;
    } else if (text_after(style, "virtual")) {
        *out = S3_ADDRESSING_VIRTUAL_HOST;
    } else {
        return BAD_REQUEST(arena, "--s3-addressing: \"%s\" is not path, virtual-host or auto",
                           typed);
    }
    return NULL;
}

static Error *new_s3_driver(Arena *arena, const Opener *opener, StorageDriver *out)
{
    const WarehouseOptions *options = opener->options;
    S3Options s3 = {.endpoint = options->s3_endpoint,
                    .region = options->s3_region,
                    .encryption = options->s3_encryption,
                    .kms_key = options->s3_kms_key,
                    .public_endpoint = options->s3_public_endpoint,
                    .keys = options->s3_keys,
                    .avoids_metadata_service = opener->service->options->avoids_metadata_service};
    TRY(read_addressing(arena, options->s3_addressing, &s3.addressing));
    return s3_driver_new(arena, opener->http, &s3, out);
}

static Error *open_driver(Arena *arena, Opener *opener, Scheme scheme)
{
    if (opener->drivers[scheme]) {
        return NULL;
    }
    WarehouseOptions *options = opener->options;
    options->gcs.avoids_metadata_service = opener->service->options->avoids_metadata_service;
    options->azure.avoids_metadata_service = options->gcs.avoids_metadata_service;
    StorageDriver *driver = ARENA_NEW(arena, StorageDriver);
    TRY(scheme == SCHEME_S3    ? new_s3_driver(arena, opener, driver)
        : scheme == SCHEME_GCS ? gcs_driver_new(arena, opener->http, &options->gcs, driver)
                               : azure_driver_new(arena, opener->http, &options->azure, driver));
    opener->drivers[scheme] = driver;
    storage_set_driver(opener->storage, scheme, *driver);
    return NULL;
}

static Error *open_store_of(Arena *arena, Opener *opener, const Location *root)
{
    const AzureOptions *azure = &opener->options->azure;
    LIST_EACH (first, &opener->first_roots) {
        if (first->scheme == root->scheme && text_equal(first->blob_host, root->blob_host)) {
            return NULL;
        }
        if (first->scheme == root->scheme && (azure->account_key || azure->endpoint)) {
            return BAD_REQUEST(
                arena,
                "--azure-account-key and --azure-endpoint are one account's, so give "
                "\"%s\" and \"%s\" a warehouse each",
                first->blob_host, root->blob_host);
        }
    }
    LIST_PUSH(arena, &opener->first_roots, *root);
    TRY(open_driver(arena, opener, root->scheme));
    /* As defaults, so that a client's own settings win. */
    const StorageDriver *driver = opener->drivers[root->scheme];
    driver->offer_settings(arena, driver->self, root, opener->warehouse->client_defaults);
    return NULL;
}

static Error *add_root(Arena *arena, Opener *opener, const char *typed, bool is_warehouse)
{
    const char *root = NULL;
    TRY(places_resolve_location(arena, typed, &root));
    Location location;
    TRY(location_parse(arena, root, &location));
    bool is_in_bucket = location.scheme != SCHEME_FILE;
    TRY(is_in_bucket ? open_store_of(arena, opener, &location) : NULL);
    opener->warehouse->root = is_warehouse ? root : opener->warehouse->root;
    Error *error = storage_add_root(arena, opener->storage, root, is_warehouse);
    /* It may be there only for a followed catalog, which vends the keys. */
    if (error && is_in_bucket && !is_warehouse && !opener->warehouse->name &&
        opener->service->options->follows.count > 0) {
        LOG(LOG_WARN, "location closed to the server's own keys",
            LOG_TEXT("error", error->message));
        storage_add_unchecked_root(opener->storage, &location);
        return NULL;
    }
    return error;
}

static Error *new_issuer(Arena *arena, const Opener *opener, const Location *root, KeyIssuer *out)
{
    const WarehouseOptions *options = opener->options;
    const StorageDriver *driver = opener->drivers[root->scheme];
    if (root->scheme == SCHEME_GCS) {
        return gcs_issuer_new(arena, driver, &options->gcs, out);
    }
    if (root->scheme == SCHEME_AZURE) {
        return azure_issuer_new(arena, driver, options->vended_lifetime_ms, out);
    }
    StsOptions wanted = {.endpoint = options->sts_endpoint,
                         .role_arn = options->sts_role_arn,
                         .external_id = options->sts_external_id,
                         .lifetime_ms = options->vended_lifetime_ms};
    Sts *sts = NULL;
    TRY(sts_new(arena, driver, &wanted, &sts));
    return sts_issuer(arena, sts, root, out);
}

static Error *open_vending(Arena *arena, const Opener *opener)
{
    const WarehouseOptions *options = opener->options;
    if (!options->vends_credentials) {
        if (options->sts_role_arn || options->sts_endpoint || options->sts_external_id) {
            LOG(LOG_WARN, "the STS settings have no effect",
                LOG_TEXT("missing", "--vend-credentials"));
        }
        return NULL;
    }
    if (opener->first_roots.count == 0) {
        return BAD_REQUEST(arena,
                           "--vend-credentials: keys are for S3, Google or Azure, and neither "
                           "--warehouse nor any --allow-location is there");
    }
    KeyIssuer stores[SCHEME_COUNT] = {0};
    LIST_EACH (root, &opener->first_roots) {
        KeyIssuer *store = &stores[root->scheme];
        TRY(store->issue ? NULL : new_issuer(arena, opener, root, store));
        TRY_IN(arena,
               check_vended_keys(arena, opener->drivers[root->scheme], store, root,
                                 text_equal(root->text, opener->warehouse->root)),
               "--vend-credentials");
    }
    opener->warehouse->issuer = credential_issuer_new(arena, stores, options->vended_lifetime_ms);
    return NULL;
}

static Error *open_signing(Arena *arena, const Opener *opener)
{
    const Location *root = opener->first_roots.items;
    if (!root || root->scheme != SCHEME_S3 || !text_equal(root->text, opener->warehouse->root)) {
        return BAD_REQUEST(arena, "requests are signed for S3, and --warehouse is not there");
    }
    S3Signer *signer = NULL;
    TRY(s3_signer_new(arena, opener->drivers[SCHEME_S3], root, &signer));
    opener->warehouse->signer = signer;
    return NULL;
}

static Error *open_delegation(Arena *arena, const Opener *opener)
{
    const Warehouse *warehouse = opener->warehouse;
    TRY(open_vending(arena, opener));
    TRY_IN(arena, opener->options->signs_requests ? open_signing(arena, opener) : NULL,
           "--sign-requests");
    if ((warehouse->issuer || warehouse->signer) && opener->service->options->allows_anonymous) {
        LOG(LOG_WARN, "anyone who reaches the catalog gets keys that write its tables",
            LOG_TEXT("missing", "--admin-secret"));
    }
    return NULL;
}

/* A source on Amazon is signed for with the same keys as its files, in the region that its host
 * names. */
static Error *complete_source(Arena *arena, Opener *opener)
{
    SourceOptions *source = &opener->options->source;
    RestSigning *signing = &source->rest.signing;
    TRY(signing->service ? open_driver(arena, opener, SCHEME_S3) : NULL);
    for (Scheme scheme = 0; scheme < SCHEME_COUNT; scheme++) {
        const StorageDriver *driver = opener->drivers[scheme];
        source->has_own_keys[scheme] = driver && driver->has_own_keys(driver->self);
    }
    if (signing->service) {
        const StorageDriver *s3 = opener->drivers[SCHEME_S3];
        const S3Client *client = s3->self;
        s3->offer_settings(arena, s3->self, NULL, opener->warehouse->client_defaults);
        HttpUrl url;
        TRY(http_url_parse(arena, source->rest.url, &url));
        signing->service = text_lower(arena, signing->service);
        TextList labels = text_split(arena, url.host, '.');
        bool names_region = labels.count >= 4 && text_after(labels.items[0], signing->service) &&
                            strstr(url.host, ".amazonaws.com");
        signing->region = names_region ? labels.items[1] : client->settings.region;
        signing->credentials = client->credentials;
        /* S3 Tables makes a bucket for each table. Amazon keeps this ending for those. */
        storage_allow_buckets(opener->storage, "--table-s3");
    }
    return NULL;
}

Error *service_open_storage(Arena *arena, Service *service, WarehouseOptions *options,
                            Warehouse *warehouse)
{
    if (!options->s3_keys.access_key_id != !options->s3_keys.secret_access_key) {
        return BAD_REQUEST(
            arena,
            "--s3-access-key-id and --s3-secret-access-key go together; give both, or neither");
    }
    Opener opener = {service, options, warehouse,
                     .storage =
                         warehouse->is_followed ? storage_new_read_only(arena) : storage_new(arena),
                     .http = http_client_new(arena)};
    LIST_PUSH(arena, &service->storage_clients, opener.http);
    warehouse->storage = opener.storage;
    warehouse->client_defaults = JSON_OBJECT_IN(arena);
    TRY_IN(arena, warehouse->is_followed ? NULL : add_root(arena, &opener, options->root, true),
           "--warehouse");
    LIST_EACH (typed, &options->allowed_locations) {
        TRY_IN(arena, add_root(arena, &opener, *typed, false), "--allow-location");
    }
    return warehouse->is_followed ? complete_source(arena, &opener)
                                  : open_delegation(arena, &opener);
}
