/* The places that AWS keys come from. */
#pragma once

#include "storage/renewer.h"
#include "storage/s3/aws_partition.h"
#include "storage/s3/s3_sign.h"

typedef struct {
    AwsKeys keys;
    int64_t expires_at_ms; /* INT64_MAX if the source does not say. */
    const char *source;    /* For messages: "the environment". */
} IssuedKeys;

typedef struct {
    HttpClient *http;
    AwsEndpointChoice amazon;
    AwsKeys given; /* The warehouse's own, if it has an id. */
    bool avoids_metadata_service;
} AwsKeyOptions;

/* Its keys come from the first source that is set up: the given ones, the environment, a web
 * identity, the profile, the container's endpoint, the instance profile. One that fails is not
 * passed over, because the next may speak for someone else. */
Renewer *aws_keys_new(Arena *arena, AwsKeyOptions options);

/* `renewer_get`, of such a renewer. */
FALLIBLE Error *aws_keys_get(Arena *arena, Renewer *keys, const IssuedKeys **out,
                             Reaction *out_reaction);
