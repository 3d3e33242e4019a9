/* Azure Blob Storage and Data Lake Storage Gen2, through the Blob API, which both have. */
#pragma once

#include "base/system/http_client.h"
#include "storage/driver.h"
#include "storage/issuer.h"

/* What is NULL of the identity comes from the usual AZURE_* variables. */
typedef struct {
    const char *endpoint; /* NULL for each account's own. */
    const char *account_key;
    const char *tenant_id;
    const char *client_id;
    const char *client_secret;
    bool avoids_metadata_service;
} AzureOptions;

/* The driver ends with `arena`. ERROR_BAD_REQUEST for a malformed option. Nothing is contacted, and
 * no credentials are needed, until a root is opened. */
FALLIBLE Error *azure_driver_new(Arena *arena, HttpClient *http, const AzureOptions *options,
                                 StorageDriver *out);

/* It vends a user delegation SAS for one directory, and never one for a container. */
FALLIBLE Error *azure_issuer_new(Arena *arena, const StorageDriver *azure, int64_t lifetime_ms,
                                 KeyIssuer *out);
