/* AWS Signature Version 4. */
#pragma once

#include "base/system/http_client.h"

typedef struct {
    const char *access_key_id;
    const char *secret_access_key;
    const char *session_token; /* NULL for long-lived keys. */
} AwsKeys;

typedef struct {
    const char *service;
    const char *region;
    const char *method;
    const char *authority;
    const char *path;   /* Percent-encoded once, exactly as it is sent. */
    const char *query;  /* From `http_query`. */
    NameValues headers; /* Further ones to sign, named in lower case. */
    Bytes body;
    const char *body_hash; /* In place of the body's own, such as UNSIGNED-PAYLOAD. May be NULL. */
} AwsRequest;

/* The headers to send: the request's, Host, the x-amz-* ones and Authorization. */
NameValues aws_sign(Arena *arena, const AwsRequest *request, const AwsKeys *keys, int64_t now_ms);
