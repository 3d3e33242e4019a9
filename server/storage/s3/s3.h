/* Amazon S3 and stores that speak its protocol. */
#pragma once

#include "storage/driver.h"
#include "storage/s3/s3_sign.h"

typedef enum {
    /* By host name on Amazon, whose FIPS endpoints take nothing else; by path elsewhere. */
    S3_ADDRESSING_AUTO,
    S3_ADDRESSING_PATH,
    S3_ADDRESSING_VIRTUAL_HOST,
} S3Addressing;

/* What is NULL comes from the usual AWS_* variables and the AWS profile. */
typedef struct {
    const char *endpoint;
    const char *region;
    S3Addressing addressing;
    const char *encryption; /* As typed for --s3-sse. */
    const char *kms_key;
    const char *public_endpoint;
    AwsKeys keys;
    bool avoids_metadata_service;
} S3Options;

typedef struct {
    const char *name;         /* As Iceberg's `s3.sse.type` has it. */
    const char *header_value; /* Of x-amz-server-side-encryption. */
    bool uses_kms;
} S3Encryption;

/* What is in force, which clients need too. */
typedef struct {
    const char *endpoint; /* With no final slash. NULL for Amazon's usual one. */
    const char *region;
    bool path_style;
    const S3Encryption *encryption; /* NULL for the bucket's default. */
    const char *kms_key;            /* May be NULL. */
} S3Settings;

/* The driver ends with `arena`. ERROR_BAD_REQUEST for a malformed option. Nothing is
 * contacted, and no credentials are needed, until a root is opened. */
FALLIBLE Error *s3_driver_new(Arena *arena, HttpClient *http, const S3Options *options,
                              StorageDriver *out);

S3Settings s3_driver_settings(const StorageDriver *driver);
