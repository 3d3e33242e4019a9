#include "storage/gcs/gcs.h"

#include "base/digest.h"
#include "base/system/files.h"
#include "base/text.h"
#include "base/time/timestamp.h"
#include "base/url.h"
#include "storage/gcs/gcs_request.h"
#include "storage/gcs/gcs_tokens.h"
#include "storage/objects.h"

#define PAGE_LIMIT_BYTES (16 * MIB)

enum {
    /* The store may send empty pages while it skips deleted objects, but not for ever. */
    MAX_EMPTY_PAGES = 1000
};

static Error *as_outage(Error *error)
{
    if (error && error->kind != ERROR_FORBIDDEN) {
        error->kind = ERROR_UNAVAILABLE;
    }
    return error;
}

/* `start` and `token` may be NULL. */
static Error *fetch_page(Arena *arena, const GcsClient *client, const StorageTarget *target,
                         const char *prefix, const char *start, size_t size, const char *token,
                         json_t **out)
{
    NameValue query[] = {{"prefix", prefix},
                         {"startOffset", start},
                         {"maxResults", arena_printf(arena, "%zu", size)},
                         {"pageToken", token},
                         {"fields", "kind,nextPageToken,items(name,size,timeCreated)"}};
    GcsRequest request = {.method = "GET",
                          .path = arena_printf(arena, "/storage/v1/b/%s/o", target->place.bucket),
                          .query = name_values_given(arena, query, COUNT_OF(query)),
                          .limit_bytes = PAGE_LIMIT_BYTES,
                          .tells_denial = true};
    Bytes reply;
    TRY(as_outage(gcs_send(arena, client, target->keys, &request, &reply)));
    if (json_parse_object(arena, reply, out) ||
        !text_equal(field_string_or(*out, "kind", NULL), "storage#objects")) {
        return error_new(
            arena, ERROR_UNAVAILABLE,
            "%s did not answer with a listing; check that --gcs-endpoint is the address "
            "of Cloud Storage's JSON API",
            client->authority);
    }
    return NULL;
}

static Error *read_objects(Arena *arena, const json_t *page, const Location *folder,
                           const StorageQuery *query, ObjectPage *out)
{
    const char *start = object_key_in(arena, folder, "");
    const json_t *items = field_get(page, "items");
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        const char *key = field_string_or(item, "name", "");
        StoredObject object = {.name = text_after(key, start)};
        /* A page starts at the name that it is given, and not after it. */
        if (!object.name || !text_after(object.name, query->prefix) ||
            (*query->after && strcmp(object.name, query->after) <= 0)) {
            continue;
        }
        if (timestamp_parse(arena, field_string_or(item, "timeCreated", ""), &object.modified_ms)) {
            return error_new(arena, ERROR_UNAVAILABLE, "the store listed \"%s\" with no valid time",
                             text_shorten(arena, key, 300));
        }
        object.is_folder =
            text_ends_with(key, "/") && text_equal(field_string_or(item, "size", "0"), "0");
        LIST_PUSH(arena, &out->objects, object);
    }
    return NULL;
}

static Error *list_objects(Arena *arena, void *self, const StorageTarget *target,
                           const StorageQuery *query, ObjectPage *out)
{
    const Location *folder = &target->place;
    const char *prefix = object_key_in(arena, folder, query->prefix);
    const char *start = *query->after ? object_key_in(arena, folder, query->after) : NULL;
    const char *token = NULL;
    for (int pages = 0; pages < MAX_EMPTY_PAGES; pages++) {
        json_t *page = NULL;
        TRY(fetch_page(arena, self, target, prefix, start, query->page_size, token, &page));
        TRY(read_objects(arena, page, folder, query, out));
        token = field_string_or(page, "nextPageToken", "");
        /* The folder's own marker has the empty name, which as `after` would mean the start. */
        const char *last =
            out->objects.count > 0 ? out->objects.items[out->objects.count - 1].name : "";
        if (!*token || *last) {
            out->next = *token ? last : NULL;
            return NULL;
        }
    }
    return error_new(arena, ERROR_UNAVAILABLE, "the store keeps sending pages with no file");
}

/* A 404 may also come from a missing bucket or a proxy, and only a listing tells those apart. */
static Error *explain_not_found(Arena *arena, const GcsClient *client, const StorageTarget *target,
                                Error *not_found)
{
    const char *key = target->place.path;
    json_t *page = NULL;
    Error *error = fetch_page(arena, client, target, key, NULL, 1, NULL, &page);
    const json_t *first = error ? NULL : json_array_get(field_get(page, "items"), 0);
    bool is_absent = first ? !text_equal(field_string_or(first, "name", NULL), key)
                           : !error && !*field_string_or(page, "nextPageToken", "");
    return is_absent ? error_new(arena, ERROR_NO_SUCH_OBJECT, "there is no such file")
                     : as_outage(not_found);
}

static Error *send_to_object(Arena *arena, const GcsClient *client, const StorageTarget *target,
                             GcsRequest request, Bytes *out)
{
    TRY(object_check_named(arena, &target->place));
    request.path = arena_printf(arena, "/storage/v1/b/%s/o/%s", target->place.bucket,
                                url_encode(arena, target->place.path, ""));
    request.tells_denial = true;
    Error *error = gcs_send(arena, client, target->keys, &request, out);
    return error_is(error, ERROR_NO_SUCH_ROUTE) ? explain_not_found(arena, client, target, error)
                                                : error;
}

static Error *read_object(Arena *arena, void *self, const StorageTarget *target, size_t limit_bytes,
                          Bytes *out)
{
    NameValue query = {"alt", "media"};
    GcsRequest request = {.method = "GET",
                          .query = {.items = &query, .count = 1},
                          .limit_bytes = MAX(limit_bytes, 1)};
    TRY_IN(arena, send_to_object(arena, self, target, request, out), "could not read \"%s\"",
           target->place.text);
    return NULL;
}

/* The precondition is what lets Google call an upload safe to repeat. */
static Error *upload(Arena *arena, const GcsClient *client, const StorageTarget *target,
                     Bytes content)
{
    TRY(object_check_named(arena, &target->place));
    NameValue query[] = {
        {"uploadType", "media"}, {"name", target->place.path}, {"ifGenerationMatch", "0"}};
    GcsRequest request = {
        .method = "POST",
        .path = arena_printf(arena, "/upload/storage/v1/b/%s/o", target->place.bucket),
        .query = {.items = query, .count = COUNT_OF(query)},
        .body = content,
        .tells_denial = target->keys != NULL};
    Bytes reply;
    Error *error = gcs_send(arena, client, target->keys, &request, &reply);
    if (error) {
        return error->kind == ERROR_ALREADY_EXISTS ? error : as_outage(error);
    }
    json_t *stored;
    if (json_parse_object(arena, reply, &stored) ||
        !text_equal(field_string_or(stored, "name", NULL), target->place.path)) {
        return error_new(arena, ERROR_UNAVAILABLE, "the store did not say what it had stored");
    }
    const char *md5 = text_base64(arena, digest_md5(arena, content));
    return !*md5 || text_equal(field_string_or(stored, "md5Hash", md5), md5)
               ? NULL
               : error_new(arena, ERROR_UNAVAILABLE, "the store got other bytes than were sent");
}

static Error *write_object(Arena *arena, void *self, const StorageTarget *target, Bytes content)
{
    TRY_IN(arena, upload(arena, self, target, content), "could not write \"%s\"",
           target->place.text);
    return NULL;
}

static Error *remove_object(Arena *arena, void *self, const StorageTarget *target)
{
    Bytes reply;
    Error *error = send_to_object(arena, self, target, (GcsRequest){.method = "DELETE"}, &reply);
    return error && error->kind != ERROR_NO_SUCH_OBJECT
               ? error_prefixed(arena, error, "could not delete \"%s\"", target->place.text)
               : NULL;
}

static bool has_own_keys(void *self)
{
    const GcsClient *client = self;
    return !client->tokens || renewer_has_source(client->tokens);
}

static bool finds_keys(Arena *arena, const NameValues *keys, const Location *place)
{
    (void)arena, (void)place;
    return name_values_get(keys, GCS_TOKEN_PROPERTY) != NULL;
}

static void offer_settings(Arena *arena, void *self, const Location *root, json_t *defaults)
{
    (void)arena, (void)root;
    const GcsClient *client = self;
    json_put_string(defaults, "gcs.service.host", client->is_google ? NULL : client->url);
}

Error *gcs_driver_new(Arena *arena, HttpClient *http, const GcsOptions *options, StorageDriver *out)
{
    const char *emulator =
        options->endpoint ? NULL : environment_text(arena, "STORAGE_EMULATOR_HOST");
    const char *given = options->endpoint;
    if (emulator) {
        given = arena_printf(arena, "%s%s", strstr(emulator, "://") ? "" : "http://", emulator);
    }
    HttpUrl url;
    TRY_IN(arena, endpoint_parse(arena, given ? given : "https://storage.googleapis.com", &url),
           "%s", emulator ? "STORAGE_EMULATOR_HOST" : "--gcs-endpoint");
    /* Some of Google's libraries want the API's path in it, and others do not. */
    url.path = text_equal(url.path, "/storage/v1") ? "" : url.path;
    GcsClient *client = ARENA_NEW(arena, GcsClient);
    *client = (GcsClient){http, endpoint_text(arena, &url), url.authority, .is_google = !given};
    if (!emulator) {
        TRY_IN(arena, oauth_check_url(arena, client->url), "--gcs-endpoint");
        client->tokens = gcs_tokens_new(arena, http, options, false);
    }
    *out = (StorageDriver){.self = client,
                           .read = read_object,
                           .write = write_object,
                           .remove = remove_object,
                           .list_objects = list_objects,
                           .has_own_keys = has_own_keys,
                           .finds_keys = finds_keys,
                           .offer_settings = offer_settings};
    return NULL;
}
