#include "base/json/yaml_writer.h"

#include "base/json/json_writer.h"
#include "base/text.h"

static const char *const special_words[] = {"y",   "n",    "yes",   "no",  "on",
                                            "off", "true", "false", "null"};

/* A JSON string is also a YAML one, but for the characters that YAML alone takes for line breaks,
 * or does not allow. */
static const char *quoted(Arena *arena, const char *text)
{
    JsonWriter writer = json_writer(arena);
    write_string(&writer, NULL, text);
    Buffer escaped = {.arena = arena};
    for (const char *at = json_written(&writer).data; *at; at++) {
        const unsigned char *bytes = (const unsigned char *)at;
        if (bytes[0] == 0x7F || (bytes[0] == 0xC2 && bytes[1] < 0xA0)) {
            at += bytes[0] == 0xC2;
            buffer_printf(&escaped, "\\x%02x", (unsigned char)*at);
        } else if (text_after(at, "\u2028") || text_after(at, "\u2029")) {
            at += 2;
            buffer_add_text(&escaped, bytes[2] == 0xA8 ? "\\L" : "\\P");
        } else if (bytes[0] == 0xEF && bytes[1] == 0xBF && bytes[2] >= 0xBE) {
            at += 2;
            buffer_add_text(&escaped, bytes[2] == 0xBE ? "\\ufffe" : "\\uffff");
        } else {
            buffer_add_char(&escaped, *at);
        }
    }
    return buffer_text(&escaped);
}

static bool is_plain(Arena *arena, const char *text)
{
    const char *lower = text_lower(arena, text);
    for (size_t i = 0; i < COUNT_OF(special_words); i++) {
        if (text_equal(lower, special_words[i])) {
            return false;
        }
    }
    const char *unit = text + strspn(text, "0123456789");
    bool is_duration = unit > text && *unit && strspn(unit, "smhdw") == strlen(unit);
    return is_duration ||
           (is_letter(*text) &&
            strspn(lower, "abcdefghijklmnopqrstuvwxyz0123456789_./-") == strlen(text));
}

const char *yaml_scalar(Arena *arena, const char *text)
{
    return is_plain(arena, text) ? text : quoted(arena, text);
}

void yaml_add_comment(Buffer *yaml, int depth, const char *sentence)
{
    const char *escaped = quoted(yaml->arena, sentence);
    buffer_printf(yaml, "%*s# %.*s\n", 2 * depth, "", (int)strlen(escaped) - 2, escaped + 1);
}

static const char *flow_value(Arena *arena, json_t *value)
{
    if (json_is_string(value)) {
        return yaml_scalar(arena, json_string_value(value));
    }
    if (!json_is_array(value)) {
        return json_to_bytes(arena, value).data;
    }
    TextList items = {0};
    for (size_t i = 0; i < json_array_size(value); i++) {
        LIST_PUSH(arena, &items, flow_value(arena, json_array_get(value, i)));
    }
    return arena_printf(arena, "[%s]", text_join(arena, &items, ", "));
}

void yaml_add_pair(Buffer *yaml, int depth, const char *key, json_t *value)
{
    /* A key on one line with its value may have 1,024 characters. */
    const char *name = yaml_scalar(yaml->arena, key);
    if (strlen(name) > 1000) {
        name = arena_printf(yaml->arena, "? %s\n%*s", name, 2 * depth, "");
    }
    buffer_printf(yaml, "%*s%s:", 2 * depth, "", name);
    if (json_object_size(value) == 0) {
        buffer_printf(yaml, " %s\n", flow_value(yaml->arena, value));
        return;
    }
    buffer_add_char(yaml, '\n');
    const char *inner_key;
    json_t *inner;
    json_object_foreach (value, inner_key, inner) {
        yaml_add_pair(yaml, depth + 1, inner_key, inner);
    }
}
