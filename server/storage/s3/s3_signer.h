/* Signs clients' requests with the S3 driver's own keys, for stores that cannot vend any.
 * Thread-safe. */
#pragma once

#include "storage/s3/s3_client_request.h"
#include "storage/s3/s3_request.h"

typedef struct S3Signer {
    const S3Client *client;
    StoreAddresses addresses;
    /* What the checks at start have found the store to need. */
    bool needs_guards;
    bool makes_deletes;
} S3Signer;

typedef struct {
    const char *uri;           /* NULL for a batch delete that no signature can confine. */
    NameValues headers;        /* To send in place of any that have these names. */
    bool is_reusable;          /* For other reads of the same file. */
    StorageFolders deletes_in; /* Where the catalog may make such a delete for the client. */
} SignedRequest;

/* Ends with `arena`. On files under `root`, it tries what a client can make of a signature, and
 * fails if that cannot be kept within a folder. */
FALLIBLE Error *s3_signer_new(Arena *arena, const StorageDriver *s3, const Location *root,
                              S3Signer **out);

/* ERROR_FORBIDDEN unless the request stays within the folders; ERROR_UNAVAILABLE with no keys. */
FALLIBLE Error *s3_signer_sign(Arena *arena, const S3Signer *signer, const ClientRequest *request,
                               const StorageFolders *folders, SignedRequest *out);
