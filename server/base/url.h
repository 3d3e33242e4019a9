/* Percent-encoding. */
#pragma once

#include "base/error.h"

/* Escapes all but letters, digits, `-._~` and the characters in `keep`. */
const char *url_encode(Arena *arena, const char *text, const char *keep);

/* Decodes one path segment or query value. `+` is a space, as Java clients mean it.
 * ERROR_BAD_REQUEST for a broken escape, a NUL or invalid UTF-8. */
FALLIBLE Error *url_decode(Arena *arena, const char *text, const char **out);
