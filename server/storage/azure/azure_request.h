/* One request to the Blob API: addressed, authorized, and tried again while that may help. */
#pragma once

#include "storage/azure/azure.h"
#include "storage/oauth.h"

#define AZURE_API_VERSION "2021-12-02"
#define AZURE_SAS_PROPERTY "adls.sas-token"

typedef struct {
    HttpClient *http;
    bool has_endpoint;
    HttpUrl endpoint;
    Bytes account_key; /* Empty if there are `tokens` instead. */
    Renewer *tokens;
} AzureClient;

typedef struct {
    const char *method;
    const char *path; /* Under the account, with no first slash. Not encoded. */
    NameValues query;
    NameValues headers; /* Named in lower case. */
    Bytes body;
    size_t limit_bytes;
    bool tells_denial; /* A denial is then ERROR_FORBIDDEN. */
} AzureRequest;

/* To the account of `target`, with its keys. ERROR_NO_SUCH_OBJECT only if the store says
 * BlobNotFound; ERROR_ALREADY_EXISTS; ERROR_BAD_REQUEST for a directory that is not empty;
 * ERROR_TOO_LARGE past the limit; else ERROR_UNAVAILABLE with the store's cause and a remedy. */
FALLIBLE Error *azure_send(Arena *arena, const AzureClient *client, const StorageTarget *target,
                           const AzureRequest *request, HttpReply *out);

/* The SAS for that place's account among Iceberg's properties, or NULL. */
const char *azure_sas_among(Arena *arena, const NameValues *properties, const Location *place);
