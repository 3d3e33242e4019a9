#include "cli/config_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <yaml.h>

#include "base/buffer.h"
#include "base/json/json.h"
#include "base/system/files.h"
#include "base/text.h"
#include "cli/terminal.h"

enum {
    MAX_NESTING = 16
};

typedef struct {
    Arena *arena;
    yaml_document_t *document;
    const char *name;
    const char *folder;
    Bytes content;
    ConfigLimits limits;
    size_t entry_count;
    int merge_depth;
} Reader;

static const char *place_of(const Reader *reader, yaml_mark_t mark)
{
    return arena_printf(reader->arena, "%s, line %zu", reader->name, mark.line + 1);
}

static Error *too_deep(const Reader *reader, const char *place)
{
    return BAD_REQUEST(reader->arena, "%s: it is nested too deeply, or too long", place);
}

static Error *read_scalar(const Reader *reader, const yaml_node_t *node, const char **out)
{
    if (node->type != YAML_SCALAR_NODE ||
        memchr(node->data.scalar.value, '\0', node->data.scalar.length)) {
        return BAD_REQUEST(reader->arena, "%s: a plain value belongs here",
                           place_of(reader, node->start_mark));
    }
    *out = arena_strdup(reader->arena, (const char *)node->data.scalar.value);
    return NULL;
}

static Error *read_value(Reader *reader, const yaml_node_t *node, int depth, ConfigEntry *out);

/* `known` maps the keys so far to their places. */
static Error *read_pair(Reader *reader, const yaml_node_pair_t *pair, int depth, json_t *known,
                        ConfigEntry *map)
{
    Arena *arena = reader->arena;
    const yaml_node_t *key = yaml_document_get_node(reader->document, pair->key);
    ConfigEntry entry = {.place = place_of(reader, key->start_mark), .folder = reader->folder};
    TRY(read_scalar(reader, key, &entry.key));
    entry.key = text_trim(arena, entry.key);
    if (field_get(known, entry.key)) {
        return BAD_REQUEST(arena, "%s: \"%s\" is already set (%s)", entry.place, entry.key,
                           field_string_or(known, entry.key, ""));
    }
    json_put_string(known, entry.key, entry.place);
    TRY(read_value(reader, yaml_document_get_node(reader->document, pair->value), depth + 1,
                   &entry));
    LIST_PUSH(arena, &map->entries, entry);
    return NULL;
}

static bool is_merge(const Reader *reader, const yaml_node_pair_t *pair)
{
    const yaml_node_t *key = yaml_document_get_node(reader->document, pair->key);
    return key->type == YAML_SCALAR_NODE && text_equal((const char *)key->data.scalar.value, "<<");
}

/* `<<: *name`, or a list of such, gives a map the keys that it does not have yet. */
static Error *merge(Reader *reader, const yaml_node_t *node, int depth, json_t *known,
                    ConfigEntry *map)
{
    bool is_list = node->type == YAML_SEQUENCE_NODE;
    for (ptrdiff_t i = 0;
         i < (is_list ? node->data.sequence.items.top - node->data.sequence.items.start : 1); i++) {
        ConfigEntry other = {.place = map->place};
        TRY(++reader->merge_depth > MAX_NESTING ? too_deep(reader, map->place) : NULL);
        TRY(read_value(
            reader,
            is_list ? yaml_document_get_node(reader->document, node->data.sequence.items.start[i])
                    : node,
            depth, &other));
        reader->merge_depth--;
        if (!other.is_map) {
            return BAD_REQUEST(reader->arena, "%s: << takes settings, as in <<: *name", map->place);
        }
        LIST_EACH (entry, &other.entries) {
            if (!field_get(known, entry->key)) {
                json_put_string(known, entry->key, entry->place);
                LIST_PUSH(reader->arena, &map->entries, *entry);
            }
        }
    }
    return NULL;
}

static Error *read_map(Reader *reader, const yaml_node_t *node, int depth, ConfigEntry *out)
{
    json_auto_t *known = json_object();
    const yaml_node_pair_t *end = node->data.mapping.pairs.top;
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < end; pair++) {
        TRY(is_merge(reader, pair) ? NULL : read_pair(reader, pair, depth, known, out));
    }
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < end; pair++) {
        TRY(is_merge(reader, pair)
                ? merge(reader, yaml_document_get_node(reader->document, pair->value), depth, known,
                        out)
                : NULL);
    }
    return NULL;
}

static Error *read_value(Reader *reader, const yaml_node_t *node, int depth, ConfigEntry *out)
{
    Arena *arena = reader->arena;
    out->is_map = node->type == YAML_MAPPING_NODE;
    out->is_list = node->type == YAML_SEQUENCE_NODE;
    if (++reader->entry_count > reader->limits.entries ||
        (out->is_map && depth == reader->limits.maps)) {
        return too_deep(reader, out->place);
    }
    const char *text = NULL;
    if (out->is_map) {
        TRY(read_map(reader, node, depth, out));
    } else if (out->is_list) {
        for (const yaml_node_item_t *item = node->data.sequence.items.start;
             item < node->data.sequence.items.top; item++) {
            reader->entry_count++;
            TRY(read_scalar(reader, yaml_document_get_node(reader->document, *item), &text));
            LIST_PUSH(arena, &out->values, text);
        }
    } else {
        TRY(read_scalar(reader, node, &text));
        bool is_null = node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                       (text_equal(text, "~") || text_equal_ignoring_case(text, "null"));
        if (*text && !is_null) {
            LIST_PUSH(arena, &out->values, text);
        }
    }
    return NULL;
}

/* libyaml's messages quote nothing of the file, which may hold a secret. */
static Error *syntax_error(const Reader *reader, const yaml_parser_t *parser)
{
    yaml_mark_t mark = parser->problem_mark;
    for (size_t i = 0; parser->error == YAML_READER_ERROR && i < parser->problem_offset; i++) {
        mark.line += reader->content.data[i] == '\n';
    }
    bool is_unquoted = parser->context &&
                       (strstr(parser->context, "alias") || strstr(parser->context, "next token"));
    return BAD_REQUEST(
        reader->arena, "%s: that is not YAML: %s%s", place_of(reader, mark), parser->problem,
        is_unquoted ? "; indent with spaces, and quote a value that starts with * or @" : "");
}

static void start_parser(const Reader *reader, yaml_parser_t *parser)
{
    if (!yaml_parser_initialize(parser)) {
        BUG("out of memory");
    }
    yaml_parser_set_input_string(parser, (const unsigned char *)reader->content.data,
                                 reader->content.size);
}

/* Loading takes time by the square of the depth. */
static Error *check_nesting(const Reader *reader)
{
    AUTO(yaml_parser_delete) yaml_parser_t parser;
    start_parser(reader, &parser);
    for (int depth = 0;;) {
        AUTO(yaml_event_delete) yaml_event_t event;
        if (!yaml_parser_parse(&parser, &event)) {
            return syntax_error(reader, &parser);
        }
        depth += event.type == YAML_MAPPING_START_EVENT || event.type == YAML_SEQUENCE_START_EVENT;
        depth -= event.type == YAML_MAPPING_END_EVENT || event.type == YAML_SEQUENCE_END_EVENT;
        if (event.type == YAML_STREAM_END_EVENT || depth > MAX_NESTING) {
            return depth > 0 ? too_deep(reader, place_of(reader, event.start_mark)) : NULL;
        }
    }
}

static Error *load(Reader *reader, yaml_parser_t *parser, ConfigEntry *out, bool *out_is_empty)
{
    yaml_document_t document;
    if (!yaml_parser_load(parser, &document)) {
        return syntax_error(reader, parser);
    }
    reader->document = &document;
    const yaml_node_t *root = yaml_document_get_root_node(&document);
    Error *error = root ? read_value(reader, root, 0, out) : NULL;
    *out_is_empty = out->entries.count + out->values.count == 0;
    yaml_document_delete(&document);
    reader->document = NULL;
    return error;
}

static Error *read_content(Reader *reader, const char *typed_path)
{
    Arena *arena = reader->arena;
    bool is_input = text_equal(typed_path, "-");
    const char *path;
    TRY(files_absolute_path(arena, typed_path, &path));
    reader->name = is_input ? "standard input" : terminal_printable(arena, typed_path);
    reader->folder = arena_text(arena, (Bytes){path, (size_t)(strrchr(path, '/') - path)});
    AUTO(close_at) int file = is_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (file >= 0 && files_read_all(arena, file, reader->limits.bytes, &reader->content)) {
        return NULL;
    }
    const char *cause = errno != EFBIG
                            ? errno_text(arena, errno)
                            : arena_printf(arena, "it is larger than the limit of %s",
                                           text_from_size(arena, (int64_t)reader->limits.bytes));
    return BAD_REQUEST(arena, "cannot read \"%s\": %s", path, cause);
}

Error *config_file_read(Arena *arena, const char *typed_path, ConfigLimits limits, ConfigEntry *out)
{
    Reader reader = {arena, .limits = limits};
    TRY(read_content(&reader, typed_path));
    TRY(check_nesting(&reader));
    AUTO(yaml_parser_delete) yaml_parser_t parser;
    start_parser(&reader, &parser);
    *out = (ConfigEntry){.place = reader.name};
    bool is_empty = true;
    TRY(load(&reader, &parser, out, &is_empty));
    if (!is_empty && !out->is_map) {
        return BAD_REQUEST(arena, "%s: write each setting as \"name: value\"", reader.name);
    }
    TRY(load(&reader, &parser, &(ConfigEntry){.place = reader.name}, &is_empty));
    return is_empty ? NULL
                    : BAD_REQUEST(arena, "%s: it has a second document, after ---", reader.name);
}

const ConfigEntry *config_find(const ConfigEntry *map, const char *key)
{
    for (size_t i = 0; map && i < map->entries.count; i++) {
        if (text_equal(map->entries.items[i].key, key)) {
            return &map->entries.items[i];
        }
    }
    return NULL;
}

Error *config_expand(Arena *arena, const char *value, const char **out)
{
    Buffer expanded = {.arena = arena};
    for (const char *start = strstr(value, "${"); start; start = strstr(value, "${")) {
        const char *end = strchr(start, '}');
        if (!end) {
            return BAD_REQUEST(arena, "a variable is written as ${NAME}");
        }
        const char *name = arena_text(arena, (Bytes){start + 2, (size_t)(end - start - 2)});
        if (!environment_get(name)) {
            return BAD_REQUEST(arena, "the variable %s is not set", text_shorten(arena, name, 80));
        }
        buffer_add(&expanded, (Bytes){value, (size_t)(start - value)});
        buffer_add_text(&expanded, environment_get(name));
        value = end + 1;
    }
    buffer_add_text(&expanded, value);
    *out = buffer_text(&expanded);
    return NULL;
}
