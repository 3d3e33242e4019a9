/* How an MCP client finds out where to get a token: RFC 9728 and RFC 8414. */
#include "api/handlers.h"
#include "base/text.h"

/* A client compares it with the address that it used, so it is taken from the request. */
static Error *own_address(Arena *arena, Call *call, const char **out)
{
    if (!call->api->authenticator) {
        return error_new(arena, ERROR_NO_SUCH_OBJECT,
                         "this catalog has no authentication; connect without signing in");
    }
    const char *host = http_header(call->request, "Host");
    if (!host) {
        return BAD_REQUEST(arena, "the request needs a Host header");
    }
    bool is_secure =
        call->request->is_secure ||
        text_equal_ignoring_case(http_header(call->request, "X-Forwarded-Proto"), "https");
    *out = arena_printf(arena, "%s://%s", is_secure ? "https" : "http", host);
    reply_header(arena, call, "Cache-Control", "no-store");
    return NULL;
}

Error *describe_mcp_sign_in(Arena *arena, Call *call)
{
    const char *address;
    TRY(own_address(arena, call, &address));
    const char *outside_issuer = authenticator_outside_issuer(call->api->authenticator);
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_string(&writer, "resource", arena_printf(arena, "%s/mcp", address));
    write_array_start(&writer, "authorization_servers");
    /* Clients take the first, and people can sign in only there. */
    if (outside_issuer) {
        write_string(&writer, NULL, outside_issuer);
    }
    write_string(&writer, NULL, address);
    write_array_end(&writer);
    write_raw(&writer, "bearer_methods_supported", bytes_of("[\"header\"]"));
    write_object_end(&writer);
    reply_written(arena, call, &writer);
    return NULL;
}

Error *describe_token_route(Arena *arena, Call *call)
{
    const char *address;
    TRY(own_address(arena, call, &address));
    const char *token_route = arena_printf(arena, "%s/v1/oauth/tokens", address);
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_string(&writer, "issuer", address);
    write_string(&writer, "token_endpoint", token_route);
    /* No grant here uses one, but the MCP libraries refuse a document without it. */
    write_string(&writer, "authorization_endpoint", token_route);
    write_raw(&writer, "response_types_supported", bytes_of("[]"));
    write_raw(&writer, "grant_types_supported", bytes_of("[\"client_credentials\"]"));
    write_raw(&writer, "token_endpoint_auth_methods_supported",
              bytes_of("[\"client_secret_basic\",\"client_secret_post\"]"));
    write_object_end(&writer);
    reply_written(arena, call, &writer);
    return NULL;
}
