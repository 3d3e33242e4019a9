#include "storage/s3/s3_delete.h"

#include "base/buffer.h"
#include "base/text.h"
#include "storage/xml.h"

#define REPLY_LIMIT_BYTES (16 * MIB)

static Error *could_not_delete(Arena *arena, const Error *cause, const Location *place)
{
    return error_prefixed(arena, cause, "could not delete \"%s\"", place->text);
}

Error *s3_delete(Arena *arena, const S3Client *client, const StorageTarget *target)
{
    const Location *place = &target->place;
    Bytes reply;
    S3Request request = {.method = "DELETE", .tells_denial = true};
    Error *error = s3_send_to_object(arena, client, target, request, &reply);
    return error && !error_is(error, ERROR_NO_SUCH_OBJECT) ? could_not_delete(arena, error, place)
                                                           : NULL;
}

/* XML cannot hold U+FFFE or U+FFFF, and one such key would fail its whole batch. */
static bool fits_in_a_batch(const char *key)
{
    return *key && !strstr(key, "\xEF\xBF\xBE") && !strstr(key, "\xEF\xBF\xBF");
}

static Bytes request_body(Arena *arena, const StorageRemovals *batch)
{
    Buffer body = {.arena = arena};
    buffer_add_text(&body, "<Delete xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">");
    LIST_EACH (removal, batch) {
        buffer_printf(&body, "<Object><Key>%s</Key></Object>",
                      xml_escape(arena, (*removal)->target.place.path));
    }
    buffer_add_text(&body, "<Quiet>true</Quiet></Delete>");
    return buffer_bytes(&body);
}

/* `code` is a leaf of one <Error> of the reply. */
static Error *note_refusal(Arena *arena, const XmlDocument *reply, const XmlLeaf *code,
                           const StorageRemovals *batch)
{
    const char *key = xml_find_beside(reply, code, "Key");
    const char *message = xml_find_beside(reply, code, "Message");
    bool is_denied = text_equal(code->text, "AccessDenied");
    Error *cause = error_new(arena, is_denied ? ERROR_FORBIDDEN : ERROR_UNAVAILABLE,
                             "the store answered %s (%s)%s", text_shorten(arena, code->text, 64),
                             text_shorten(arena, message ? message : code->text, 300),
                             is_denied ? "; allow DeleteObject to the server's keys" : "");
    bool is_known = false;
    LIST_EACH (removal, batch) {
        if (text_equal((*removal)->target.place.path, key)) {
            (*removal)->error = could_not_delete(arena, cause, &(*removal)->target.place);
            is_known = true;
        }
    }
    return is_known ? NULL : cause;
}

/* An error stands for every file of the batch. */
static Error *delete_batch(Arena *arena, const S3Client *client, const StorageRemovals *batch)
{
    NameValue query = {"delete", ""};
    S3Request request = {.method = "POST",
                         .bucket = batch->items[0]->target.place.bucket,
                         .key = "",
                         .query = {.items = &query, .count = 1},
                         .body = request_body(arena, batch),
                         .limit_bytes = REPLY_LIMIT_BYTES,
                         .tells_denial = true,
                         .may_be_unknown = true};
    Bytes body;
    TRY(s3_send(arena, client, &request, &body));
    XmlDocument reply = xml_read(arena, body);
    if (!text_equal(reply.root, "DeleteResult")) {
        return error_new(arena, ERROR_UNAVAILABLE, "the store did not say what it had deleted");
    }
    LIST_EACH (leaf, &reply.leaves) {
        if (text_equal(leaf->name, "Code") && !text_equal(leaf->text, "NoSuchKey")) {
            TRY(note_refusal(arena, &reply, leaf, batch));
        }
    }
    return NULL;
}

/* An outage would cost each file its own retries, so the first one fails the rest. */
static void delete_each(Arena *arena, const S3Client *client, const StorageRemovals *removals)
{
    Error *last = NULL;
    LIST_EACH (removal, removals) {
        if (!error_is(last, ERROR_UNAVAILABLE)) {
            last = s3_delete(arena, client, &(*removal)->target);
        }
        (*removal)->error = last;
    }
}

void s3_delete_many(Arena *arena, const S3Client *client, const StorageRemovals *removals)
{
    StorageRemovals batch = {0};
    StorageRemovals singles = {0};
    LIST_EACH (removal, removals) {
        StorageRemovals *list = fits_in_a_batch((*removal)->target.place.path) ? &batch : &singles;
        LIST_PUSH(arena, list, *removal);
    }
    Error *error = batch.count > 0 ? delete_batch(arena, client, &batch) : NULL;
    if (error_is(error, ERROR_METHOD_NOT_ALLOWED)) {
        delete_each(arena, client, &batch);
    } else if (error) {
        error->kind = error->kind == ERROR_FORBIDDEN ? ERROR_FORBIDDEN : ERROR_UNAVAILABLE;
        LIST_EACH (removal, &batch) {
            (*removal)->error = could_not_delete(arena, error, &(*removal)->target.place);
        }
    }
    delete_each(arena, client, &singles);
}
