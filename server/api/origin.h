#pragma once

#include "api/api.h"

/* Without authentication, any web page that the user opens could call the catalog: directly, or by
 * pointing its own host name at this machine. ERROR_FORBIDDEN for a request that may be such. */
FALLIBLE Error *origin_check(Arena *arena, const Api *api, const HttpRequest *request);

/* The origin of the web page that sent the request, if that is another site. Else NULL. */
const char *origin_if_foreign(const HttpRequest *request);
