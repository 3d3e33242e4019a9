#include <inttypes.h>

#include "base/buffer.h"
#include "base/json/json_writer.h"
#include "base/system/clock.h"
#include "base/system/log.h"
#include "base/time/timestamp.h"
#include "storage/gcs/gcs_request.h"
#include "storage/gcs/gcs_tokens.h"
#include "storage/objects.h"

enum {
    MAX_BOUNDARY_RULES = 10
};

typedef struct {
    HttpClient *http;
    const char *url;
    Renewer *tokens;
} Downscoper;

/* As a literal of the Common Expression Language. A location has no control character. Google's
 * own libraries percent-encode a boundary twice, so it must mean the same if it is decoded again.
 */
static const char *quoted(Arena *arena, const char *text)
{
    Buffer literal = {.arena = arena};
    buffer_add_char(&literal, '\'');
    for (const char *at = text; *at; at++) {
        if (strchr("'\\%+", *at)) {
            buffer_printf(&literal, "\\x%02x", (unsigned)*at);
        } else {
            buffer_add_char(&literal, *at);
        }
    }
    buffer_add_char(&literal, '\'');
    return buffer_text(&literal);
}

/* A listing's resource is the bucket, so it is confined by its prefix. */
static void write_rule(Arena *arena, JsonWriter *writer, const StorageFolder *folder)
{
    const char *bucket = arena_printf(arena, "projects/_/buckets/%s", folder->place.bucket);
    const char *prefix = object_key_in(arena, &folder->place, "");
    write_object_start(writer, NULL);
    write_string(writer, "availableResource",
                 arena_printf(arena, "//storage.googleapis.com/%s", bucket));
    write_array_start(writer, "availablePermissions");
    write_string(writer, NULL,
                 folder->is_writable ? "inRole:roles/storage.objectUser"
                                     : "inRole:roles/storage.objectViewer");
    write_array_end(writer);
    write_object_start(writer, "availabilityCondition");
    write_string(
        writer, "expression",
        arena_printf(
            arena,
            "resource.name.startsWith(%s) || "
            "api.getAttribute('storage.googleapis.com/objectListPrefix', '').startsWith(%s)",
            quoted(arena, arena_printf(arena, "%s/objects/%s", bucket, prefix)),
            quoted(arena, prefix)));
    write_object_end(writer);
    write_object_end(writer);
}

static const char *access_boundary(Arena *arena, const StorageFolders *folders)
{
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_object_start(&writer, "accessBoundary");
    write_array_start(&writer, "accessBoundaryRules");
    LIST_EACH (folder, folders) {
        write_rule(arena, &writer, folder);
    }
    write_array_end(&writer);
    write_object_end(&writer);
    write_object_end(&writer);
    return json_written(&writer).data;
}

static Error *issue(Arena *arena, void *self, const char *principal, const StorageFolders *folders,
                    VendedKeys *out)
{
    (void)principal;
    const Downscoper *downscoper = self;
    if (folders->count > MAX_BOUNDARY_RULES) {
        return BAD_REQUEST(arena, "it has %zu locations, and Google confines a token to at most %d",
                           folders->count, MAX_BOUNDARY_RULES);
    }
    const void *current = NULL;
    TRY(renewer_get(arena, downscoper->tokens, &current, NULL));
    const AccessToken *own = current;
    NameValue form[] = {{"grant_type", TOKEN_EXCHANGE},
                        {"requested_token_type", ACCESS_TOKEN_TYPE},
                        {"options", access_boundary(arena, folders)},
                        {"subject_token_type", ACCESS_TOKEN_TYPE},
                        {"subject_token", own->text}};
    AccessToken token = {0};
    Error *error =
        oauth_request_token(arena, downscoper->http, downscoper->url, form, COUNT_OF(form), &token);
    if (error) {
        /* That is also its answer to a token that has been revoked. */
        if (error->kind == ERROR_BAD_REQUEST) {
            renewer_reject(downscoper->tokens, own);
        }
        return error_new(arena, ERROR_UNAVAILABLE, "could not have Google downscope a token: %s",
                         error->message);
    }
    /* It ends with the token that it was made from, and the answer need not say so. */
    int64_t expires_at_ms =
        MIN(MIN(token.expires_at_ms, own->expires_at_ms), clock_wall_ms() + HOUR_MS);
    NameValue config[] = {
        {GCS_TOKEN_PROPERTY, token.text},
        {"gcs.oauth2.token-expires-at", arena_printf(arena, "%" PRId64, expires_at_ms)}};
    *out = (VendedKeys){name_values_given(arena, config, COUNT_OF(config)), expires_at_ms};
    return NULL;
}

Error *gcs_issuer_new(Arena *arena, const StorageDriver *gcs, const GcsOptions *options,
                      KeyIssuer *out)
{
    const GcsClient *client = gcs->self;
    if (!client->tokens) {
        return BAD_REQUEST(
            arena, "--vend-credentials: the emulator of STORAGE_EMULATOR_HOST takes no tokens");
    }
    const char *url =
        options->sts_endpoint ? options->sts_endpoint : "https://sts.googleapis.com/v1/token";
    TRY_IN(arena, oauth_check_url(arena, url), "--gcs-sts-endpoint");
    Downscoper *downscoper = ARENA_NEW(arena, Downscoper);
    *downscoper =
        (Downscoper){client->http, url, gcs_tokens_new(arena, client->http, options, true)};
    LOG(LOG_INFO, "vending keys", LOG_TEXT("store", client->authority));
    *out = (KeyIssuer){downscoper, issue, "gcs.oauth2.refresh-credentials-endpoint",
                       "the bucket may lack uniform bucket-level access, which Google needs to "
                       "confine a token",
                       "either the store ignores access boundaries, or the bucket is public"};
    return NULL;
}
