/* Temporary keys from AssumeRole, asked for with the S3 driver's own keys. Thread-safe. */
#pragma once

#include "storage/s3/s3.h"
#include "storage/s3/s3_policy.h"

typedef struct {
    const char *endpoint; /* NULL for AWS_ENDPOINT_URL_STS, the store's own, or Amazon's. */
    const char *role_arn; /* Only Amazon needs one. */
    const char *external_id;
    int64_t lifetime_ms;
} StsOptions;

/* Ends with `arena`. ERROR_BAD_REQUEST names the flag at fault. It may ask STS for keys to a folder
 * under `root`, to learn which form of policy it takes. */
FALLIBLE Error *sts_issuer_new(Arena *arena, const StorageDriver *s3, const StsOptions *options,
                               const Location *root, KeyIssuer *out);

/* What the store's own logs call the principal, which may be NULL. */
const char *sts_session_name(Arena *arena, const char *principal);
