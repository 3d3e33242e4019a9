/* Getting OAuth2 access tokens, as Google and Azure both give them. */
#pragma once

#include "base/json/json.h"
#include "storage/renewer.h"

typedef struct {
    const char *text;
    int64_t expires_at_ms; /* INT64_MAX if the issuer does not say. */
    const char *source;    /* For messages: "the managed identity". */
} AccessToken;

/* ERROR_BAD_REQUEST unless it is https or on loopback: a token must not cross a network in the
 * clear. */
FALLIBLE Error *oauth_check_url(Arena *arena, const char *url);

/* The JSON object of a success. A refusal is ERROR_BAD_REQUEST if its status is 400, and else
 * ERROR_UNAVAILABLE. It has the issuer's cause, unless that quotes `secret`, which may be NULL. */
FALLIBLE Error *oauth_read_reply(Arena *arena, const HttpReply *reply, const char *secret,
                                 json_t **out);
/* From `access_token`, and `expires_in` or `expires_on`. */
FALLIBLE Error *oauth_read_token(Arena *arena, const HttpReply *reply, const char *secret,
                                 AccessToken *out);

/* Posts the fields that have a value, and tries again while that may help. The last holds the
 * secret. */
FALLIBLE Error *oauth_request_token(Arena *arena, HttpClient *http, const char *url,
                                    const NameValue *fields, size_t field_count, AccessToken *out);

/* A call to this machine's own metadata service. False if there is none, which takes a second. */
bool metadata_service_call(Arena *arena, HttpClient *http, HttpCall call, HttpReply *out);

/* Without the white space or byte order mark around it. Such files are rotated, so read it each
 * time. */
FALLIBLE Error *token_file_read(Arena *arena, const char *path, const char **out);

/* What a renewer keeps of a token, which has no text if no source is set up. */
Expiring token_expiring(Arena *arena, AccessToken token);
/* Adds the renewer's token to a call, and gives it. */
FALLIBLE Error *token_authorize(Arena *arena, Renewer *tokens, HttpCall *call,
                                const AccessToken **out, Reaction *out_reaction);
NameValue bearer_header(Arena *arena, const char *token);
