/* The tokens of an OpenID Connect issuer, and whom they stand for. Thread-safe. */
#pragma once

#include "auth/keyring.h"

typedef struct Oidc Oidc;

typedef struct {
    KeySource source;
    TextList audiences;
    TextList algorithms;
    const char *user_claim;
    const char *groups_claim;
} OidcOptions;

/* Ends with `arena`. */
FALLIBLE Error *oidc_new(Arena *arena, const OidcOptions *options, Oidc **out);

/* Gives `user:NAME`, and then `group:NAME` for each group. ERROR_UNAUTHORIZED says what is wrong
 * with the token; ERROR_UNAVAILABLE if that cannot be known without the issuer. */
FALLIBLE Error *oidc_identify(Arena *arena, Oidc *oidc, const char *token, TextList *out);
