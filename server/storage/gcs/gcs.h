/* Google Cloud Storage, through its JSON API. */
#pragma once

#include "base/system/http_client.h"
#include "storage/driver.h"
#include "storage/issuer.h"

typedef struct {
    const char *endpoint;         /* NULL for STORAGE_EMULATOR_HOST, or Google's own. */
    const char *sts_endpoint;     /* NULL for Google's own. */
    const char *credentials_file; /* NULL for the application default credentials. */
    bool avoids_metadata_service;
} GcsOptions;

/* The driver ends with `arena`. ERROR_BAD_REQUEST for a malformed option. Nothing is contacted, and
 * no credentials are needed, until a root is opened. */
FALLIBLE Error *gcs_driver_new(Arena *arena, HttpClient *http, const GcsOptions *options,
                               StorageDriver *out);

/* It vends the driver's own token, downscoped by a credential access boundary. */
FALLIBLE Error *gcs_issuer_new(Arena *arena, const StorageDriver *gcs, const GcsOptions *options,
                               KeyIssuer *out);
