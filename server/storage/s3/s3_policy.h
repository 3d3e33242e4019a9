/* The session policy that confines temporary keys to some folders. */
#pragma once

#include "storage/issuer.h"

enum {
    /* Amazon's limit, which MinIO shares. */
    S3_POLICY_MAX_BYTES = 2048
};

/* What differs between stores. */
typedef struct {
    const char *partition; /* Of the ARNs. */
    bool allows_kms;       /* MinIO refuses a policy that does. */
} S3PolicyForm;

/* ERROR_BAD_REQUEST for a name that a policy would take for a pattern, and past the limit. */
FALLIBLE Error *s3_policy_write(Arena *arena, S3PolicyForm form, const StorageFolders *folders,
                                const char **out);
