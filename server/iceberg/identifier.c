#include "iceberg/identifier.h"

#include "base/digest.h"
#include "base/text.h"

const RecordField identifier_fields[] = {
    RECORD_FIELD(Identifier, namespace_name, "namespace", RECORD_TEXT),
    RECORD_FIELD(Identifier, name, "name", RECORD_TEXT),
    {0},
};

TextList namespace_levels(Arena *arena, const char *namespace_name)
{
    return text_split(arena, namespace_name, NAMESPACE_SEPARATOR[0]);
}

const char *namespace_parent(Arena *arena, const char *namespace_name)
{
    const char *last = strrchr(namespace_name, NAMESPACE_SEPARATOR[0]);
    return last ? arena_text(arena, (Bytes){namespace_name, (size_t)(last - namespace_name)})
                : NULL;
}

bool namespace_contains(const char *outer, const char *inner)
{
    const char *rest = text_after(inner, outer);
    return rest && (*rest == '\0' || *rest == NAMESPACE_SEPARATOR[0]);
}

bool identifier_equal(Identifier a, Identifier b)
{
    return text_equal(a.name, b.name) && text_equal(a.namespace_name, b.namespace_name);
}

const char *namespace_display(Arena *arena, const char *namespace_name)
{
    char *display = arena_text(arena, bytes_of(namespace_name));
    for (char *character = display; *character; character++) {
        if (*character == NAMESPACE_SEPARATOR[0]) {
            *character = '.';
        }
    }
    return display;
}

const char *identifier_key(Arena *arena, Identifier identifier)
{
    return arena_printf(arena, "%s" NAMESPACE_SEPARATOR "%s", identifier.namespace_name,
                        identifier.name);
}

const char *identifier_display(Arena *arena, Identifier identifier)
{
    /* An event about a whole warehouse has no table's name. */
    if (!*identifier.name) {
        return namespace_display(arena, identifier.namespace_name);
    }
    return *identifier.namespace_name ? namespace_display(arena, identifier_key(arena, identifier))
                                      : identifier.name;
}

static void add_part(Buffer *name, const char *part)
{
    bool is_plain = true;
    for (const char *at = part; *at; at++) {
        is_plain &= is_letter(*at) || is_digit(*at) || *at == '_' || *at == '-';
    }
    const char *quote = is_plain ? "" : "\"";
    TextList pieces = text_split(name->arena, part, '"');
    buffer_printf(name, "%s%s%s", quote, text_join(name->arena, &pieces, "\"\""), quote);
}

const char *dotted_name_format(Arena *arena, const char *key)
{
    Buffer name = {.arena = arena};
    TextList parts = namespace_levels(arena, key);
    LIST_EACH (part, &parts) {
        buffer_add_text(&name, part == parts.items ? "" : ".");
        add_part(&name, *part);
    }
    return buffer_text(&name);
}

bool identifier_from_key(Arena *arena, const char *key, Identifier *out)
{
    out->namespace_name = namespace_parent(arena, key);
    out->name = out->namespace_name ? key + strlen(out->namespace_name) + 1 : key;
    return out->namespace_name != NULL;
}

static const char *name_fault(Arena *arena, const char *name)
{
    if (*name == '\0') {
        return "it is empty";
    }
    if (strlen(name) > NAME_MAX_BYTES) {
        return arena_printf(arena, "it is longer than the limit of %d bytes", NAME_MAX_BYTES);
    }
    if (text_equal(name, ".") || text_equal(name, "..")) {
        return "clients would read it as part of a path";
    }
    if (strchr(name, '+')) {
        return "it holds \"+\", which some clients send to mean a space";
    }
    for (const char *character = name; *character; character++) {
        if ((unsigned char)*character < ' ' || *character == '\x7f') {
            return "it holds a control character";
        }
    }
    return NULL;
}

int64_t identifier_digest(Identifier identifier)
{
    return digest_numbers(digest_key(0, bytes_of(identifier.namespace_name)),
                          digest_key(0, bytes_of(identifier.name)));
}

Error *name_check(Arena *arena, const char *what, const char *name)
{
    const char *fault = name_fault(arena, name);
    return fault ? BAD_REQUEST(arena, "cannot use \"%s\" as a %s name: %s",
                               text_shorten(arena, name, 80), what, fault)
                 : NULL;
}

Error *namespace_check(Arena *arena, const char *namespace_name)
{
    if (strlen(namespace_name) > NAMESPACE_MAX_BYTES) {
        return BAD_REQUEST(arena, "a namespace's full name is limited to %d bytes",
                           NAMESPACE_MAX_BYTES);
    }
    TextList levels = namespace_levels(arena, namespace_name);
    if (levels.count > NAMESPACE_MAX_DEPTH) {
        return BAD_REQUEST(arena, "namespaces nest to a limit of %d levels", NAMESPACE_MAX_DEPTH);
    }
    LIST_EACH (level, &levels) {
        TRY(name_check(arena, "namespace", *level));
    }
    return NULL;
}

/* With the separator inside a part, two different names would have one key. */
static Error *refuse_separator(Arena *arena, const char *key, const char *part)
{
    return strchr(part, NAMESPACE_SEPARATOR[0])
               ? BAD_REQUEST(arena, "field \"%s\" holds the control character 0x1F", key)
               : NULL;
}

Error *field_namespace(Arena *arena, const json_t *object, const char *key, const char **out)
{
    TextList levels;
    TRY(field_strings(arena, object, key, &levels));
    LIST_EACH (level, &levels) {
        TRY(refuse_separator(arena, key, *level));
    }
    *out = text_join(arena, &levels, NAMESPACE_SEPARATOR);
    return NULL;
}

Error *field_identifier(Arena *arena, const json_t *object, const char *key, Identifier *out)
{
    json_t *identifier;
    TRY(field_object(arena, object, key, &identifier));
    TRY_IN(arena, field_namespace(arena, identifier, "namespace", &out->namespace_name), "%s", key);
    TRY_IN(arena, field_string(arena, identifier, "name", &out->name), "%s", key);
    TRY_IN(arena, refuse_separator(arena, "name", out->name), "%s", key);
    return NULL;
}

void write_namespace(JsonWriter *writer, const char *key, const char *namespace_name)
{
    if (!namespace_name) {
        write_null(writer, key);
        return;
    }
    TextList levels = namespace_levels(writer->buffer.arena, namespace_name);
    write_strings(writer, key, &levels);
}

void write_identifier(JsonWriter *writer, const char *key, Identifier identifier)
{
    write_object_start(writer, key);
    write_namespace(writer, "namespace", identifier.namespace_name);
    write_string(writer, "name", identifier.name);
    write_object_end(writer);
}

/* Stops at a line break, which ends a name. */
static const char *skip_spaces(const char *cursor)
{
    while (*cursor != '\n' && text_after_space(cursor)) {
        cursor = text_after_space(cursor);
    }
    return cursor;
}

static const char *skip_to_name(const char *cursor)
{
    cursor = skip_spaces(cursor);
    while (*cursor && strchr(",;\n", *cursor)) {
        cursor = skip_spaces(cursor + 1);
    }
    return cursor;
}

/* Inside quotes, a doubled quote stands for itself. */
static Error *scan_quoted(Arena *arena, const char **cursor, const char **out)
{
    Buffer part = {.arena = arena};
    char quote = **cursor;
    const char *at = *cursor + 1;
    while (*at != quote || at[1] == quote) {
        if (*at == '\0') {
            return BAD_REQUEST(arena, "a %c is never closed", quote);
        }
        buffer_add_char(&part, *at);
        at += *at == quote ? 2 : 1;
    }
    *cursor = skip_spaces(at + 1);
    *out = buffer_text(&part);
    return NULL;
}

static Error *scan_part(Arena *arena, const char **cursor, const char **out)
{
    *cursor = skip_spaces(*cursor);
    if (**cursor == '"' || **cursor == '`') {
        TRY(scan_quoted(arena, cursor, out));
    } else {
        size_t size = strcspn(*cursor, ".,;\n\"`");
        *out = text_trim(arena, arena_text(arena, (Bytes){*cursor, size}));
        *cursor += size;
    }
    if (**out == '\0') {
        return BAD_REQUEST(arena, "a name has an empty part");
    }
    if (**cursor != '\0' && !strchr(".,;\n", **cursor)) {
        return BAD_REQUEST(arena, "a dot or a comma must follow \"%s\"", *out);
    }
    return NULL;
}

Error *dotted_names_parse(Arena *arena, const char *text, TextList *out)
{
    *out = (TextList){0};
    for (const char *cursor = skip_to_name(text); *cursor; cursor = skip_to_name(cursor)) {
        TextList parts = {0};
        for (bool has_more = true; has_more;) {
            const char *part;
            TRY(scan_part(arena, &cursor, &part));
            LIST_PUSH(arena, &parts, part);
            has_more = *cursor == '.';
            cursor += has_more;
        }
        LIST_PUSH(arena, out, text_join(arena, &parts, NAMESPACE_SEPARATOR));
    }
    return NULL;
}

Error *dotted_name_check_listed(Arena *arena, const char *key, const char *text)
{
    TextList parts = namespace_levels(arena, key);
    for (size_t i = 0; i < parts.count; i++) {
        const char *part = parts.items[i];
        /* `raw.a raw.b` has the middle part "a raw". */
        bool joins_two = i > 0 && i + 1 < parts.count && strpbrk(part, " |\\");
        bool opens_item = i == 0 && (strspn(part, "[({'") > 0 || text_after(part, "- "));
        bool is_quoted = strstr(text, dotted_name_format(arena, part)) ||
                         strstr(text, arena_printf(arena, "`%s`", part));
        if ((joins_two || opens_item) && !is_quoted) {
            return BAD_REQUEST(arena,
                               "\"%s\" would be read as one part of a name; write bare names with "
                               "commas or line breaks between them, or put that part in double "
                               "quotes",
                               text_shorten(arena, part, 100));
        }
    }
    return NULL;
}

const char *dotted_names_move(Arena *arena, const char *text, const char *from, const char *to)
{
    TextList keys;
    if (dotted_names_parse(arena, text, &keys)) {
        return text;
    }
    LIST_EACH (key, &keys) {
        const char *rest =
            from ? text_after(*key, arena_printf(arena, "%s" NAMESPACE_SEPARATOR, from)) : *key;
        const char *moved =
            rest && to ? arena_printf(arena, "%s" NAMESPACE_SEPARATOR "%s", to, rest) : rest;
        *key = dotted_name_format(arena, moved ? moved : *key);
    }
    return text_join(arena, &keys, ",");
}
