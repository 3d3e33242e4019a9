#include "storage/s3/s3_client_request.h"

#include "base/buffer.h"
#include "base/digest.h"
#include "base/text.h"
#include "base/url.h"
#include "storage/objects.h"
#include "storage/xml.h"

#define REFUSAL(arena, ...) error_new(arena, ERROR_FORBIDDEN, __VA_ARGS__)

/* 1,000 keys of 1,024 bytes, which may be escaped. */
#define DELETION_MAX_BYTES (4 * MIB)

typedef enum {
    READ_OBJECT,
    WRITE_OBJECT,
    LIST_OBJECTS,
    DELETE_OBJECTS,
} Effect;

/* Each list of names has a space at both ends. */
typedef struct {
    const char *method;
    const char *required; /* The parameter that tells it from the later rows, or NULL. */
    const char *optional;
    Effect effect;
} Operation;

static const Operation operations[] = {
    {"GET", "uploadId", " max-parts part-number-marker ", WRITE_OBJECT},
    {"GET", NULL, " partNumber ", READ_OBJECT},
    {"HEAD", NULL, " partNumber ", READ_OBJECT},
    {"PUT", "uploadId", " partNumber ", WRITE_OBJECT},
    {"PUT", NULL, " ", WRITE_OBJECT},
    {"POST", "uploads", " ", WRITE_OBJECT},
    {"POST", "uploadId", " ", WRITE_OBJECT},
    {"DELETE", NULL, " uploadId ", WRITE_OBJECT},
    {"GET", NULL,
     " prefix list-type delimiter max-keys continuation-token start-after marker encoding-type "
     "fetch-owner ",
     LIST_OBJECTS},
    {"POST", "delete", " ", DELETE_OBJECTS},
};

/* What the names of the allowed x-amz- headers start with. The others set permissions, locks or
 * tags, which vended keys cannot either. */
static const char *const allowed_headers[] = {"api-version",
                                              "checksum-",
                                              "content-sha256",
                                              "copy-source",
                                              "decoded-content-length",
                                              "expected-bucket-owner",
                                              "meta-",
                                              "metadata-directive",
                                              "mp-object-size",
                                              "request-payer",
                                              "sdk-checksum-algorithm",
                                              "server-side-encryption",
                                              "storage-class",
                                              "te",
                                              "trailer",
                                              "user-agent"};

/* In a path a plus is a plus. */
static Error *decode_path(Arena *arena, const char *encoded, const char **out)
{
    TextList pieces = text_split(arena, encoded, '+');
    return url_decode(arena, text_join(arena, &pieces, "%2B"), out);
}

/* Some store or proxy on the way may trim a segment, decode it again, or split it at a backslash.
 */
static Error *check_key(Arena *arena, const char *key)
{
    const char *twice;
    const char *spellings[] = {key, decode_path(arena, key, &twice) ? key : twice};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        TextList segments = text_split(arena, spellings[i], '/');
        LIST_EACH (segment, &segments) {
            TextList parts = text_split(arena, *segment, '\\');
            LIST_EACH (part, &parts) {
                const char *name =
                    text_trim(arena, arena_text(arena, (Bytes){*part, strcspn(*part, ";")}));
                if (text_equal(name, ".") || text_equal(name, "..")) {
                    return REFUSAL(arena, "a key has a \"%s\" segment", name);
                }
            }
        }
    }
    for (const char *at = key; *at; at++) {
        if ((unsigned char)*at < ' ' || *at == 0x7F) {
            return REFUSAL(arena, "a key holds a control character");
        }
    }
    return *key == '/' || strstr(key, "//") ? REFUSAL(arena, "a key has an empty segment") : NULL;
}

static Error *add_key(Arena *arena, TouchedKey key, UnderstoodRequest *out)
{
    LIST_PUSH(arena, &out->keys, key);
    return check_key(arena, key.key);
}

/* From `bucket/key`, still encoded. */
static Error *split_path(Arena *arena, const char *path, TouchedKey *out)
{
    size_t length = strcspn(path, "/");
    out->bucket = arena_text(arena, (Bytes){path, length});
    return decode_path(arena, path + length + (path[length] == '/'), &out->key);
}

/* Sets the scheme, the authority and the path that get signed. */
static Error *read_address(Arena *arena, const StoreAddresses *store, const char *address,
                           TouchedKey *out_target, UnderstoodRequest *out)
{
    const char *after_scheme = strstr(address, "://");
    const char *path = after_scheme ? after_scheme + 3 + strcspn(after_scheme + 3, "/") : address;
    HttpUrl url;
    TRY(http_url_parse(arena, arena_text(arena, (Bytes){address, (size_t)(path - address)}), &url));
    out->scheme = url.scheme;
    out->request.authority = url.authority;
    LIST_EACH (endpoint, &store->endpoints) {
        const char *rest = text_after(path, endpoint->path);
        if (url.has_user || !text_equal(url.scheme, endpoint->scheme) || !rest ||
            (*rest && *rest != '/')) {
            continue;
        }
        rest += *rest == '/';
        const char *suffix = arena_printf(arena, ".%s", endpoint->authority);
        if (text_equal(url.authority, endpoint->authority)) {
            TRY(split_path(arena, rest, out_target));
            out->request.path =
                arena_printf(arena, "%s/%s%s%s", endpoint->path, out_target->bucket,
                             *out_target->key ? "/" : "", url_encode(arena, out_target->key, "/"));
            return NULL;
        }
        if (store->has_virtual_hosts && text_ends_with(url.authority, suffix)) {
            out_target->bucket =
                arena_text(arena, (Bytes){url.authority, strlen(url.authority) - strlen(suffix)});
            TRY(decode_path(arena, rest, &out_target->key));
            out->request.path = arena_printf(arena, "%s/%s", endpoint->path,
                                             url_encode(arena, out_target->key, "/"));
            return NULL;
        }
    }
    return REFUSAL(arena, "it goes to %s://%s, which is not the warehouse's store", url.scheme,
                   text_shorten(arena, url.authority, 100));
}

static Error *read_query(Arena *arena, const char *query, NameValues *out)
{
    TextList pairs = *query ? text_split(arena, query, '&') : (TextList){0};
    LIST_EACH (pair, &pairs) {
        size_t length = strcspn(*pair, "=");
        NameValue parameter = {.name = arena_text(arena, (Bytes){*pair, length})};
        TRY(url_decode(arena, *pair + length + ((*pair)[length] == '='), &parameter.value));
        if (name_values_get(out, parameter.name)) {
            return REFUSAL(arena, "it repeats the parameter \"%s\"",
                           text_shorten(arena, parameter.name, 64));
        }
        /* Some SDKs name the operation in this one, which no store needs. */
        if (!text_equal(parameter.name, "x-id")) {
            LIST_PUSH(arena, out, parameter);
        }
    }
    return NULL;
}

static Error *find_effect(Arena *arena, const char *method, bool has_key, const NameValues *query,
                          Effect *out)
{
    for (const Operation *row = operations; row < operations + COUNT_OF(operations); row++) {
        if (!text_equal(method, row->method) ||
            has_key != (row->effect == READ_OBJECT || row->effect == WRITE_OBJECT) ||
            (row->required && !name_values_get(query, row->required))) {
            continue;
        }
        LIST_EACH (parameter, query) {
            if (!text_equal(parameter->name, row->required) &&
                (strchr(parameter->name, ' ') ||
                 !strstr(row->optional, arena_printf(arena, " %s ", parameter->name)))) {
                return REFUSAL(arena, "it has the parameter \"%s\"",
                               text_shorten(arena, parameter->name, 64));
            }
        }
        *out = row->effect;
        return NULL;
    }
    return REFUSAL(arena, "it does not read, write, list or delete files");
}

static bool is_allowed_header(const char *name, const char *value)
{
    if (text_equal(name, "acl")) {
        return text_equal(value, "private") || text_equal(value, "bucket-owner-full-control");
    }
    bool is_allowed = false;
    for (size_t i = 0; i < COUNT_OF(allowed_headers); i++) {
        is_allowed |= text_after(name, allowed_headers[i]) != NULL;
    }
    /* MinIO would unpack the file, to keys of the archive's choosing. */
    return is_allowed && !strstr(name, "snowball");
}

/* Keeps those that get signed: the store's own, and the body's checksum. */
static Error *read_header(Arena *arena, const NameValue *given, AwsRequest *out)
{
    const char *name = text_lower(arena, given->name);
    const char *own_name = text_after(name, "x-amz-");
    if ((!own_name && !text_equal(name, "content-md5")) || text_equal(own_name, "date")) {
        return NULL;
    }
    Buffer value = {.arena = arena};
    bool is_plain = !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.")];
    for (const char *at = text_trim(arena, given->value); *at; at++) {
        is_plain &= *at >= ' ' && *at <= '~';
        if (*at != ' ' || at[1] != ' ') {
            buffer_add_char(&value, *at);
        }
    }
    if (!is_plain || name_values_get(&out->headers, name) ||
        (own_name && !is_allowed_header(own_name, buffer_text(&value)))) {
        return REFUSAL(arena, "it has the header \"%s\", or repeats it",
                       text_shorten(arena, name, 64));
    }
    if (text_equal(own_name, "content-sha256")) {
        out->body_hash = buffer_text(&value);
    } else {
        LIST_PUSH(arena, &out->headers, (NameValue){name, buffer_text(&value)});
    }
    return NULL;
}

static Error *add_copy_source(Arena *arena, const char *source, UnderstoodRequest *out)
{
    /* Stores disagree about a plus, a signature about the number of spaces, and the rest would name
     * a version or end the path. */
    if (strpbrk(source, "+ ?#")) {
        return REFUSAL(arena, "its copy source names a version, or is not percent-encoded");
    }
    TouchedKey key = {0};
    TRY(split_path(arena, source + (*source == '/'), &key));
    return add_key(arena, key, out);
}

/* Or they would take the place of the header that keeps an upload from becoming a copy. */
static Error *check_copies_nothing(Arena *arena, const NameValues *headers)
{
    LIST_EACH (header, headers) {
        if (text_after(header->name, "x-amz-copy-source")) {
            return REFUSAL(arena, "it has the header \"%s\", but no copy source",
                           text_shorten(arena, header->name, 64));
        }
    }
    return NULL;
}

/* Only the plain form, on which all parsers agree. */
Error *client_request_read_deletion(Arena *arena, const char *body, UnderstoodRequest *out)
{
    if (strlen(body) > DELETION_MAX_BYTES) {
        return REFUSAL(arena, "its body is over %s", text_from_size(arena, DELETION_MAX_BYTES));
    }
    XmlDocument document = xml_read(arena, bytes_of(body));
    bool is_plain = text_equal(document.root, "Delete") && !document.has_mixed_content &&
                    !strstr(body, "<!") && !strstr(body + 1, "<?");
    LIST_EACH (leaf, &document.leaves) {
        bool is_key = leaf->depth == 3 && text_equal(leaf->name, "Key");
        is_plain &= is_key || (leaf->depth == 2 && text_equal(leaf->name, "Quiet"));
        TRY(is_key ? add_key(arena, (TouchedKey){out->bucket, leaf->text, true}, out) : NULL);
    }
    /* Or the client could send another list with the same signature. */
    out->request.body_hash = text_hex(arena, digest_sha256(arena, bytes_of(body)));
    return is_plain && out->keys.count > 0 && out->keys.count <= STORAGE_BATCH_SIZE
               ? NULL
               : REFUSAL(arena,
                         "its body is not a plain list of up to 1,000 keys, with no versions");
}

static Error *read_request(Arena *arena, const StoreAddresses *store, const ClientRequest *request,
                           UnderstoodRequest *out)
{
    *out = (UnderstoodRequest){.request.method = request->method};
    if (strchr(request->uri, '#')) {
        return REFUSAL(arena, "its URL has a fragment");
    }
    size_t length = strcspn(request->uri, "?");
    TouchedKey target = {.key = ""};
    TRY(read_address(arena, store, arena_text(arena, (Bytes){request->uri, length}), &target, out));
    NameValues query = {0};
    TRY(read_query(arena, request->uri + length + (request->uri[length] == '?'), &query));
    out->request.query = http_query(arena, &query);
    Effect effect = READ_OBJECT;
    TRY(find_effect(arena, request->method, *target.key, &query, &effect));
    NameValues *headers = &out->request.headers;
    LIST_EACH (header, &request->headers) {
        TRY(read_header(arena, header, &out->request));
    }
    if (!out->request.body_hash) {
        out->request.body_hash = name_values_get(headers, "x-amz-trailer")
                                     ? "STREAMING-UNSIGNED-PAYLOAD-TRAILER"
                                     : "UNSIGNED-PAYLOAD";
    }
    const char *source = name_values_get(headers, "x-amz-copy-source");
    TRY(source ? add_copy_source(arena, source, out) : check_copies_nothing(arena, headers));
    out->bucket = target.bucket;
    out->is_batch_delete = effect == DELETE_OBJECTS;
    if (out->is_batch_delete) {
        TRY(source ? REFUSAL(arena, "it both copies and deletes") : NULL);
        return request->body ? client_request_read_deletion(arena, request->body, out) : NULL;
    }
    const char *prefix = name_values_get(&query, "prefix");
    target.key = prefix ? prefix : target.key;
    target.is_write = effect == WRITE_OBJECT;
    out->is_object_read = effect == READ_OBJECT;
    return add_key(arena, target, out);
}

Error *client_request_read(Arena *arena, const StoreAddresses *store, const ClientRequest *request,
                           UnderstoodRequest *out)
{
    Error *error = read_request(arena, store, request, out);
    return error ? REFUSAL(arena, "%s", error->message) : NULL;
}

Error *client_request_check(Arena *arena, const UnderstoodRequest *request,
                            const StorageFolders *folders)
{
    LIST_EACH (touched, &request->keys) {
        bool is_inside = false;
        bool is_writable = false;
        LIST_EACH (folder, folders) {
            bool holds = text_equal(folder->place.bucket, touched->bucket) &&
                         text_after(touched->key, object_key_in(arena, &folder->place, ""));
            is_inside |= holds;
            is_writable |= holds && folder->is_writable;
        }
        if (!is_inside || (touched->is_write && !is_writable)) {
            return REFUSAL(
                arena,
                is_inside ? "it changes \"s3://%s/%s\", which you may only read"
                          : "it reaches \"s3://%s/%s\", which is outside the table's locations",
                text_shorten(arena, touched->bucket, 100), text_shorten(arena, touched->key, 300));
        }
    }
    return NULL;
}
