/* Temporary keys from AssumeRole, asked for with the S3 driver's own keys. Thread-safe. */
#pragma once

#include "storage/s3/s3_policy.h"
#include "storage/s3/s3_request.h"

typedef struct {
    const char *endpoint; /* NULL for AWS_ENDPOINT_URL_STS, the store's own, or Amazon's. */
    const char *role_arn; /* Only Amazon needs one. */
    const char *external_id;
    int64_t lifetime_ms;
} StsOptions;

typedef struct {
    const S3Client *store;
    const char *url;
    HttpUrl endpoint;
    bool is_amazon; /* By its host name or the store's. */
    const char *role_arn;
    const char *external_id;
    int64_t lifetime_ms;
    S3PolicyForm form;
} Sts;

/* Ends with `arena`, and contacts nothing. ERROR_BAD_REQUEST names the flag at fault. */
FALLIBLE Error *sts_new(Arena *arena, const StorageDriver *s3, const StsOptions *options,
                        Sts **out);

/* It may ask STS for keys to a folder under `root`, to learn which form of policy it takes. */
FALLIBLE Error *sts_issuer(Arena *arena, Sts *sts, const Location *root, KeyIssuer *out);

/* What the store's own logs call the principal, which may be NULL. */
const char *sts_session_name(Arena *arena, const char *principal);
