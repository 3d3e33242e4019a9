#include "api/credentials.h"

#include "api/handlers.h"
#include "api/query.h"
#include "base/system/log.h"
#include "base/text.h"
#include "base/url.h"
#include "base/uuid.h"

/* Vended keys replace a client's own, so one that does not ask is left alone. */
static bool asks_for(Arena *arena, const HttpRequest *request, const char *wanted)
{
    const char *header = http_header(request, "X-Iceberg-Access-Delegation");
    TextList ways = text_split(arena, header ? header : "", ',');
    LIST_EACH (way, &ways) {
        if (text_equal_ignoring_case(text_trim(arena, *way), wanted)) {
            return true;
        }
    }
    return false;
}

/* Java resolves it against the catalog's URI, so it holds behind a proxy too. */
static const char *route_path(Arena *arena, const Warehouse *warehouse, const Relation *table,
                              const char *route)
{
    return arena_printf(
        arena, "v1/%s%snamespaces/%s/tables/%s/%s%s%s", warehouse->name ? warehouse->name : "",
        warehouse->name ? "/" : "",
        url_encode(arena, warehouse_local_name(warehouse, table->identifier.namespace_name), ""),
        url_encode(arena, table->identifier.name, ""), route,
        table->id ? "" : "?staged=", table->id ? "" : table->uuid);
}

static Error *prepare_keys(Arena *arena, Call *call, const Relation *relation, bool is_created,
                           Delegation *out)
{
    Error *error =
        catalog_vend(arena, call->services, call->db, &call->actor, relation, &out->vended);
    if (error && is_created) {
        LOG(LOG_WARN, "keys not vended", LOG_TEXT("request", call->request->id),
            LOG_TEXT("error", error->message));
        *out = (Delegation){.failure = error->message};
    }
    out->refresh_path = route_path(arena, call->warehouse, relation, "credentials");
    return is_created ? NULL : error;
}

Error *delegation_prepare(Arena *arena, Call *call, const Relation *relation, Delegation *out)
{
    *out = (Delegation){0};
    Handler *handler = call->route->handler;
    const Warehouse *warehouse = warehouse_of(call->services, relation->identifier.namespace_name);
    bool is_new = handler == create_relation || handler == register_relation;
    if ((!is_new && handler != load_relation) || relation->is_view || relation->is_dropped) {
        return NULL;
    }
    bool is_staged = relation->id == 0;
    /* Keys cost the client no request for each file. */
    if (warehouse->issuer && asks_for(arena, call->request, "vended-credentials")) {
        TRY(prepare_keys(arena, call, relation, is_new && !is_staged, out));
    } else if (warehouse->signer && asks_for(arena, call->request, "remote-signing")) {
        out->signer_path = route_path(arena, call->warehouse, relation, "sign");
    }
    if (delegation_is_present(out)) {
        reply_header(arena, call, "Cache-Control", "no-store");
        /* The idempotency record of a staged create is its whole answer, keys and all, so none is
         * kept. A repeat stages the table again, which does no harm. */
        call->actor.request->is_recorded |= is_staged;
    }
    return NULL;
}

static void write_default(JsonWriter *writer, const Call *call, const char *key)
{
    const char *value = field_string_or(
        warehouse_of(call->services, call->identifier.namespace_name)->client_defaults, key, NULL);
    if (value) {
        write_string(writer, key, value);
    }
}

static void write_s3_defaults(JsonWriter *writer, const Call *call)
{
    write_default(writer, call, "client.region");
    /* These would override a client's own, so others have them from `/v1/config`. DuckDB ignores
     * that, and would take the keys to Amazon. */
    const char *agent = http_header(call->request, "User-Agent");
    if (agent && text_after(agent, "duckdb")) {
        write_default(writer, call, "s3.endpoint");
        write_default(writer, call, "s3.path-style-access");
    }
}

static void write_keys(JsonWriter *writer, const VendedKeys *keys)
{
    LIST_EACH (property, &keys->config) {
        write_string(writer, property->name, property->value);
    }
}

static void write_credential(JsonWriter *writer, const Call *call, const char *prefix,
                             const StoreKeys *store)
{
    write_object_start(writer, NULL);
    write_string(writer, "prefix", prefix);
    write_object_start(writer, "config");
    if (store->folders.items[0].place.scheme == SCHEME_S3) {
        write_s3_defaults(writer, call);
    }
    write_keys(writer, store->keys);
    write_object_end(writer);
    write_object_end(writer);
}

/* Clients match a prefix as text, and an Azure location may name either of the account's hosts. */
static void write_other_spelling(JsonWriter *writer, const Call *call, const StoreKeys *store)
{
    const Location *place = &store->folders.items[0].place;
    if (place->scheme == SCHEME_AZURE) {
        write_credential(writer, call,
                         arena_printf(writer->buffer.arena, "wasbs://%s@%s/%s", place->bucket,
                                      place->blob_host, place->path),
                         store);
    }
}

static void write_signer(JsonWriter *writer, const char *path)
{
    write_string(writer, "s3.remote-signing-enabled", "true");
    /* Java reads the first from 1.11 on. Before that it reads the second, as PyIceberg does. */
    write_string(writer, "signer.endpoint", path);
    write_string(writer, "s3.signer.endpoint", path);
    /* PyIceberg's other FileIO cannot have requests signed. */
    write_string(writer, "s3.signer", "S3V4RestSigner");
    write_string(writer, "py-io-impl", "pyiceberg.io.fsspec.FsspecFileIO");
}

void delegation_write_config(JsonWriter *writer, const Call *call, const Delegation *delegation)
{
    write_s3_defaults(writer, call);
    LIST_EACH (store, &delegation->vended) {
        write_keys(writer, store->keys);
        write_string(writer, store->refresh_property, delegation->refresh_path);
    }
    if (delegation->signer_path) {
        write_signer(writer, delegation->signer_path);
    }
    if (delegation->failure) {
        write_string(writer, "freshberg.vending-error", delegation->failure);
    }
}

void delegation_write_credentials(JsonWriter *writer, const Call *call,
                                  const Delegation *delegation)
{
    if (delegation->vended.count == 0) {
        return;
    }
    write_array_start(writer, "storage-credentials");
    LIST_EACH (store, &delegation->vended) {
        LIST_EACH (folder, &store->folders) {
            write_credential(writer, call, folder->place.canonical, store);
        }
        write_other_spelling(writer, call, store);
    }
    write_array_end(writer);
}

/* The deepest place that holds them all, or the likes of `s3:/` if they are in several buckets. */
static const char *common_prefix(Arena *arena, const StorageFolders *folders)
{
    char *common = arena_strdup(arena, folders->items[0].place.canonical);
    LIST_EACH (folder, folders) {
        while (!location_contains(common, folder->place.canonical)) {
            *strrchr(common, '/') = '\0';
        }
    }
    return common;
}

Error *delegation_find_table(Arena *arena, Call *call, Relation *out)
{
    const char *staged = query_text(call, "staged");
    if (staged && !uuid_is_valid(staged)) {
        return BAD_REQUEST(arena, "parameter \"staged\" must be a table's UUID");
    }
    return catalog_find_for_vending(arena, call->services, call->db, &call->actor, call->identifier,
                                    staged ? text_lower(arena, staged) : NULL, out);
}

Error *get_credentials(Arena *arena, Call *call)
{
    Relation table;
    TRY(delegation_find_table(arena, call, &table));
    Vended vended;
    TRY(catalog_vend(arena, call->services, call->db, &call->actor, &table, &vended));
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_array_start(&writer, "storage-credentials");
    /* Java refuses more than one entry for a store here. */
    LIST_EACH (store, &vended) {
        write_credential(&writer, call, common_prefix(arena, &store->folders), store);
        write_other_spelling(&writer, call, store);
    }
    write_array_end(&writer);
    write_object_end(&writer);
    reply_header(arena, call, "Cache-Control", "no-store");
    reply_written(arena, call, &writer);
    return NULL;
}
