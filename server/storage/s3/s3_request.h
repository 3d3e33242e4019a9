/* One S3 operation: addressed, signed, sent, and tried again while that may help. */
#pragma once

#include "storage/s3/s3.h"
#include "storage/s3/s3_key_sources.h"

typedef struct {
    S3Settings settings;
    HttpUrl endpoint; /* Its path has no final slash. */
    bool is_amazon;
    AwsEndpointChoice amazon; /* Which of its endpoints to use where none is given. */
    const char *ca_file;
    HttpClient *http;
    Renewer *credentials;
    const char *public_endpoint; /* May be NULL. */
} S3Client;

typedef struct {
    const char *method;
    const char *bucket;
    const char *key; /* Empty for the bucket itself. */
    NameValues query;
    const char *copy_source; /* For CopyObject: `bucket/key`. */
    Bytes body;
    size_t limit_bytes;
    bool tells_denial;      /* AccessDenied is then ERROR_FORBIDDEN. */
    bool may_be_unknown;    /* NotImplemented is then ERROR_METHOD_NOT_ALLOWED. */
    const NameValues *keys; /* Vended ones, or NULL for the client's own. */
} S3Request;

/* Gives the body of a 2xx reply. ERROR_NO_SUCH_OBJECT only if the store says NoSuchKey;
 * ERROR_TOO_LARGE past the limit; else ERROR_UNAVAILABLE with the store's cause and a remedy.
 * The request must be safe to repeat. */
FALLIBLE Error *s3_send(Arena *arena, const S3Client *client, const S3Request *request, Bytes *out);
/* The same, with the bucket, the key and the keys of `target`. */
FALLIBLE Error *s3_send_to_object(Arena *arena, const S3Client *client, const StorageTarget *target,
                                  S3Request request, Bytes *out);

/* The request's URL and headers, before it is signed. */
AwsRequest s3_address(Arena *arena, const S3Client *client, const S3Request *request);
const char *s3_url_of(Arena *arena, const char *scheme, const AwsRequest *addressed);

/* The keys among Iceberg's properties. Their id is NULL if there are none. */
AwsKeys s3_keys_among(const NameValues *properties);
