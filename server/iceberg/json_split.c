#include "iceberg/json_split.h"

static bool is_space(char character)
{
    return character == ' ' || character == '\n' || character == '\r' || character == '\t';
}

static Bytes trimmed(const char *start, const char *end)
{
    while (start < end && is_space(*start)) {
        start++;
    }
    while (start < end && is_space(end[-1])) {
        end--;
    }
    return (Bytes){start, (size_t)(end - start)};
}

bool json_split_start(Bytes text, JsonSplit *out)
{
    if (text.size > 0) {
        text = trimmed(text.data, text.data + text.size);
    }
    if (text.size < 2) {
        return false;
    }
    const char *last = text.data + text.size - 1;
    *out = (JsonSplit){.cursor = text.data + 1,
                       .end = last,
                       .is_object = text.data[0] == '{',
                       .has_more = trimmed(text.data + 1, last).size > 0};
    return out->is_object ? *last == '}' : text.data[0] == '[' && *last == ']';
}

/* From an opening quote to its closing one, or to `end`. */
static const char *find_string_end(const char *opening, const char *end)
{
    for (const char *quote = opening;;) {
        quote = memchr(quote + 1, '"', (size_t)(end - quote - 1));
        if (!quote) {
            return end;
        }
        const char *before = quote - 1;
        while (*before == '\\') {
            before--;
        }
        if ((quote - before) % 2 == 1) {
            return quote;
        }
    }
}

/* Takes the text up to the next `separator` outside strings and brackets, or else to the end. */
static Bytes take_until(JsonSplit *split, char separator)
{
    const char *start = split->cursor;
    const char *cursor = start;
    long depth = 0;
    while (cursor < split->end && (depth != 0 || *cursor != separator)) {
        depth += (*cursor == '{' || *cursor == '[') - (*cursor == '}' || *cursor == ']');
        if (*cursor == '"') {
            cursor = find_string_end(cursor, split->end);
        }
        cursor += cursor < split->end;
    }
    split->has_more = cursor < split->end;
    split->cursor = cursor + split->has_more;
    return trimmed(start, cursor);
}

Error *json_split_next(Arena *arena, JsonSplit *split, JsonMember *out)
{
    out->key = NULL;
    if (split->is_object) {
        Bytes key_text = take_until(split, ':');
        if (!split->has_more || key_text.size == 0 || key_text.data[0] != '"') {
            return BAD_REQUEST(arena, "malformed JSON: expected a quoted field name and a colon");
        }
        json_t *key;
        TRY(json_parse(arena, key_text, &key));
        out->key = json_string_value(key);
    }
    out->text = take_until(split, ',');
    return out->text.size > 0 ? NULL : BAD_REQUEST(arena, "malformed JSON: a value is missing");
}

Bytes json_without_byte_order_mark(Bytes text)
{
    Bytes mark = bytes_of("\xef\xbb\xbf");
    bool has_mark = text.size >= mark.size && memcmp(text.data, mark.data, mark.size) == 0;
    return has_mark ? (Bytes){text.data + mark.size, text.size - mark.size} : text;
}
