#include "storage/s3/s3_list.h"

#include "base/text.h"
#include "base/time/timestamp.h"
#include "base/url.h"
#include "storage/objects.h"
#include "storage/xml.h"

#define PAGE_LIMIT_BYTES (16 * MIB)

enum {
    /* A versioned bucket sends empty pages while it skips deleted objects, but not for ever. */
    MAX_EMPTY_PAGES = 1000
};

static NameValues parameters_for(Arena *arena, const Location *folder, const StorageQuery *query,
                                 const char *token)
{
    NameValues all = {0};
    LIST_PUSH(arena, &all, (NameValue){"list-type", "2"});
    LIST_PUSH(arena, &all, (NameValue){"encoding-type", "url"});
    LIST_PUSH(arena, &all, (NameValue){"prefix", object_key_in(arena, folder, query->prefix)});
    LIST_PUSH(arena, &all, (NameValue){"max-keys", arena_printf(arena, "%zu", query->page_size)});
    /* MinIO refuses a start that lacks the prefix, and one before the prefix changes nothing. */
    if (token) {
        LIST_PUSH(arena, &all, (NameValue){"continuation-token", token});
    } else if (*query->after && text_after(query->after, query->prefix)) {
        LIST_PUSH(arena, &all,
                  (NameValue){"start-after", object_key_in(arena, folder, query->after)});
    }
    return all;
}

static Error *fetch_page(Arena *arena, const S3Client *client, const S3Request *request,
                         XmlDocument *out)
{
    Bytes reply;
    Error *error = s3_send(arena, client, request, &reply);
    if (error_is(error, ERROR_NO_SUCH_OBJECT)) {
        return error_new(arena, ERROR_UNAVAILABLE,
                         "the store took the bucket's name for a file's; leave the bucket out of "
                         "--s3-endpoint");
    }
    if (error) {
        error->kind = error->kind == ERROR_FORBIDDEN ? ERROR_FORBIDDEN : ERROR_UNAVAILABLE;
        return error;
    }
    *out = xml_read(arena, reply);
    if (!text_equal(out->root, "ListBucketResult")) {
        return error_new(
            arena, ERROR_UNAVAILABLE,
            "%s did not answer with a listing; check that --s3-endpoint is the address "
            "of an S3 API",
            client->endpoint.authority);
    }
    return NULL;
}

static Error *read_objects(Arena *arena, const XmlDocument *page, const Location *folder,
                           const StorageQuery *query, ObjectPage *out)
{
    bool is_encoded = text_equal(xml_find(page, "EncodingType"), "url");
    const char *start = object_key_in(arena, folder, "");
    LIST_EACH (leaf, &page->leaves) {
        const char *key = leaf->text;
        if (!text_equal(leaf->name, "Key") || (is_encoded && url_decode(arena, key, &key))) {
            continue;
        }
        StoredObject object = {.name = text_after(key, start)};
        const char *modified = xml_find_beside(page, leaf, "LastModified");
        if (!object.name || !text_after(object.name, query->prefix)) {
            continue;
        }
        /* Such a store would send the same page for ever. */
        if (*query->after && text_equal(object.name, query->after)) {
            return error_new(arena, ERROR_UNAVAILABLE, "the store ignores where a listing starts");
        }
        if (!modified || timestamp_parse(arena, modified, &object.modified_ms)) {
            return error_new(arena, ERROR_UNAVAILABLE, "the store listed \"%s\" with no valid time",
                             text_shorten(arena, key, 300));
        }
        object.is_folder =
            text_ends_with(key, "/") && text_equal(xml_find_beside(page, leaf, "Size"), "0");
        LIST_PUSH(arena, &out->objects, object);
    }
    return NULL;
}

Error *s3_list(Arena *arena, void *self, const StorageTarget *target, const StorageQuery *query,
               ObjectPage *out)
{
    const S3Client *client = self;
    const Location *folder = &target->place;
    if (strcmp(query->after, query->prefix) > 0 && !text_after(query->after, query->prefix)) {
        return NULL;
    }
    const char *token = NULL;
    for (int pages = 0; pages < MAX_EMPTY_PAGES; pages++) {
        S3Request request = {.method = "GET",
                             .bucket = folder->bucket,
                             .key = "",
                             .query = parameters_for(arena, folder, query, token),
                             .limit_bytes = PAGE_LIMIT_BYTES,
                             .tells_denial = true,
                             .keys = target->keys};
        XmlDocument page;
        TRY(fetch_page(arena, client, &request, &page));
        TRY(read_objects(arena, &page, folder, query, out));
        if (!text_equal(xml_find(&page, "IsTruncated"), "true")) {
            return NULL;
        }
        /* The folder's own marker has the empty name, which as `after` would mean the start. */
        if (out->objects.count > 0 && *out->objects.items[out->objects.count - 1].name) {
            out->next = out->objects.items[out->objects.count - 1].name;
            return NULL;
        }
        const char *next = xml_find(&page, "NextContinuationToken");
        if (!next || !*next || text_equal(next, token)) {
            return error_new(arena, ERROR_UNAVAILABLE,
                             "the store did not say where the listing goes on");
        }
        token = next;
    }
    return error_new(arena, ERROR_UNAVAILABLE, "the store keeps sending pages with no file");
}
