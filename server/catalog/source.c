#include "catalog/source.h"

#include <stdatomic.h>

#include "base/json/json_cursor.h"
#include "base/system/cache.h"
#include "base/system/clock.h"
#include "base/text.h"
#include "base/time/timestamp.h"
#include "base/url.h"
#include "db/follow/warehouses.h"
#include "remote/listing.h"

#define REQUEST_PATIENCE_MS (15 * SECOND_MS)
#define TURN_PATIENCE_MS (20 * SECOND_MS)
#define KEYS_LIFE_MS (5 * MINUTE_MS)
/* Larger answers are taken one at a time. */
#define USUAL_ANSWER_BYTES (2 * MIB)
#define LARGEST_ANSWER_BYTES (32 * MIB)
#define LARGEST_LISTING_BYTES (8 * MIB)
#define LARGEST_CONFIG_BYTES (256 * KIB)

enum {
    ETAG_MAX_BYTES = 200,
    /* The threads that read manifests serve every warehouse, so few may wait for one source. */
    KEY_REQUESTS_AT_ONCE = 4,
};

struct Source {
    Db *db;
    Warehouse warehouse;
    SourceOptions options;
    Cache *session;
    Cache *vended_keys;
    Quota *large_answers;
    Quota *key_requests;
    atomic_uint_fast64_t request_count;
};

Error *source_new(Arena *arena, Db *db, const Warehouse *warehouse, const SourceOptions *options,
                  Source **out)
{
    TRY(rest_check_options(arena, &options->rest));
    Source *source = ARENA_NEW(arena, Source);
    *source = (Source){db,
                       *warehouse,
                       *options,
                       .session = cache_new(arena, 4 * MIB),
                       .vended_keys = cache_new(arena, 8 * MIB),
                       .large_answers = quota_new(arena, 1),
                       .key_requests = quota_new(arena, KEY_REQUESTS_AT_ONCE)};
    RestOptions *rest = &source->options.rest;
    rest->http = http_client_new(arena);
    rest->patience_ms = REQUEST_PATIENCE_MS;
    rest->limit_bytes = LARGEST_LISTING_BYTES;
    *out = source;
    return NULL;
}

const SourceOptions *source_options(const Source *source)
{
    return &source->options;
}

const char *source_url(const Source *source)
{
    return source->options.rest.url;
}

uint64_t source_request_count(const Source *source)
{
    return source->request_count;
}

void source_cancel(Source *source)
{
    http_client_cancel(source->options.rest.http);
}

static Error *await_turn(Arena *arena, void *context)
{
    SourceVisit *visit = context;
    Source *source = visit->source;
    TRY(visit->keep_going ? visit->keep_going(arena, visit->context) : NULL);
    int64_t now_ms;
    TRY(db_take_turn(arena, source->db, source->warehouse.name, source->options.requests_per_second,
                     TURN_PATIENCE_MS, &now_ms, &visit->sent_at_ms));
    if (visit->sent_at_ms == NO_TIME) {
        return error_new(arena, ERROR_OVERLOADED, "it has asked us to slow down");
    }
    if (visit->sent_at_ms > now_ms &&
        !http_client_pause(source->options.rest.http, visit->sent_at_ms - now_ms)) {
        return error_new(arena, ERROR_UNAVAILABLE, "the server is stopping");
    }
    visit->request_count++;
    source->request_count++;
    return NULL;
}

static Error *slow_down(Arena *arena, void *context, int64_t pause_ms)
{
    const Source *source = ((const SourceVisit *)context)->source;
    return db_pause_source(arena, source->db, source->warehouse.name, pause_ms);
}

Error *source_connect(Arena *arena, SourceVisit *visit, RestClient **out)
{
    Source *source = visit->source;
    RestPacing pacing = {await_turn, slow_down, visit};
    const RestClient *shared = cache_get(arena, source->session, "", bytes_of(""));
    if (!shared) {
        Arena *memory = arena_new_child(arena);
        RestOptions options = source->options.rest;
        options.pacing = pacing;
        RestClient *client;
        TRY(rest_connect(memory, &options, &client));
        cache_put(source->session, "", bytes_of(""), client, memory);
        shared = client;
    }
    *out = rest_with_pacing(arena, shared, pacing);
    return NULL;
}

void source_disconnect(Source *source)
{
    cache_remove(source->session, "");
}

static const char *path_of(Arena *arena, const Source *source, const RestClient *client,
                           Identifier name, bool is_view)
{
    TextList levels =
        namespace_levels(arena, warehouse_local_name(&source->warehouse, name.namespace_name));
    return arena_printf(arena, "%s/%s/%s", listed_namespace_path(arena, client, &levels),
                        is_view ? "views" : "tables", url_encode(arena, name.name, ""));
}

static Error *fetch(Arena *arena, SourceVisit *visit, Identifier name, bool is_view,
                    const char *query, NameValue header, HttpReply *out)
{
    Source *source = visit->source;
    RestClient *client;
    TRY(source_connect(arena, visit, &client));
    const char *path =
        arena_printf(arena, "%s%s", path_of(arena, source, client, name, is_view), query);
    Error *error = rest_fetch(arena, client, path, header, USUAL_ANSWER_BYTES, out);
    if (error_is(error, ERROR_TOO_LARGE)) {
        error = share_take(share_new(arena), source->large_answers, 1, TURN_PATIENCE_MS)
                    ? rest_fetch(arena, client, path, header, LARGEST_ANSWER_BYTES, out)
                    : error_new(arena, ERROR_OVERLOADED, "other large tables are being read");
    }
    return error;
}

/* A top-level field of an answer, as text, which spares a tree of all its snapshots. */
static Bytes member_of(Bytes answer, const char *wanted)
{
    JsonCursor cursor = {answer.data, answer.data + answer.size};
    Bytes key;
    for (bool has_more = json_take(&cursor, '{'); has_more && json_take_key(&cursor, &key);
         has_more = json_take(&cursor, ',')) {
        Bytes value = json_take_until(&cursor, ',');
        if (key.size == strlen(wanted) && memcmp(key.data, wanted, key.size) == 0) {
            return value;
        }
    }
    return (Bytes){"", 0};
}

/* NULL if it is absent, malformed or too large. */
static json_t *small_member_of(Arena *arena, Bytes answer, const char *key)
{
    Bytes text = member_of(answer, key);
    json_t *value;
    return text.size > LARGEST_CONFIG_BYTES || json_parse(arena, text, &value) ? NULL : value;
}

/* It goes back to the source in a header. */
static const char *usable_etag(const char *etag)
{
    for (const char *at = etag; at && *at; at++) {
        if (*at < ' ' || *at > '~' || at - etag == ETAG_MAX_BYTES) {
            return NULL;
        }
    }
    return etag && *etag ? etag : NULL;
}

Error *source_load(Arena *arena, Source *source, Identifier name, bool is_view, const char *etag,
                   SourceAnswer *out)
{
    SourceVisit visit = {.source = source};
    HttpReply reply = {0};
    TRY(fetch(arena, &visit, name, is_view, "", (NameValue){"If-None-Match", etag}, &reply));
    *out = (SourceAnswer){visit.sent_at_ms, reply.status == 404, etag && reply.status == 304,
                          .etag = etag};
    if (out->is_missing || out->is_unchanged) {
        return NULL;
    }
    TRY(rest_check_success(arena, &reply));
    out->etag = usable_etag(http_reply_header(&reply, "ETag"));
    out->metadata = member_of(reply.body, "metadata");
    out->metadata_location =
        json_string_value(small_member_of(arena, reply.body, "metadata-location"));
    return out->metadata_location && *out->metadata_location && out->metadata.size > 0 &&
                   strlen(out->metadata_location) <= LOCATION_MAX_BYTES
               ? NULL
               : BAD_REQUEST(arena, "its answer lacks the metadata, or a usable metadata-location");
}

typedef struct {
    const char *prefix;
    NameValues config;
} Offer;

typedef struct {
    int64_t until_ms;
    LIST_OF(Offer) offers;
} Vending;

/* A driver takes only the keys from it. An endpoint of the source's choosing could lead our
 * requests anywhere. */
static void add_offer(Arena *memory, const char *prefix, json_t *config, Vending *vending)
{
    Offer offer = {.prefix = arena_strdup(memory, prefix)};
    const char *name;
    json_t *value;
    json_object_foreach (config, name, value) {
        const char *text = json_string_value(value);
        int64_t expires_at_ms;
        if (text && strstr(name, "token-expires-at") && text_to_int64(text, &expires_at_ms)) {
            vending->until_ms = MIN(vending->until_ms, MAX(expires_at_ms, 0) - MINUTE_MS);
        } else if (text && (strstr(name, "key") || strstr(name, "token"))) {
            LIST_PUSH(memory, &offer.config,
                      (NameValue){arena_strdup(memory, name), arena_strdup(memory, text)});
        }
    }
    LIST_PUSH(memory, &vending->offers, offer);
}

static Error *ask_for_keys(Arena *arena, Source *source, Identifier table, const Vending **out)
{
    SCRATCH_ARENA(scratch);
    if (!share_take(share_new(scratch), source->key_requests, 1, 200)) {
        return error_new(arena, ERROR_UNAVAILABLE, "the source is slow to vend keys");
    }
    HttpReply reply = {0};
    Error *error = fetch(scratch, &(SourceVisit){.source = source}, table, false, "?snapshots=refs",
                         (NameValue){"X-Iceberg-Access-Delegation", "vended-credentials"}, &reply);
    bool is_refusal = reply.status == 400 || reply.status == 403;
    error = error || is_refusal ? error : rest_check_success(scratch, &reply);
    if (error) {
        return error_new(arena, ERROR_UNAVAILABLE, "could not get keys from the source: %s",
                         error->message);
    }
    Arena *memory = arena_new_child(arena);
    Vending *vending = ARENA_NEW(memory, Vending);
    vending->until_ms = clock_wall_ms() + KEYS_LIFE_MS;
    add_offer(memory, "", small_member_of(scratch, reply.body, "config"), vending);
    const json_t *credentials = small_member_of(scratch, reply.body, "storage-credentials");
    for (size_t i = 0; i < json_array_size(credentials); i++) {
        const json_t *offer = json_array_get(credentials, i);
        add_offer(memory, field_string_or(offer, "prefix", ""), field_get(offer, "config"),
                  vending);
    }
    cache_put(source->vended_keys, identifier_key(arena, table), bytes_of(""), vending, memory);
    *out = vending;
    return NULL;
}

/* Those with the longest prefix, or NULL. */
static const NameValues *keys_for(Arena *arena, const Storage *storage, const Vending *vending,
                                  const Location *file)
{
    const Offer *best = NULL;
    LIST_EACH (offer, &vending->offers) {
        if ((text_after(file->text, offer->prefix) || text_after(file->canonical, offer->prefix)) &&
            (!best || strlen(offer->prefix) >= strlen(best->prefix)) &&
            storage_finds_keys(arena, storage, &offer->config, file)) {
            best = offer;
        }
    }
    return best ? &best->config : NULL;
}

Error *source_read_file(Arena *arena, Source *source, Identifier table, const Location *file,
                        size_t limit_bytes, Bytes *out)
{
    const Storage *storage = source->warehouse.storage;
    const Vending *vending =
        cache_get(arena, source->vended_keys, identifier_key(arena, table), bytes_of(""));
    vending = vending && clock_wall_ms() < vending->until_ms ? vending : NULL;
    Error *denial = error_new(arena, ERROR_FORBIDDEN,
                              "we have no keys to \"%s\", and the source vends none", file->text);
    bool is_local = file->scheme == SCHEME_FILE;
    if (is_local || (source->options.has_own_keys[file->scheme] &&
                     !(vending && keys_for(arena, storage, vending, file)))) {
        denial = storage_read(arena, storage, file->text, limit_bytes, out);
        /* An identity of another tenant's is not so much denied as not known. */
        if (is_local ||
            !(error_is(denial, ERROR_FORBIDDEN) || error_is(denial, ERROR_UNAVAILABLE))) {
            return denial;
        }
    }
    TRY(vending ? NULL : ask_for_keys(arena, source, table, &vending));
    const NameValues *keys = keys_for(arena, storage, vending, file);
    return keys ? storage_read_with_keys(arena, storage, file->text, keys, limit_bytes, out)
                : denial;
}
