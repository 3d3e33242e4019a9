#include "storage/s3/s3_client_delete.h"

#include "base/buffer.h"
#include "storage/s3/s3_delete.h"
#include "storage/xml.h"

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

Error *s3_client_delete(Arena *arena, const S3Client *client, const StorageFolders *folders,
                        Bytes body, Bytes *out)
{
    UnderstoodRequest request = {.bucket = folders->items[0].place.bucket};
    TRY(client_request_read_deletion(arena, arena_text(arena, body), &request));
    TRY(client_request_check(arena, &request, folders));
    StorageRemovals removals = {0};
    LIST_EACH (touched, &request.keys) {
        StorageRemoval *removal = ARENA_NEW(arena, StorageRemoval);
        removal->target.place =
            (Location){SCHEME_S3, touched->bucket, touched->key,
                       .text = arena_printf(arena, "s3://%s/%s", touched->bucket, touched->key)};
        LIST_PUSH(arena, &removals, removal);
    }
    s3_delete_many(arena, client, &removals);
    *out = describe(arena, &removals);
    return NULL;
}
