/* Amazon S3 and stores that speak its protocol. */
#pragma once

#include "storage/driver.h"

typedef enum {
    /* By path if an endpoint is given, else by host name. */
    S3_ADDRESSING_AUTO,
    S3_ADDRESSING_PATH,
    S3_ADDRESSING_VIRTUAL_HOST,
} S3Addressing;

/* What is NULL comes from the usual AWS_* variables and the AWS profile. */
typedef struct {
    const char *endpoint;
    const char *region;
    S3Addressing addressing;
} S3Options;

/* What is in force, which clients need too. */
typedef struct {
    const char *endpoint; /* With no final slash. NULL for Amazon's own. */
    const char *region;
    bool path_style;
} S3Settings;

/* The driver ends with `arena`. ERROR_BAD_REQUEST for a malformed endpoint or region. Nothing is
 * contacted, and no credentials are needed, until a root is opened. */
FALLIBLE Error *s3_driver_new(Arena *arena, const S3Options *options, StorageDriver *out);

S3Settings s3_driver_settings(const StorageDriver *driver);
/* For shutdown: requests under way fail within about a second, and later ones at once. */
void s3_driver_cancel(const StorageDriver *driver);
