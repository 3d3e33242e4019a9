/* How a caller finds out where to get a token. For an MCP client, that is RFC 9728 and RFC 8414. */
#include "api/discovery.h"

#include "api/handlers.h"
#include "base/text.h"

/* Iceberg's clients ask for it. Our token route takes any. */
#define OWN_SCOPE "catalog"

const char *discovery_address(Arena *arena, const HttpRequest *request)
{
    const char *host = http_header(request, "Host");
    if (!host || !*host || strpbrk(host, "\"\\ ") || !utf8_is_valid(bytes_of(host))) {
        return NULL;
    }
    bool is_secure = request->is_secure ||
                     text_equal_ignoring_case(http_header(request, "X-Forwarded-Proto"), "https");
    return arena_printf(arena, "%s://%s", is_secure ? "https" : "http", host);
}

static Error *own_address(Arena *arena, Call *call, const char **out)
{
    if (!call->api->authenticator) {
        return error_new(arena, ERROR_NO_SUCH_OBJECT,
                         "this catalog has no authentication; connect without signing in");
    }
    *out = discovery_address(arena, call->request);
    reply_header(arena, call, "Cache-Control", "no-store");
    return *out ? NULL : BAD_REQUEST(arena, "the request needs a Host header that names a host");
}

static Provider provider_of(Arena *arena, const Call *call)
{
    Provider provider = authenticator_provider(arena, call->api->authenticator);
    if (!provider.issuer) {
        LIST_PUSH(arena, &provider.scopes, OWN_SCOPE);
    }
    return provider;
}

const char *discovery_challenge(Arena *arena, const Call *call, bool has_token)
{
    const char *challenge = has_token ? "Bearer realm=\"freshberg\", error=\"invalid_token\""
                                      : "Bearer realm=\"freshberg\"";
    const char *address = discovery_address(arena, call->request);
    if (!address || !text_equal(call->request->path, "/mcp")) {
        return challenge;
    }
    Provider provider = provider_of(arena, call);
    return arena_printf(
        arena,
        "%s, resource_metadata=\"%s/.well-known/oauth-protected-resource/mcp\", scope=\"%s\"",
        challenge, address, text_join(arena, &provider.scopes, " "));
}

Error *describe_mcp_sign_in(Arena *arena, Call *call)
{
    const char *address;
    TRY(own_address(arena, call, &address));
    Provider provider = provider_of(arena, call);
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_string(&writer, "resource", arena_printf(arena, "%s/mcp", address));
    write_array_start(&writer, "authorization_servers");
    /* Clients take the first, and people can sign in only there. */
    if (provider.issuer) {
        write_string(&writer, NULL, provider.issuer);
    }
    write_string(&writer, NULL, address);
    write_array_end(&writer);
    write_array_start(&writer, "scopes_supported");
    LIST_EACH (scope, &provider.scopes) {
        write_string(&writer, NULL, *scope);
    }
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
    write_raw(&writer, "scopes_supported", bytes_of("[\"" OWN_SCOPE "\"]"));
    write_raw(&writer, "grant_types_supported", bytes_of("[\"client_credentials\"]"));
    write_raw(&writer, "token_endpoint_auth_methods_supported",
              bytes_of("[\"client_secret_basic\",\"client_secret_post\"]"));
    write_object_end(&writer);
    reply_written(arena, call, &writer);
    return NULL;
}

static const char *obstacle_to_sign_in(Arena *arena, const Call *call, const Provider *provider)
{
    if (!call->api->authenticator) {
        return "it has no authentication, so there is no need";
    }
    if (!provider->client_id) {
        return "it was not started with --oidc-issuer and --oidc-client-id; use a client's secret";
    }
    return provider_endpoint(arena, provider, "authorization_endpoint") &&
                   provider_endpoint(arena, provider, "token_endpoint")
               ? NULL
               : "its identity provider cannot be reached, or has no https endpoints for signing "
                 "in";
}

Error *describe_sign_in(Arena *arena, Call *call)
{
    static const HttpField endpoints[] = {
        {"authorization-endpoint", "authorization_endpoint"},
        {"token-endpoint", "token_endpoint"},
        {"device-authorization-endpoint", "device_authorization_endpoint"},
        {"revocation-endpoint", "revocation_endpoint"},
    };
    Provider provider = call->api->authenticator ? provider_of(arena, call) : (Provider){0};
    const char *obstacle = obstacle_to_sign_in(arena, call, &provider);
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_string(&writer, "reason", obstacle);
    if (obstacle) {
        write_null(&writer, "provider");
    } else {
        write_object_start(&writer, "provider");
        write_string(&writer, "issuer", provider.issuer);
        write_string(&writer, "client-id", provider.client_id);
        write_string(&writer, "scope", text_join(arena, &provider.scopes, " "));
        write_string(&writer, "token-field",
                     provider.takes_id_tokens ? "id_token" : "access_token");
        for (size_t i = 0; i < COUNT_OF(endpoints); i++) {
            write_string(&writer, endpoints[i].name,
                         provider_endpoint(arena, &provider, endpoints[i].value));
        }
        write_object_end(&writer);
    }
    write_object_end(&writer);
    reply_header(arena, call, "Cache-Control", "no-store");
    reply_written(arena, call, &writer);
    return NULL;
}
