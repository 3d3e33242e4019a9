/* The places that Entra's access tokens come from. */
#pragma once

#include "storage/azure/azure.h"
#include "storage/oauth.h"

/* Its tokens come from the first source that is set up: a client secret, a workload identity, a
 * managed identity. One that fails is not passed over, because the next may speak for someone else.
 */
Renewer *azure_tokens_new(Arena *arena, HttpClient *http, const AzureOptions *options);
