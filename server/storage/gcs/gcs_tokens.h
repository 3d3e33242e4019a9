/* The places that Google's access tokens come from. */
#pragma once

#include "storage/gcs/gcs.h"
#include "storage/oauth.h"

#define TOKEN_EXCHANGE "urn:ietf:params:oauth:grant-type:token-exchange"
#define ACCESS_TOKEN_TYPE "urn:ietf:params:oauth:token-type:access_token"

/* Its tokens come from the first source that is set up: the given file, that of
 * GOOGLE_APPLICATION_CREDENTIALS, gcloud's, the metadata server. One that fails is not passed over,
 * because the next may speak for someone else. */
Renewer *gcs_tokens_new(Arena *arena, HttpClient *http, const GcsOptions *options,
                        bool renews_early);
