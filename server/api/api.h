/* The catalog over HTTP. */
#pragma once

#include "api/admission.h"
#include "api/traffic.h"
#include "auth/authenticator.h"
#include "catalog/alerts/webhooks.h"
#include "catalog/read/watch.h"
#include "http/server.h"

typedef enum {
    COMPRESS_REMOTE,
    COMPRESS_ALWAYS,
    COMPRESS_NEVER,
} Compression;

typedef struct {
    const Services *services;
    Db *db;
    Authenticator *authenticator; /* NULL if authentication is off. */
    bool allows_anonymous;
    TextList allowed_hosts;
    Watch *watch;
    Admission admission;
    Traffic *traffic;
    const HttpServer *http;
    size_t metrics_table_limit;
    int64_t view_table_limit;
    Messenger messenger;
    Compression compression;
    double request_price_usd; /* Of 1,000 writes to the object store. */
} Api;

/* An HttpHandler whose context is an `Api`. */
void api_handle(Arena *arena, void *api, const HttpRequest *request, HttpResponse *response);
/* Its HttpScreen: strangers may not use up the memory that bodies share. */
Error *api_screen(Arena *arena, void *api, const HttpRequest *request);
