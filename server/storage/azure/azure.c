#include "storage/azure/azure.h"

#include "base/digest.h"
#include "base/text.h"
#include "base/url.h"
#include "storage/azure/azure_request.h"
#include "storage/azure/azure_tokens.h"
#include "storage/objects.h"
#include "storage/xml.h"

#define PAGE_LIMIT_BYTES (32 * MIB)

enum {
    /* Of a <Blob>, in <Blobs>, in the root. */
    BLOB_DEPTH = 3
};

static Error *send_to_blob(Arena *arena, const AzureClient *client, const StorageTarget *target,
                           AzureRequest request, HttpReply *out)
{
    TRY(object_check_named(arena, &target->place));
    request.path = arena_printf(arena, "%s/%s", target->place.bucket, target->place.path);
    return azure_send(arena, client, target, &request, out);
}

static Error *read_blob(Arena *arena, void *self, const StorageTarget *target, size_t limit_bytes,
                        Bytes *out)
{
    HttpReply reply;
    AzureRequest request = {
        .method = "GET", .limit_bytes = MAX(limit_bytes, 1), .tells_denial = true};
    TRY_IN(arena, send_to_blob(arena, self, target, request, &reply), "could not read \"%s\"",
           target->place.text);
    *out = reply.body;
    return NULL;
}

static Error *write_blob(Arena *arena, void *self, const StorageTarget *target, Bytes content)
{
    const char *md5 = text_base64(arena, digest_md5(arena, content));
    NameValue headers[] = {{"x-ms-blob-type", "BlockBlob"},
                           {"content-type", "application/octet-stream"},
                           {"content-md5", *md5 ? md5 : NULL},
                           {"if-none-match", "*"}};
    AzureRequest request = {.method = "PUT",
                            .headers = {.items = headers, .count = COUNT_OF(headers)},
                            .body = content,
                            .tells_denial = target->keys != NULL};
    HttpReply reply;
    TRY_IN(arena, send_to_blob(arena, self, target, request, &reply), "could not write \"%s\"",
           target->place.text);
    return NULL;
}

static Error *remove_blob(Arena *arena, void *self, const StorageTarget *target)
{
    HttpReply reply;
    AzureRequest request = {.method = "DELETE", .tells_denial = true};
    Error *error = send_to_blob(arena, self, target, request, &reply);
    return error && error->kind != ERROR_NO_SUCH_OBJECT
               ? error_prefixed(arena, error, "could not delete \"%s\"", target->place.text)
               : NULL;
}

/* Without a hierarchical namespace, a file may have a folder's name. */
static Error *remove_directory(Arena *arena, void *self, const StorageTarget *target)
{
    HttpReply reply;
    AzureRequest request = {.method = "HEAD", .tells_denial = true};
    Error *error = send_to_blob(arena, self, target, request, &reply);
    if (!error &&
        text_equal_ignoring_case(http_reply_header(&reply, "x-ms-meta-hdi_isfolder"), "true")) {
        error = remove_blob(arena, self, target);
    }
    return error_is(error, ERROR_NO_SUCH_OBJECT) || error_is(error, ERROR_BAD_REQUEST) ? NULL
                                                                                       : error;
}

/* `name` is the first leaf of its <Blob>. The blob's own metadata come last, and may have any name.
 */
static Error *read_entry(Arena *arena, const XmlDocument *page, const XmlLeaf *name,
                         const char *start, ObjectPage *out)
{
    const char *key = name->text;
    /* A name that XML cannot hold is percent-encoded. */
    TRY(name->has_attributes ? url_decode(arena, key, &key) : NULL);
    const char *modified = xml_find_beside(page, name, "Last-Modified");
    StoredObject object = {text_after(key, start), modified ? http_date_ms(modified) : -1, false};
    if (object.modified_ms < 0) {
        return BAD_REQUEST(arena, "the store listed \"%s\" with no valid time",
                           text_shorten(arena, key, 300));
    }
    object.is_folder =
        text_equal(xml_find_beside(page, name, "Content-Length"), "0") &&
        (text_ends_with(key, "/") ||
         text_equal(xml_find_beside(page, name, "ResourceType"), "directory") ||
         text_equal_ignoring_case(xml_find_beside(page, name, "hdi_isfolder"), "true"));
    if (object.name) {
        LIST_PUSH(arena, &out->objects, object);
    }
    return NULL;
}

static Error *list_page(Arena *arena, const AzureClient *client, const StorageTarget *target,
                        const StorageQuery *query, ObjectPage *out)
{
    const char *prefix = object_key_in(arena, &target->place, query->prefix);
    NameValue parameters[] = {{"restype", "container"},
                              {"comp", "list"},
                              {"include", "metadata"},
                              {"prefix", *prefix ? prefix : NULL},
                              {"marker", *query->after ? query->after : NULL},
                              {"maxresults", arena_printf(arena, "%zu", query->page_size)}};
    AzureRequest request = {.method = "GET",
                            .path = target->place.bucket,
                            .query = name_values_given(arena, parameters, COUNT_OF(parameters)),
                            .limit_bytes = PAGE_LIMIT_BYTES,
                            .tells_denial = true};
    HttpReply reply;
    TRY(azure_send(arena, client, target, &request, &reply));
    XmlDocument page = xml_read_records(arena, reply.body, BLOB_DEPTH);
    if (!text_equal(page.root, "EnumerationResults")) {
        return BAD_REQUEST(arena, "the answer is no listing; check that it comes from a Blob API");
    }
    const char *start = object_key_in(arena, &target->place, "");
    LIST_EACH (leaf, &page.leaves) {
        if (leaf->depth == BLOB_DEPTH + 1 && text_equal(leaf->name, "Name")) {
            TRY(read_entry(arena, &page, leaf, start, out));
        } else if (leaf->depth == 2 && text_equal(leaf->name, "NextMarker") && *leaf->text) {
            out->next = leaf->text;
        }
    }
    return text_equal(out->next, query->after)
               ? BAD_REQUEST(arena, "the store ignores where a listing starts")
               : NULL;
}

static Error *list_blobs(Arena *arena, void *self, const StorageTarget *target,
                         const StorageQuery *query, ObjectPage *out)
{
    Error *error = list_page(arena, self, target, query, out);
    if (error && error->kind != ERROR_FORBIDDEN) {
        error->kind = ERROR_UNAVAILABLE;
    }
    return error;
}

/* `orders.` would be the directory `orders`, which may be another table's. */
static Error *check_folder(Arena *arena, void *self, const StorageTarget *target)
{
    (void)self;
    const char *path = arena_printf(arena, "%s/", target->place.path);
    return strstr(path, "./") || strstr(path, " /")
               ? BAD_REQUEST(arena,
                             "cannot use location \"%s\": on Azure no folder's name may end in a "
                             "dot or a space",
                             target->place.text)
               : NULL;
}

static bool has_own_keys(void *self)
{
    const AzureClient *client = self;
    return !client->tokens || renewer_has_source(client->tokens);
}

static bool finds_keys(Arena *arena, const NameValues *keys, const Location *place)
{
    return azure_sas_among(arena, keys, place) != NULL;
}

static void offer_settings(Arena *arena, void *self, const Location *root, json_t *defaults)
{
    const AzureClient *client = self;
    if (client->has_endpoint) {
        /* Whatever its name says, Iceberg's Java client takes this for an address. */
        const char *url = endpoint_text(arena, &client->endpoint);
        json_put_string(defaults, arena_printf(arena, "adls.connection-string.%s", root->dfs_host),
                        url);
        json_put_string(defaults, arena_printf(arena, "adls.connection-string.%s", root->blob_host),
                        url);
    } else if (!text_ends_with(root->blob_host, ".blob.core.windows.net") &&
               !field_get(defaults, "adls.account-host")) {
        /* PyIceberg takes only the account's name from a location. */
        json_put_string(defaults, "adls.account-host", root->blob_host);
    }
}

Error *azure_driver_new(Arena *arena, HttpClient *http, const AzureOptions *options,
                        StorageDriver *out)
{
    AzureClient *client = ARENA_NEW(arena, AzureClient);
    *client = (AzureClient){.http = http, .has_endpoint = options->endpoint != NULL};
    TRY_IN(arena,
           options->endpoint ? endpoint_parse(arena, options->endpoint, &client->endpoint) : NULL,
           "--azure-endpoint");
    if (options->account_key && (options->client_id || options->client_secret)) {
        return BAD_REQUEST(arena, "give either --azure-account-key or --azure-client-id, not both");
    }
    if (options->account_key) {
        client->account_key = text_from_base64(arena, text_trim(arena, options->account_key));
        if (client->account_key.size == 0) {
            return BAD_REQUEST(arena, "--azure-account-key: it is not base64; give the key alone, "
                                      "and no connection string");
        }
    } else {
        TRY_IN(arena,
               options->endpoint ? oauth_check_url(arena, endpoint_text(arena, &client->endpoint))
                                 : NULL,
               "--azure-endpoint");
        client->tokens = azure_tokens_new(arena, http, options);
    }
    *out = (StorageDriver){.self = client,
                           .read = read_blob,
                           .write = write_blob,
                           .remove = remove_blob,
                           .check_folder = check_folder,
                           .list_objects = list_blobs,
                           .has_own_keys = has_own_keys,
                           .finds_keys = finds_keys,
                           .offer_settings = offer_settings,
                           .remove_directory = remove_directory};
    return NULL;
}
