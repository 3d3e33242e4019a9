#include "base/url.h"

#include "base/buffer.h"
#include "base/text.h"

const char *url_encode(Arena *arena, const char *text, const char *keep)
{
    Buffer encoded = {.arena = arena};
    for (; *text; text++) {
        if (is_letter(*text) || is_digit(*text) || strchr("-._~", *text) || strchr(keep, *text)) {
            buffer_add_char(&encoded, *text);
        } else {
            buffer_printf(&encoded, "%%%02X", (unsigned char)*text);
        }
    }
    return buffer_text(&encoded);
}

static Error *undecodable(Arena *arena, const char *text, const char *cause)
{
    return BAD_REQUEST(arena, "cannot decode \"%s\" in the URL: %s", text_shorten(arena, text, 200),
                       cause);
}

Error *url_decode(Arena *arena, const char *text, const char **out)
{
    char *decoded = arena_alloc_raw(arena, strlen(text) + 1);
    size_t size = 0;
    for (const char *at = text; *at; at++) {
        int byte = *at == '+' ? ' ' : (unsigned char)*at;
        if (*at == '%') {
            int high = hex_digit_value(at[1]);
            int low = high < 0 ? -1 : hex_digit_value(at[2]);
            if (low < 0) {
                return undecodable(arena, text, "a % escape needs two hexadecimal digits");
            }
            byte = high * 16 + low;
            at += 2;
        }
        if (byte == 0) {
            return undecodable(arena, text, "it holds the NUL character");
        }
        decoded[size++] = (char)byte;
    }
    decoded[size] = '\0';
    if (!utf8_is_valid((Bytes){decoded, size})) {
        return undecodable(arena, text, "it is not valid UTF-8");
    }
    *out = decoded;
    return NULL;
}
