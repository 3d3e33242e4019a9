/* The tokens of an OpenID Connect issuer, and whom they stand for. Thread-safe. */
#pragma once

#include "auth/claims.h"
#include "auth/keyring.h"

typedef struct Oidc Oidc;

typedef struct {
    KeySource source;
    TextList algorithms;
    ClaimRules rules;
    TextList scopes;
    const char *client_id; /* With which people sign in. May be NULL. */
} OidcOptions;

/* What a client must know to get a token. */
typedef struct {
    const char *issuer; /* As the issuer spells it, once its discovery document has been read. */
    TextList scopes;
    const char *client_id;
    bool takes_id_tokens;
    const json_t *discovery; /* NULL while it cannot be read. */
} Provider;

/* Ends with `arena`. */
FALLIBLE Error *oidc_new(Arena *arena, const OidcOptions *options, Oidc **out);

/* ERROR_UNAUTHORIZED says what is wrong with the token; ERROR_UNAVAILABLE if that cannot be known
 * without the issuer. */
FALLIBLE Error *oidc_identify(Arena *arena, Oidc *oidc, const char *token, Identity *out);

Provider oidc_provider(Arena *arena, Oidc *oidc);

/* Such as `token_endpoint`. NULL if it has none, or one to which a code would travel in the clear.
 */
const char *provider_endpoint(Arena *arena, const Provider *provider, const char *key);
