/* Who is calling, and whether the route is theirs to call. */
#pragma once

#include "api/call.h"

/* Sets the call's principal, and gives it a catalog that acts within that principal's grants. */
FALLIBLE Error *guard_admit(Arena *arena, Call *call);

/* What follows the scheme in the `Authorization` header, or NULL. */
const char *guard_credentials(Arena *arena, const HttpRequest *request, const char *scheme);

/* Adds the answered call to the audit log, if it belongs there. */
void guard_record(Arena *arena, const Call *call);
