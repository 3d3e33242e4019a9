/* Reads a request that a client wants signed, and finds all that it would touch.
 *
 * The signature carries the server's own permissions, so only requests whose whole effect is known
 * are understood. Stores disagree about odd spellings, so the URL is written anew from the decoded
 * key, and that is what gets signed. */
#pragma once

#include "storage/issuer.h"
#include "storage/s3/s3_sign.h"

typedef struct {
    const char *method;
    const char *uri;
    NameValues headers; /* A name comes once for each of its values. */
    const char *body;   /* Of a DeleteObjects. May be NULL. */
} ClientRequest;

/* The addresses of the one store that requests are signed for. */
typedef struct {
    LIST_OF(HttpUrl) endpoints; /* Their paths have no final slash. */
    bool has_virtual_hosts;
} StoreAddresses;

typedef struct {
    const char *bucket;
    const char *key; /* Or the prefix of a listing. */
    bool is_write;
} TouchedKey;

typedef struct {
    const char *scheme;
    AwsRequest request; /* With no service and no region. */
    LIST_OF(TouchedKey) keys;
    const char *bucket;
    bool is_object_read;
    bool is_batch_delete; /* It has no keys if the client has left its body out. */
} UnderstoodRequest;

/* ERROR_FORBIDDEN says why no such request is ever signed. */
FALLIBLE Error *client_request_read(Arena *arena, const StoreAddresses *store,
                                    const ClientRequest *request, UnderstoodRequest *out);

/* Adds the keys in the body of a DeleteObjects to a request that has its bucket. */
FALLIBLE Error *client_request_read_deletion(Arena *arena, const char *body,
                                             UnderstoodRequest *out);

/* ERROR_FORBIDDEN unless every key lies in one of the folders, and each write in a writable one. */
FALLIBLE Error *client_request_check(Arena *arena, const UnderstoodRequest *request,
                                     const StorageFolders *folders);
