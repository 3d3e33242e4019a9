/* Remote signing: the catalog signs a client's requests to S3, one at a time. */
#include "api/credentials.h"
#include "api/handlers.h"
#include "base/text.h"

enum {
    /* DeleteObjects takes 1,000 keys of 1,024 bytes, which may be escaped. */
    BODY_MAX_BYTES = 4 * MIB,
    URI_MAX_BYTES = 16 * KIB,
    MOST_HEADERS = 100,
};

static Error *read_headers(Arena *arena, const json_t *body, NameValues *out)
{
    json_t *headers;
    TRY(field_object(arena, body, "headers", &headers));
    const char *name;
    json_t *unused;
    json_object_foreach (headers, name, unused) {
        TextList values;
        TRY(field_strings(arena, headers, name, &values));
        if (out->count + values.count > MOST_HEADERS) {
            return BAD_REQUEST(arena, "a request to sign may have at most %d headers",
                               MOST_HEADERS);
        }
        LIST_EACH (value, &values) {
            LIST_PUSH(arena, out, (NameValue){name, *value});
        }
    }
    return NULL;
}

/* Its region is passed over: there is one store, whose region the server knows. */
static Error *read_request(Arena *arena, const json_t *body, ClientRequest *out)
{
    *out = (ClientRequest){0};
    const char *provider = "s3";
    TRY(OPTIONAL(field_string, arena, body, "provider", &provider));
    if (!text_equal(provider, "s3")) {
        return BAD_REQUEST(arena, "requests are signed for the provider \"s3\" alone");
    }
    TRY(field_string(arena, body, "method", &out->method));
    TRY(field_string(arena, body, "uri", &out->uri));
    TRY(OPTIONAL(field_string, arena, body, "body", &out->body));
    if (strlen(out->uri) > URI_MAX_BYTES || (out->body && strlen(out->body) > BODY_MAX_BYTES)) {
        return BAD_REQUEST(arena, "a request to sign may have a URI of %s and a body of %s",
                           text_from_size(arena, URI_MAX_BYTES),
                           text_from_size(arena, BODY_MAX_BYTES));
    }
    return read_headers(arena, body, &out->headers);
}

Error *sign_request(Arena *arena, Call *call)
{
    ClientRequest request;
    TRY(read_request(arena, call->body, &request));
    Relation table;
    TRY(delegation_find_table(arena, call, &table));
    SignedRequest signed_request;
    TRY(catalog_sign(arena, call->services, call->db, &call->actor, &table, &request,
                     &signed_request));
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_string(&writer, "uri", signed_request.uri);
    write_object_start(&writer, "headers");
    LIST_EACH (header, &signed_request.headers) {
        write_strings(&writer, header->name, &(TextList){.items = &header->value, .count = 1});
    }
    write_object_end(&writer);
    write_object_end(&writer);
    /* Java reuses a private one for 30 seconds, for any request of that method and URI. */
    reply_header(arena, call, "Cache-Control", signed_request.is_reusable ? "private" : "no-store");
    reply_written(arena, call, &writer);
    return NULL;
}
