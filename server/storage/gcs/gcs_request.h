/* One request to Cloud Storage, tried again while that may help. */
#pragma once

#include "storage/gcs/gcs.h"
#include "storage/oauth.h"

#define GCS_TOKEN_PROPERTY "gcs.oauth2.token"

typedef struct {
    HttpClient *http;
    const char *url; /* With no final slash. */
    const char *authority;
    bool is_google;
    Renewer *tokens; /* NULL for an emulator, which takes none. */
} GcsClient;

typedef struct {
    const char *method;
    const char *path; /* Percent-encoded. */
    NameValues query;
    Bytes body;
    size_t limit_bytes;
    bool tells_denial; /* A denial is then ERROR_FORBIDDEN. */
} GcsRequest;

/* Gives the body of a 2xx reply. ERROR_NO_SUCH_OBJECT only if the store says so in as many words;
 * ERROR_NO_SUCH_ROUTE for any other 404; ERROR_ALREADY_EXISTS for a failed precondition;
 * ERROR_TOO_LARGE past the limit; else ERROR_UNAVAILABLE with the store's cause and a remedy. */
FALLIBLE Error *gcs_send(Arena *arena, const GcsClient *client, const NameValues *keys,
                         const GcsRequest *request, Bytes *out);
