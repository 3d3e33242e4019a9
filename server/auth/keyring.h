/* An issuer's public keys, which a thread of their own keeps current. Thread-safe. */
#pragma once

#include "auth/jwt.h"

typedef struct Keyring Keyring;

typedef struct {
    const char *issuer;
    const char *keys_url; /* NULL to ask the issuer's discovery document. */
    const char *ca_file;  /* May be NULL. */
    int64_t refresh_ms;
} KeySource;

typedef struct {
    PublicKeys keys;
    const char *issuer;      /* As its discovery document spells it, or else as we were told. */
    const json_t *discovery; /* That document, or NULL. */
    int64_t serial;          /* Differs for each reading. */
} KeySet;

/* ERROR_BAD_REQUEST unless it is https or, with `may_be_plain`, http on loopback. */
FALLIBLE Error *keyring_check_url(Arena *arena, const char *url, bool may_be_plain);

/* With or without a final slash. */
bool issuer_equal(Arena *arena, const char *a, const char *b);

/* Does not wait for the issuer. Ends with `arena`. */
FALLIBLE Error *keyring_start(Arena *arena, const KeySource *source, Keyring **out);

/* The set lives as long as `arena`. ERROR_UNAVAILABLE if there are no keys, or only old ones. */
FALLIBLE Error *keyring_get(Arena *arena, Keyring *keyring, const KeySet **out);

/* The same, after asking the issuer again unless a caller has lately done so. ERROR_UNAVAILABLE
 * also while the issuer is down. */
FALLIBLE Error *keyring_refresh(Arena *arena, Keyring *keyring, const KeySet **out);
