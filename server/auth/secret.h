/* Client secrets and tokens: 256 random bits, after a prefix that lets scanners find a leak. */
#pragma once

#include "base/arena.h"

#define SECRET_PREFIX "fbs_"
#define TOKEN_PREFIX "fbt_"

const char *secret_new(Arena *arena, const char *prefix);
const char *secret_hash(Arena *arena, const char *secret);
/* In a time that does not depend on where they differ. */
bool secret_equal(Arena *arena, const char *a, const char *b);

/* For the log and the audit log, which quote what callers send. Hides our secrets and tokens, and
 * the values of parameters such as `client_secret`. NULL gives NULL. */
const char *secret_mask(Arena *arena, const char *text);
