/* Temporary keys from AssumeRole, asked for with the S3 driver's own keys. Thread-safe. */
#pragma once

#include "storage/s3_key_sources.h"
#include "storage/s3_policy.h"

typedef struct Sts Sts;

typedef struct {
    const char *endpoint; /* NULL for AWS_ENDPOINT_URL_STS, the store's own, or Amazon's. */
    const char *role_arn; /* Only Amazon needs one. */
    int64_t lifetime_ms;
} StsOptions;

/* Ends with `arena`, and contacts nothing. ERROR_BAD_REQUEST names the flag at fault. */
FALLIBLE Error *sts_new(Arena *arena, const StorageDriver *s3, const StsOptions *options,
                        Sts **out);

S3Settings sts_store_settings(const Sts *sts);

/* What the store's own logs call the principal, which may be NULL. */
const char *sts_session_name(Arena *arena, const char *principal);

/* ERROR_UNAVAILABLE with the cause and a remedy, and no key. */
FALLIBLE Error *sts_assume_role(Arena *arena, const Sts *sts, const char *principal,
                                const char *policy, IssuedKeys *out);

/* Fails unless keys can be had, and keys for one folder under `root` cannot list the rest. */
FALLIBLE Error *sts_check(Arena *arena, const Sts *sts, const Location *root);
