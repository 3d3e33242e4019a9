#include "cli/serve/service_access.h"

#include "base/system/files.h"
#include "base/system/log.h"
#include "base/text.h"

enum {
    STRONG_SECRET_BYTES = 16
};

static Error *read_key_source(Arena *arena, const ServeOptions *options, KeySource *out)
{
    /* People often have the address of the discovery document at hand, and not the issuer's. */
    const char *issuer = text_trim(arena, options->oidc_issuer);
    const char *document = strstr(issuer, "/.well-known/openid-configuration");
    *out = (KeySource){
        .issuer =
            document ? arena_text(arena, (Bytes){issuer, (size_t)(document - issuer)}) : issuer,
        .refresh_ms = options->oidc_key_refresh_ms};
    TRY_IN(arena, keyring_check_url(arena, out->issuer, true), "--oidc-issuer");
    if (options->oidc_jwks_url) {
        out->keys_url = text_trim(arena, options->oidc_jwks_url);
        TRY_IN(arena, keyring_check_url(arena, out->keys_url, true), "--oidc-jwks-url");
    }
    if (options->oidc_ca_file) {
        const char *content;
        TRY(files_absolute_path(arena, options->oidc_ca_file, &out->ca_file));
        TRY_IN(arena, files_read_text(arena, out->ca_file, &content), "--oidc-ca-file");
    }
    return NULL;
}

/* They go into a header, between quotes. */
static Error *read_scopes(Arena *arena, const TextList *typed, TextList *out)
{
    TextList words = text_split(arena, text_join(arena, typed, " "), ' ');
    LIST_EACH (word, &words) {
        for (const char *at = *word; *at; at++) {
            if (*at < '!' || *at > '~' || strchr("\"\\", *at)) {
                return BAD_REQUEST(arena, "a scope is made of ASCII, with no quote or backslash");
            }
        }
        if (**word) {
            LIST_PUSH(arena, out, *word);
        }
    }
    return NULL;
}

/* Gives NULL if there is no issuer. */
static Error *read_oidc(Arena *arena, const ServeOptions *options, const OidcOptions **out)
{
    *out = NULL;
    if (!options->oidc_issuer) {
        return options->oidc_audiences.count > 0 || options->oidc_jwks_url ||
                       options->oidc_ca_file || options->oidc_takes_id_tokens ||
                       options->oidc_client_id
                   ? BAD_REQUEST(arena, "the other --oidc flags need --oidc-issuer")
                   : NULL;
    }
    if (!options->admin_secret) {
        return BAD_REQUEST(arena, "--oidc-issuer needs --admin-secret, which turns authentication "
                                  "on and lets someone give the first grants");
    }
    OidcOptions *oidc = ARENA_NEW(arena, OidcOptions);
    TRY(read_key_source(arena, options, &oidc->source));
    LIST_EACH (typed, &options->oidc_audiences) {
        const char *audience = text_trim(arena, *typed);
        if (*audience) {
            LIST_PUSH(arena, &oidc->rules.audiences, audience);
        }
    }
    if (oidc->rules.audiences.count == 0) {
        return BAD_REQUEST(arena, "--oidc-issuer needs --oidc-audience, or a token meant for any "
                                  "of the issuer's other services would be good here");
    }
    TRY_IN(arena, jwt_algorithms_parse(arena, options->oidc_algorithms, &oidc->algorithms),
           "--oidc-algorithms");
    TRY_IN(arena, read_scopes(arena, &options->oidc_scopes, &oidc->scopes), "--oidc-scope");
    oidc->client_id = options->oidc_client_id;
    if (oidc->client_id && options->oidc_jwks_url) {
        return BAD_REQUEST(arena, "--oidc-client-id needs the issuer's discovery document, which "
                                  "is not read with --oidc-jwks-url");
    }
    oidc->rules.user_claim = text_trim(arena, options->oidc_user_claim);
    oidc->rules.groups_claim = text_trim(arena, options->oidc_groups_claim);
    oidc->rules.takes_id_tokens = options->oidc_takes_id_tokens;
    TRY_IN(arena, claims_check_user_claim(arena, oidc->rules.user_claim), "--oidc-user-claim");
    *out = oidc;
    return NULL;
}

Error *service_check_exposure(Arena *arena, const Service *service)
{
    const ServeOptions *options = service->options;
    if (options->admin_secret && !*text_trim(arena, options->admin_secret)) {
        return BAD_REQUEST(arena, "--admin-secret is blank");
    }
    if (options->admin_secret && options->allows_anonymous) {
        return BAD_REQUEST(arena, "--admin-secret turns authentication on and --allow-anonymous "
                                  "does without it; give only one of them");
    }
    const OidcOptions *oidc;
    TRY(read_oidc(arena, options, &oidc));
    if (options->admin_secret || options->allows_anonymous ||
        http_server_is_loopback(service->http)) {
        return NULL;
    }
    return BAD_REQUEST(arena,
                       "cannot listen on %s: other machines could then read and change every "
                       "table; give --admin-secret, or --allow-anonymous if that is meant",
                       options->listen);
}

Error *service_open_access(Arena *arena, Service *service)
{
    const ServeOptions *options = service->options;
    service->api.allows_anonymous = options->allows_anonymous;
    service->api.allowed_hosts = options->allowed_hosts;
    if (!options->admin_secret) {
        return NULL;
    }
    AuthOptions auth = {.admin_secret = text_trim(arena, options->admin_secret),
                        .token_lifetime_ms = options->token_lifetime_ms};
    TRY(read_oidc(arena, options, &auth.oidc));
    if (strlen(auth.admin_secret) < STRONG_SECRET_BYTES) {
        LOG(LOG_WARN, "the admin secret is short enough to be guessed",
            LOG_INT("advised_length", STRONG_SECRET_BYTES));
    }
    return authenticator_new(arena, service->db, &auth, &service->api.authenticator);
}
