/* Signs clients' requests with the S3 driver's own keys, for stores that cannot vend any.
 * Thread-safe. */
#pragma once

#include "storage/driver.h"
#include "storage/s3/s3_client_request.h"

typedef struct S3Signer S3Signer;

typedef struct {
    const char *uri;
    NameValues headers; /* To send in place of any that have these names. */
    bool is_reusable;   /* For other reads of the same file. */
} SignedRequest;

/* Ends with `arena`. It fails unless the store holds a client to what was signed, which it tries
 * on files under `root`. */
FALLIBLE Error *s3_signer_new(Arena *arena, const StorageDriver *s3, const Location *root,
                              S3Signer **out);

/* ERROR_FORBIDDEN unless the request stays within the folders; ERROR_UNAVAILABLE with no keys. */
FALLIBLE Error *s3_signer_sign(Arena *arena, const S3Signer *signer, const ClientRequest *request,
                               const StorageFolders *folders, SignedRequest *out);
