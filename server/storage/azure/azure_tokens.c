#include "storage/azure/azure_tokens.h"

#include "base/system/files.h"
#include "base/text.h"
#include "base/url.h"

/* The same in every one of Azure's clouds. */
#define RESOURCE "https://storage.azure.com/"

typedef struct {
    HttpClient *http;
    AzureOptions options;
    const char *token_file; /* May be NULL. */
} Context;

/* `proof` is the client's secret, or its assertion if that has a type. */
static Error *from_entra(Arena *arena, const Context *context, const char *assertion_type,
                         const char *proof, AccessToken *out)
{
    const AzureOptions *options = &context->options;
    if (!options->tenant_id || !options->client_id) {
        return BAD_REQUEST(arena,
                           "it needs AZURE_TENANT_ID and AZURE_CLIENT_ID too, or their flags");
    }
    const char *host = environment_text(arena, "AZURE_AUTHORITY_HOST");
    host = host ? text_strip_trailing(arena, host, '/') : "login.microsoftonline.com";
    const char *url =
        arena_printf(arena, "%s%s/%s/oauth2/v2.0/token", strstr(host, "://") ? "" : "https://",
                     host, url_encode(arena, options->tenant_id, ""));
    NameValue form[] = {{"grant_type", "client_credentials"},
                        {"client_id", options->client_id},
                        {"scope", RESOURCE ".default"},
                        {"client_assertion_type", assertion_type},
                        {assertion_type ? "client_assertion" : "client_secret", proof}};
    return oauth_request_token(arena, context->http, url, form, COUNT_OF(form), out);
}

/* The variable tells Azure's own libraries which sources to try. */
static bool may_ask_metadata_service(Arena *arena, const Context *context)
{
    const char *chosen = environment_text(arena, "AZURE_TOKEN_CREDENTIALS");
    return !context->options.avoids_metadata_service &&
           (!chosen || text_equal_ignoring_case(chosen, "prod") ||
            text_equal_ignoring_case(chosen, "ManagedIdentityCredential"));
}

/* App Service and Container Apps name their own endpoint. A virtual machine has the usual one. */
static Error *from_managed_identity(Arena *arena, const Context *context, AccessToken *out)
{
    const char *endpoint = environment_text(arena, "IDENTITY_ENDPOINT");
    const char *secret = endpoint ? environment_text(arena, "IDENTITY_HEADER") : NULL;
    if (!secret && !may_ask_metadata_service(arena, context)) {
        return NULL;
    }
    if (!secret) {
        const char *host = environment_text(arena, "AZURE_POD_IDENTITY_AUTHORITY_HOST");
        endpoint =
            arena_printf(arena, "%s/metadata/identity/oauth2/token",
                         host ? text_strip_trailing(arena, host, '/') : "http://169.254.169.254");
    }
    NameValue parameters[] = {{"api-version", secret ? "2019-08-01" : "2018-02-01"},
                              {"resource", RESOURCE},
                              {"client_id", context->options.client_id}};
    NameValues query = name_values_given(arena, parameters, COUNT_OF(parameters));
    NameValue header = {secret ? "X-IDENTITY-HEADER" : "Metadata", secret ? secret : "true"};
    HttpCall call = {.url = arena_printf(arena, "%s?%s", endpoint, http_query(arena, &query)),
                     .headers = {.items = &header, .count = 1}};
    HttpReply reply;
    if (!metadata_service_call(arena, context->http, call, &reply)) {
        return secret ? BAD_REQUEST(arena, "IDENTITY_ENDPOINT does not answer") : NULL;
    }
    /* So answer another cloud's service at that address, and a machine that has no identity. */
    bool has_none =
        !secret && !context->options.client_id && reply.status >= 400 && reply.status <= 405;
    return has_none ? NULL : oauth_read_token(arena, &reply, secret, out);
}

static Error *get_token(Arena *arena, const Context *context, AccessToken *out)
{
    if (context->options.client_secret) {
        out->source = "the client secret";
        return from_entra(arena, context, NULL, context->options.client_secret, out);
    }
    if (context->token_file) {
        out->source = "the workload identity";
        const char *assertion;
        TRY(token_file_read(arena, context->token_file, &assertion));
        return from_entra(arena, context, "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
                          assertion, out);
    }
    out->source = "the managed identity";
    return from_managed_identity(arena, context, out);
}

static Error *fetch(Arena *arena, const void *context, Expiring *out)
{
    AccessToken token = {0};
    TRY_IN(arena, get_token(arena, context, &token), "could not get a token for Azure with %s",
           token.source);
    *out = token_expiring(arena, token);
    return NULL;
}

Renewer *azure_tokens_new(Arena *arena, HttpClient *http, const AzureOptions *options)
{
    Context *context = ARENA_NEW(arena, Context);
    *context = (Context){http, *options, environment_text(arena, "AZURE_FEDERATED_TOKEN_FILE")};
    AzureOptions *chosen = &context->options;
    /* The environment's secret is that of the environment's client. */
    if (!chosen->client_id && !chosen->client_secret) {
        chosen->client_secret = environment_text(arena, "AZURE_CLIENT_SECRET");
    }
    chosen->client_id =
        chosen->client_id ? chosen->client_id : environment_text(arena, "AZURE_CLIENT_ID");
    chosen->tenant_id =
        chosen->tenant_id ? chosen->tenant_id : environment_text(arena, "AZURE_TENANT_ID");
    return renewer_new(
        arena,
        (RenewerOptions){fetch, context,
                         .remedy = "found no Azure credentials; give --azure-account-key, set "
                                   "AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET, or "
                                   "run with a workload or a managed identity"});
}
