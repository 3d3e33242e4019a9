/* Remote signing: the catalog signs a client's requests to S3, one at a time. */
#include "api/credentials.h"
#include "api/discovery.h"
#include "api/handlers.h"
#include "base/text.h"
#include "catalog/operations/delete_tickets.h"

enum {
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
    if (strlen(out->uri) > URI_MAX_BYTES) {
        return BAD_REQUEST(arena, "a request to sign may have a URI of at most %s",
                           text_from_size(arena, URI_MAX_BYTES));
    }
    return read_headers(arena, body, &out->headers);
}

/* Behind a proxy, only `--public-url` has the path before our own. */
static Error *deletion_url(Arena *arena, const Call *call, const char **out)
{
    const char *address = discovery_address(arena, call->request);
    if (!address) {
        return BAD_REQUEST(arena, "the request needs a Host header that names a host");
    }
    const char *public_url = call->api->messenger.public_url;
    HttpUrl parts;
    if (!http_url_parse(arena, public_url, &parts) &&
        text_equal_ignoring_case(parts.authority, http_header(call->request, "Host"))) {
        address = public_url;
    }
    *out = arena_printf(arena, "%s/v1/signed-delete", address);
    return NULL;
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
    TRY(signed_request.uri ? NULL : deletion_url(arena, call, &signed_request.uri));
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

/* The ticket stands for the caller, whose S3 client has no token of ours. */
Error *delete_with_ticket(Arena *arena, Call *call)
{
    const char *ticket = http_header(call->request, TICKET_HEADER);
    if (!ticket) {
        return error_new(arena, ERROR_FORBIDDEN, "this route needs a ticket from a table's /sign");
    }
    Bytes answer;
    TRY_IN(arena,
           catalog_delete_with_ticket(arena, call->services, call->db, ticket, call->request->body,
                                      &answer),
           "cannot make the deletion");
    reply_bytes(arena, call, answer);
    call->response->content_type = "application/xml";
    return NULL;
}
