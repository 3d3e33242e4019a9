#include "base/error.h"

Error *(error_new)(Arena *arena, ErrorKind kind, const char *format, ...)
{
    Error *error = ARENA_NEW(arena, Error);
    va_list arguments;
    va_start(arguments, format);
    *error = (Error){.kind = kind, .message = arena_vprintf(arena, format, arguments)};
    va_end(arguments);
    return error;
}

Error *(error_prefixed)(Arena *arena, const Error *cause, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *context = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return error_new(arena, cause->kind, "%s: %s", context, cause->message);
}

const char *errno_text(Arena *arena, int number)
{
    char text[256];
    if (strerror_r(number, text, sizeof text) != 0) {
        return arena_printf(arena, "error %d", number);
    }
    return arena_strdup(arena, text);
}
