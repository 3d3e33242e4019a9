#include "storage/s3/s3_tickets.h"

#include <inttypes.h>
#include <openssl/crypto.h>

#include "base/buffer.h"
#include "base/digest.h"
#include "base/system/clock.h"
#include "base/text.h"
#include "base/time/timestamp.h"
#include "storage/s3/s3_delete.h"
#include "storage/xml.h"

#define LIFE_MS (5 * MINUTE_MS)

/* The prefix keeps it from ever being a part of Amazon's signature. */
static Error *seal(Arena *arena, const S3Signer *signer, const char *content, const char **out)
{
    const IssuedKeys *issued = NULL;
    TRY(aws_keys_get(arena, signer->client->credentials, &issued, NULL));
    const char *key = arena_printf(arena, "freshberg ticket %s", issued->keys.secret_access_key);
    *out = text_hex(arena, digest_hmac_sha256(arena, bytes_of(key), bytes_of(content)));
    return NULL;
}

/* Its content is a line for its expiry, and one for each folder. */
Error *s3_ticket_write(Arena *arena, const S3Signer *signer, const char *bucket,
                       const StorageFolders *folders, const char **out)
{
    TextList lines = {0};
    LIST_PUSH(arena, &lines, arena_printf(arena, "%" PRId64, clock_wall_ms() + LIFE_MS));
    LIST_EACH (folder, folders) {
        if (folder->is_writable && text_equal(folder->place.bucket, bucket)) {
            LIST_PUSH(arena, &lines, folder->place.canonical);
        }
    }
    if (lines.count == 1) {
        return error_new(arena, ERROR_FORBIDDEN,
                         "it deletes in a bucket where you may change nothing");
    }
    const char *content = text_base64(arena, bytes_of(text_join(arena, &lines, "\n")));
    const char *mac = NULL;
    TRY(seal(arena, signer, content, &mac));
    *out = arena_printf(arena, "%s.%s", mac, content);
    return NULL;
}

static Error *read_ticket(Arena *arena, const S3Signer *signer, const char *ticket,
                          StorageFolders *out)
{
    size_t length = strcspn(ticket, ".");
    const char *content = ticket + length + (ticket[length] == '.');
    const char *mac = NULL;
    TRY(seal(arena, signer, content, &mac));
    TextList lines = text_split(arena, text_from_base64(arena, content).data, '\n');
    int64_t expires_at_ms;
    if (length != strlen(mac) || CRYPTO_memcmp(ticket, mac, length) != 0 ||
        !text_to_int64(lines.items[0], &expires_at_ms) || expires_at_ms < clock_wall_ms()) {
        return error_new(arena, ERROR_FORBIDDEN,
                         "its ticket has expired, or was not made with this server's storage keys; "
                         "have the request signed again");
    }
    for (size_t i = 1; i < lines.count; i++) {
        StorageFolder folder = {.is_writable = true};
        TRY(location_parse(arena, lines.items[i], &folder.place));
        LIST_PUSH(arena, out, folder);
    }
    return NULL;
}

static Bytes describe(Arena *arena, const StorageRemovals *removals)
{
    Buffer answer = {.arena = arena};
    buffer_add_text(&answer, "<DeleteResult xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">");
    LIST_EACH (removal, removals) {
        const char *key = xml_escape(arena, (*removal)->target.place.path);
        const Error *error = (*removal)->error;
        if (error) {
            buffer_printf(&answer,
                          "<Error><Key>%s</Key><Code>%s</Code><Message>%s</Message></Error>", key,
                          error->kind == ERROR_FORBIDDEN ? "AccessDenied" : "InternalError",
                          xml_escape(arena, error->message));
        } else {
            buffer_printf(&answer, "<Deleted><Key>%s</Key></Deleted>", key);
        }
    }
    buffer_add_text(&answer, "</DeleteResult>");
    return buffer_bytes(&answer);
}

Error *s3_ticket_delete(Arena *arena, const S3Signer *signer, const char *ticket, Bytes body,
                        Bytes *out)
{
    StorageFolders folders = {0};
    TRY(read_ticket(arena, signer, ticket, &folders));
    UnderstoodRequest request = {.bucket = folders.count > 0 ? folders.items[0].place.bucket : ""};
    TRY(client_request_read_deletion(arena, arena_text(arena, body), &request));
    TRY(client_request_check(arena, &request, &folders));
    StorageRemovals removals = {0};
    LIST_EACH (touched, &request.keys) {
        StorageRemoval *removal = ARENA_NEW(arena, StorageRemoval);
        removal->target.place =
            (Location){SCHEME_S3, touched->bucket, touched->key,
                       .text = arena_printf(arena, "s3://%s/%s", touched->bucket, touched->key)};
        LIST_PUSH(arena, &removals, removal);
    }
    s3_delete_many(arena, signer->client, &removals);
    *out = describe(arena, &removals);
    return NULL;
}
