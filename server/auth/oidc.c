#include "auth/oidc.h"

#include "auth/secret.h"
#include "base/system/cache.h"
#include "base/system/clock.h"
#include "base/text.h"
#include "base/time/timestamp.h"

#define CACHE_BYTES (4 * MIB)
#define REFUSAL(arena, ...) error_new(arena, ERROR_UNAUTHORIZED, __VA_ARGS__)

enum {
    CLOCK_SKEW_SECONDS = 30,
    SHOWN_MAX_BYTES = 200,
};

struct Oidc {
    OidcOptions options;
    Keyring *keyring;
    Cache *signed_tokens; /* By hash, stamped with the key set that vouched for them. */
};

Error *oidc_new(Arena *arena, const OidcOptions *options, Oidc **out)
{
    Oidc *oidc = ARENA_NEW(arena, Oidc);
    oidc->options = *options;
    oidc->signed_tokens = cache_new(arena, CACHE_BYTES);
    *out = oidc;
    return keyring_start(arena, &options->source, &oidc->keyring);
}

static Error *check_issuer(Arena *arena, const OidcOptions *options, const json_t *claims)
{
    const char *issuer = field_string_or(claims, "iss", "");
    if (issuer_equal(arena, issuer, options->source.issuer)) {
        return NULL;
    }
    /* Entra's default, even for a token from its v2.0 endpoint. */
    bool is_old_form = text_after(issuer, "https://sts.windows.net/");
    return REFUSAL(arena, "the token's issuer, \"%s\", is not the catalog's --oidc-issuer%s",
                   text_shorten(arena, issuer, SHOWN_MAX_BYTES),
                   is_old_form ? "; for v2.0 tokens, set requestedAccessTokenVersion to 2 in the "
                                 "manifest of the catalog's app registration"
                               : "");
}

static Error *check_times(Arena *arena, const json_t *claims, int64_t now_ms)
{
    const json_t *expiry = field_get(claims, "exp");
    const json_t *start = field_get(claims, "nbf");
    if (!json_is_number(expiry) || (start && !json_is_number(start))) {
        return REFUSAL(arena, "the token needs an \"exp\" claim; it and \"nbf\" must be numbers");
    }
    double now_seconds = (double)now_ms / SECOND_MS;
    if (json_number_value(expiry) + CLOCK_SKEW_SECONDS <= now_seconds) {
        return REFUSAL(arena, "the token has expired; get a new one from the identity provider");
    }
    return start && json_number_value(start) - CLOCK_SKEW_SECONDS > now_seconds
               ? REFUSAL(arena, "the token is not valid yet; compare the issuer's clock with "
                                "the catalog's")
               : NULL;
}

static bool is_signed_by_any(Arena *arena, const Jwt *jwt, const KeySet *set)
{
    LIST_EACH (key, &set->keys) {
        if (jwt_is_signed_by(arena, jwt, key)) {
            return true;
        }
    }
    return false;
}

static Error *explain_failure(Arena *arena, const Jwt *jwt, const KeySet *set)
{
    LIST_EACH (key, &set->keys) {
        if (jwt_fits_key(jwt, key)) {
            return REFUSAL(arena, "the token's signature is wrong, or its RSA key has fewer than "
                                  "2,048 bits");
        }
    }
    return REFUSAL(arena, "the issuer has no %s key with the token's id, \"%s\"", jwt->algorithm,
                   text_shorten(arena, jwt->key_id ? jwt->key_id : "", SHOWN_MAX_BYTES));
}

static Bytes stamp_of(const KeySet *set)
{
    return (Bytes){(const char *)&set->serial, sizeof set->serial};
}

static Error *check_signature(Arena *arena, Oidc *oidc, const char *token, const Jwt *jwt)
{
    const KeySet *set;
    TRY(keyring_get(arena, oidc->keyring, &set));
    const char *hash = secret_hash(arena, token);
    if (cache_get(arena, oidc->signed_tokens, hash, stamp_of(set))) {
        return NULL;
    }
    if (!is_signed_by_any(arena, jwt, set)) {
        const KeySet *tried = set;
        TRY(keyring_refresh(arena, oidc->keyring, &set));
        if (set == tried || !is_signed_by_any(arena, jwt, set)) {
            return explain_failure(arena, jwt, set);
        }
    }
    cache_put(oidc->signed_tokens, hash, stamp_of(set), "signed", arena_new_child(arena));
    return NULL;
}

/* The signature comes last, so that tokens meant for others cause no call to the issuer. */
Error *oidc_identify(Arena *arena, Oidc *oidc, const char *token, Identity *out)
{
    const OidcOptions *options = &oidc->options;
    Jwt jwt;
    TRY(jwt_parse(arena, token, &jwt));
    if (!text_list_contains(&options->algorithms, jwt.algorithm)) {
        return REFUSAL(arena, "the token's algorithm, \"%s\", is not among --oidc-algorithms",
                       text_shorten(arena, jwt.algorithm, 40));
    }
    TRY(check_issuer(arena, options, jwt.claims));
    TRY(claims_check_purpose(arena, &options->rules, &jwt));
    TRY(check_times(arena, jwt.claims, clock_wall_ms()));
    TRY(check_signature(arena, oidc, token, &jwt));
    return claims_identify(arena, &options->rules, jwt.claims, out);
}

Provider oidc_provider(Arena *arena, Oidc *oidc)
{
    const KeySet *set;
    bool is_read = !keyring_get(arena, oidc->keyring, &set);
    const OidcOptions *options = &oidc->options;
    return (Provider){is_read ? set->issuer : options->source.issuer, options->scopes,
                      options->client_id, options->rules.takes_id_tokens,
                      is_read ? set->discovery : NULL};
}

const char *provider_endpoint(Arena *arena, const Provider *provider, const char *key)
{
    const char *url = field_string_or(provider->discovery, key, NULL);
    return url && !keyring_check_url(arena, url, text_after(provider->issuer, "http:") != NULL)
               ? url
               : NULL;
}
