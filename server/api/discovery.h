#pragma once

#include "api/call.h"

/* The `WWW-Authenticate` header of a 401. On `/mcp` it also says where to get a token. */
const char *discovery_challenge(Arena *arena, const Call *call, bool has_token);

/* The address that the client used, as far as its request shows. NULL if that names no host, or one
 * that could not stand in a quoted string. */
const char *discovery_address(Arena *arena, const HttpRequest *request);
