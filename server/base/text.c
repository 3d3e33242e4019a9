#include "base/text.h"

#include <errno.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <strings.h>

#include "base/buffer.h"

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_equal_ignoring_case(const char *a, const char *b)
{
    return a && b ? strcasecmp(a, b) == 0 : a == b;
}

const char *text_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

static char lower(char character)
{
    return (char)(character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character);
}

const char *text_lower(Arena *arena, const char *text)
{
    char *copy = arena_text(arena, bytes_of(text));
    for (char *at = copy; *at; at++) {
        *at = lower(*at);
    }
    return copy;
}

const char *text_after_space(const char *text)
{
    static const char *const spaces[] = {
        " ", "\t", "\r", "\n", "\u00a0", "\u2009", "\u200b", "\u202f", "\u3000", "\ufeff",
    };
    if (*text > ' ' && (unsigned char)*text < 0x80) {
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(spaces); i++) {
        const char *rest = text_after(text, spaces[i]);
        if (rest) {
            return rest;
        }
    }
    return NULL;
}

const char *text_trim(Arena *arena, const char *text)
{
    Buffer trimmed = {.arena = arena};
    buffer_reserve(&trimmed, strlen(text));
    size_t kept = 0;
    while (*text) {
        const char *rest = text_after_space(text);
        if (!rest) {
            buffer_add_char(&trimmed, *text++);
            kept = trimmed.size;
            continue;
        }
        if (kept > 0) {
            buffer_add_char(&trimmed, ' ');
        }
        text = rest;
    }
    trimmed.size = kept;
    return buffer_text(&trimmed);
}

const char *text_trim_lines(Arena *arena, const char *text)
{
    TextList lines = text_split(arena, text, '\n');
    TextList kept = {0};
    LIST_EACH (line, &lines) {
        const char *trimmed = text_trim(arena, *line);
        if (*trimmed) {
            LIST_PUSH(arena, &kept, trimmed);
        }
    }
    return text_join(arena, &kept, "\n");
}

/* The quote that would close the one that `text` starts with, or NULL. The two have one length. */
static const char *closing_quote(const char *text)
{
    static const char *const pairs[][2] = {{"\"", "\""}, {"'", "'"}, {"“", "”"}, {"‘", "’"}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (text_after(text, pairs[i][0])) {
            return pairs[i][1];
        }
    }
    return NULL;
}

bool text_starts_quoted(const char *text)
{
    return closing_quote(text) != NULL;
}

const char *text_unquote(Arena *arena, const char *text)
{
    text = text_trim(arena, text);
    const char *quote = closing_quote(text);
    const char *inside = quote ? text + strlen(quote) : NULL;
    const char *end = quote ? strstr(inside, quote) : NULL;
    return end && text_equal(end, quote)
               ? text_trim(arena, arena_text(arena, (Bytes){inside, (size_t)(end - inside)}))
               : text;
}

const char *text_strip_trailing(Arena *arena, const char *text, char character)
{
    size_t length = strlen(text);
    while (length > 0 && text[length - 1] == character) {
        length--;
    }
    return arena_text(arena, (Bytes){text, length});
}

const char *text_shorten(Arena *arena, const char *text, size_t limit)
{
    if (strnlen(text, limit + 1) <= limit) {
        return text;
    }
    while (limit > 0 && ((unsigned char)text[limit] & 0xC0) == 0x80) {
        limit--;
    }
    return arena_printf(arena, "%.*s...", (int)limit, text);
}

TextList text_split(Arena *arena, const char *text, char separator)
{
    TextList pieces = {0};
    for (const char *end = strchr(text, separator); end; end = strchr(text, separator)) {
        LIST_PUSH(arena, &pieces, arena_text(arena, (Bytes){text, (size_t)(end - text)}));
        text = end + 1;
    }
    LIST_PUSH(arena, &pieces, arena_text(arena, bytes_of(text)));
    return pieces;
}

const char *text_join(Arena *arena, const TextList *pieces, const char *separator)
{
    Buffer joined = {.arena = arena};
    for (size_t i = 0; i < pieces->count; i++) {
        buffer_add_text(&joined, i > 0 ? separator : "");
        buffer_add_text(&joined, pieces->items[i]);
    }
    return buffer_text(&joined);
}

const char *text_hex(Arena *arena, Bytes bytes)
{
    static const char digits[] = "0123456789abcdef";
    char *hex = ARENA_ARRAY(arena, char, bytes.size * 2 + 1);
    for (size_t i = 0; i < bytes.size; i++) {
        hex[2 * i] = digits[(unsigned char)bytes.data[i] >> 4];
        hex[2 * i + 1] = digits[(unsigned char)bytes.data[i] & 0x0F];
    }
    return hex;
}

const char *text_base64(Arena *arena, Bytes bytes)
{
    unsigned char *encoded = arena_alloc(arena, bytes.size / 3 + 2, 4);
    EVP_EncodeBlock(encoded, (const unsigned char *)bytes.data, (int)bytes.size);
    return (const char *)encoded;
}

const char *text_base64url(Arena *arena, Bytes bytes)
{
    char *text = arena_strdup(arena, text_strip_trailing(arena, text_base64(arena, bytes), '='));
    for (char *at = strpbrk(text, "+/"); at; at = strpbrk(at, "+/")) {
        *at = *at == '+' ? '-' : '_';
    }
    return text;
}

Bytes text_from_base64(Arena *arena, const char *encoded)
{
    size_t size = strlen(encoded);
    unsigned char *plain = arena_alloc(arena, size + 1, 1);
    int padded_size = EVP_DecodeBlock(plain, (const unsigned char *)encoded, (int)size);
    size_t padding = size - strlen(text_strip_trailing(arena, encoded, '='));
    return padded_size <= 0 || padding > 2
               ? bytes_of("")
               : (Bytes){(const char *)plain, (size_t)padded_size - padding};
}

int hex_digit_value(char character)
{
    if (is_digit(character)) {
        return character - '0';
    }
    char letter = lower(character);
    return letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : -1;
}

bool text_to_int64(const char *text, int64_t *out)
{
    if (!is_digit(text[*text == '-' || *text == '+'])) {
        return false;
    }
    char *end;
    errno = 0;
    *out = strtoll(text, &end, 10);
    return errno == 0 && *end == '\0';
}

Error *text_to_bool(Arena *arena, const char *text, bool *out)
{
    static const char *const spellings[][2] = {
        {"false", "true"}, {"no", "yes"}, {"off", "on"}, {"0", "1"}};
    const char *word = text_trim(arena, text);
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        *out = text_equal_ignoring_case(word, spellings[i][1]);
        if (*out || text_equal_ignoring_case(word, spellings[i][0])) {
            return NULL;
        }
    }
    return BAD_REQUEST(arena, "\"%s\" is neither true nor false", text_shorten(arena, text, 80));
}

bool text_scan_decimal(const char **cursor, double *out)
{
    const char *at = *cursor;
    if (!is_digit(at[*at == '.'])) {
        return false;
    }
    double digits = 0;
    double scale = 1;
    for (; is_digit(*at); at++) {
        digits = digits * 10 + (*at - '0');
    }
    if (*at == '.' && is_digit(at[1])) {
        for (at++; is_digit(*at); at++) {
            if (scale < 1e15) {
                digits = digits * 10 + (*at - '0');
                scale *= 10;
            }
        }
    }
    *cursor = at;
    *out = digits / scale;
    return true;
}

Error *text_to_size(Arena *arena, const char *text, int64_t *out)
{
    static const char prefixes[] = "kmgt";
    const char *at = text_lower(arena, text_trim(arena, text));
    double size = 0;
    bool valid = text_scan_decimal(&at, &size);
    at += *at == ' ';
    const char *prefix = *at ? strchr(prefixes, *at) : NULL;
    if (prefix) {
        size *= (double)(INT64_C(1) << (10 * (prefix - prefixes + 1)));
        at += at[1] == 'i' ? 2 : 1;
    }
    bool in_bytes =
        !*at || text_equal(at, "b") || text_equal(at, "byte") || text_equal(at, "bytes");
    if (!valid || !in_bytes || size > 1e18) {
        return BAD_REQUEST(arena, "\"%s\" is not a size; write one such as 32MiB",
                           text_shorten(arena, text, 80));
    }
    *out = (int64_t)size;
    return NULL;
}

const char *text_from_size(Arena *arena, int64_t size_bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    if (size_bytes == 1) {
        return "1 byte";
    }
    double size = (double)size_bytes;
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < COUNT_OF(units); unit++) {
        size /= 1024;
    }
    bool is_whole = size >= 100 || size == (double)(int64_t)size;
    return arena_printf(arena, "%.*f %s", is_whole ? 0 : 1, size, units[unit]);
}

const char *text_from_count(Arena *arena, int64_t count)
{
    if (count > -1000 && count < 1000) {
        return arena_printf(arena, "%d", (int)count);
    }
    return arena_printf(arena, "%s,%03d", text_from_count(arena, count / 1000),
                        abs((int)(count % 1000)));
}

/* Only the first bytes are compared: a longer word is no typo of anything that we know. */
enum {
    COMPARED_BYTES = 96
};

size_t text_edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, COMPARED_BYTES);
    size_t b_length = strnlen(b, COMPARED_BYTES);
    size_t row[COMPARED_BYTES + 1];
    for (size_t j = 0; j <= b_length; j++) {
        row[j] = j;
    }
    for (size_t i = 1; i <= a_length; i++) {
        size_t diagonal = row[0];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t replaced = diagonal + (lower(a[i - 1]) != lower(b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_length];
}

const char *text_nearest(const char *typed, const TextList *candidates, bool must_be_close)
{
    const char *nearest = NULL;
    size_t limit = must_be_close ? MAX(strnlen(typed, COMPARED_BYTES) / 3, 2) + 1 : SIZE_MAX;
    LIST_EACH (candidate, candidates) {
        size_t distance = text_edit_distance(typed, *candidate);
        if (distance < limit) {
            limit = distance;
            nearest = *candidate;
        }
    }
    return nearest;
}

size_t utf8_character_size(Bytes bytes)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *data = (const unsigned char *)bytes.data;
    if (bytes.size == 0 || data[0] < 0x80) {
        return MIN(bytes.size, 1);
    }
    size_t size = 2 + (size_t)(data[0] >= 0xE0) + (size_t)(data[0] >= 0xF0);
    if (data[0] < 0xC0 || data[0] > 0xF4 || size > bytes.size) {
        return 0;
    }
    uint32_t code = data[0] & (0x7FU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((data[i] & 0xC0) != 0x80) {
            return 0;
        }
        code = code << 6 | (data[i] & 0x3FU);
    }
    bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < smallest[size] || code > 0x10FFFF || is_surrogate ? 0 : size;
}

bool utf8_is_valid(Bytes bytes)
{
    while (bytes.size > 0) {
        size_t size = (unsigned char)*bytes.data < 0x80 ? 1 : utf8_character_size(bytes);
        if (size == 0) {
            return false;
        }
        bytes = (Bytes){bytes.data + size, bytes.size - size};
    }
    return true;
}
