/* Helpers for NUL-terminated text. Case means ASCII case: no function here reads the locale. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/list.h"

/* NULL equals only NULL. */
bool text_equal(const char *a, const char *b);
bool text_equal_ignoring_case(const char *a, const char *b);
/* The rest of `text` after `prefix`, or NULL if it does not start so. */
const char *text_after(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

static inline bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static inline bool is_letter(char character)
{
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z');
}

const char *text_lower(Arena *arena, const char *text);
/* Drops what typing and pasting leave around a value: white space, no-break and zero-width spaces,
 * and a byte order mark. Inside, each of these becomes a plain space, line breaks too. */
const char *text_trim(Arena *arena, const char *text);
/* The rest of `text` after one character that `text_trim` drops, or NULL if it starts with none. */
const char *text_after_space(const char *text);
/* `text_trim` of each line: the line breaks between them stay. Empty lines go. */
const char *text_trim_lines(Arena *arena, const char *text);
/* Whether it starts with a single or double quote, straight or curly. */
bool text_starts_quoted(const char *text);
/* `text_trim`, and then without one pair of quotes around all of it. `"a","b"` has no such pair. */
const char *text_unquote(Arena *arena, const char *text);
const char *text_strip_trailing(Arena *arena, const char *text, char character);
/* At most `limit` bytes of whole characters, with "..." if any were cut: for quoting input. */
const char *text_shorten(Arena *arena, const char *text, size_t limit);
/* Empty pieces are kept, so the list has at least one item. */
TextList text_split(Arena *arena, const char *text, char separator);
const char *text_join(Arena *arena, const TextList *pieces, const char *separator);
const char *text_hex(Arena *arena, Bytes bytes);
const char *text_base64(Arena *arena, Bytes bytes);
/* The alphabet for URLs, with no padding. */
const char *text_base64url(Arena *arena, Bytes bytes);
/* Empty if it is not base64. A NUL follows it. */
Bytes text_from_base64(Arena *arena, const char *encoded);
/* The value of a hexadecimal digit, or -1. */
int hex_digit_value(char character);

/* An optional sign and decimal digits, and nothing else. */
bool text_to_int64(const char *text, int64_t *out);
/* true/false, yes/no, on/off or 1/0, in any case and with spaces around. */
FALLIBLE Error *text_to_bool(Arena *arena, const char *text, bool *out);
/* A byte count such as `32MiB`, `1.5 GB` or `4096`. Every unit is a power of 1,024. */
FALLIBLE Error *text_to_size(Arena *arena, const char *text, int64_t *out);
/* "64 MiB", "2.8 KiB". */
const char *text_from_size(Arena *arena, int64_t size_bytes);
/* "12,345". */
const char *text_from_count(Arena *arena, int64_t count);

/* Reads `digits[.digits]` and moves the cursor past it. */
bool text_scan_decimal(const char **cursor, double *out);

/* How many characters must be added, removed or replaced, whatever their case. */
size_t text_edit_distance(const char *a, const char *b);

/* The candidate that takes the fewest edits to reach from `typed`. NULL if there are none or, with
 * `must_be_close`, if even that one looks like no typo. */
const char *text_nearest(const char *typed, const TextList *candidates, bool must_be_close);

/* The length of the valid UTF-8 character that starts `bytes`, or 0. */
size_t utf8_character_size(Bytes bytes);
bool utf8_is_valid(Bytes bytes);
