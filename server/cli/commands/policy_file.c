#include "cli/commands/policy_file.h"

#include "base/json/yaml_writer.h"
#include "base/text.h"
#include "cli/figures.h"
#include "cli/names.h"
#include "cli/terminal.h"
#include "freshness/policy/policy.h"

#define ROUTE "/freshness/policy-file"

Error *policy_export(Arena *arena, const Remote *remote, RestClient *client,
                     const char *namespace_name)
{
    json_t *file;
    TRY(remote_get(arena, client, remote_with_parameter(arena, ROUTE, "namespace", namespace_name),
                   &file));
    if (remote_print_json(arena, remote, file)) {
        return NULL;
    }
    Buffer yaml = {.arena = arena};
    const char *section;
    json_t *entries;
    json_object_foreach (file, section, entries) {
        if (json_object_size(entries) > 0 || text_equal(section, "tables")) {
            yaml_add_pair(&yaml, 0, section, entries);
        }
    }
    TextList lines = text_split(arena, text_strip_trailing(arena, buffer_text(&yaml), '\n'), '\n');
    return terminal_show_exactly(arena, &lines, "\n");
}

Error *policy_file_load(Arena *arena, const char *path, ConfigEntry *out)
{
    /* The file, its policies, one of them, and its settings. */
    TRY(config_file_read(arena, path, (ConfigLimits){32 * MIB, 4, JSON_MAX_VALUES}, out));
    /* As a failed export leaves it, when pruning would remove everything. */
    return out->entries.count > 0
               ? NULL
               : BAD_REQUEST(arena, "%s is empty; a policy file has tables, namespaces or policies",
                             out->place);
}

static json_t *json_of(Arena *arena, const ConfigEntry *entry)
{
    json_t *value = entry->is_map ? JSON_OBJECT_IN(arena) : JSON_ARRAY_IN(arena);
    LIST_EACH (inner, &entry->entries) {
        json_put(value, inner->key, json_of(arena, inner));
    }
    if (entry->is_map) {
        return value;
    }
    LIST_EACH (text, &entry->values) {
        json_push_string(value, *text);
    }
    if (entry->is_list) {
        return value;
    }
    if (entry->values.count == 0) {
        return json_null();
    }
    int64_t number;
    return text_equal(entry->key, "priority") && text_to_int64(entry->values.items[0], &number)
               ? json_own(arena, json_integer(number))
               : json_array_get(value, 0);
}

/* As deep along the path as the file goes. */
static const ConfigEntry *find_place(Arena *arena, const ConfigEntry *file, const json_t *path)
{
    for (size_t i = 0; i < json_array_size(path); i++) {
        const char *key = figure_or(json_string_value(json_array_get(path, i)), "");
        const ConfigEntry *inner = config_find(file, key);
        inner = inner ? inner : config_find(file, arena_printf(arena, POLICY_PREFIX "%s", key));
        if (!inner) {
            break;
        }
        file = inner;
    }
    return file;
}

static Error *report_problems(Arena *arena, const ConfigEntry *file, const json_t *answer,
                              ErrorKind kind)
{
    const json_t *problems = field_get(answer, "problems");
    for (size_t i = 0; i < json_array_size(problems); i++) {
        const json_t *problem = json_array_get(problems, i);
        const json_t *path = field_get(problem, "path");
        const char *name = json_string_value(json_array_get(path, json_array_size(path) > 1));
        terminal_note(arena, "%s: %s: %s", find_place(arena, file, path)->place,
                      figure_or(name, "?"), field_string_or(problem, "message", "?"));
    }
    int64_t count = field_int64_or(answer, "problem-count", 0);
    return error_new(arena, kind, "%s has %s problem%s, so nothing was changed", file->place,
                     text_from_count(arena, count), count == 1 ? "" : "s");
}

static const char *value_text(Arena *arena, const json_t *difference, const char *side)
{
    json_t *value = field_get(difference, side);
    return !value                  ? NULL
           : json_is_string(value) ? json_string_value(value)
                                   : json_to_bytes(arena, value).data;
}

static void write_key(Buffer *page, const char *key, const json_t *difference)
{
    Arena *arena = page->arena;
    const char *from = value_text(arena, difference, "from");
    const char *to = value_text(arena, difference, "to");
    const char *own = value_text(arena, difference, "own");
    const char *remark = !own  ? ""
                         : !to ? arena_printf(arena, " (its own %s applies again)", own)
                         : text_equal(own, to) ? " (as it sets itself)"
                                               : arena_printf(arena, " (over its own %s)", own);
    if (from && to) {
        terminal_write_line(page, "    ~ %s: %s -> %s%s", key, from, to, remark);
    } else {
        terminal_write_line(page, "    %c %s: %s%s", to ? '+' : '-', key, figure_or(to, from),
                            remark);
    }
}

static void write_change(Buffer *page, const json_t *change)
{
    const char *action = figure_text(change, "action");
    const char *section = figure_text(change, "section");
    terminal_write_line(page, "%c %s %s",
                        text_equal(action, "add")      ? '+'
                        : text_equal(action, "remove") ? '-'
                                                       : '~',
                        text_equal(section, "policies") ? "policy"
                        : text_equal(section, "tables") ? "table"
                                                        : "namespace",
                        field_string_or(change, "name", "?"));
    const char *key;
    json_t *difference;
    json_object_foreach (field_get(change, "keys"), key, difference) {
        write_key(page, key, difference);
    }
}

static const char *counted(Arena *arena, int64_t count, const char *one, const char *many)
{
    return arena_printf(arena, "%s %s", text_from_count(arena, count), count == 1 ? one : many);
}

static void write_statuses(Buffer *page, const json_t *statuses, bool is_dry_run)
{
    Arena *arena = page->arena;
    TerminalRows rows = {0};
    TERMINAL_ROW(arena, &rows, "TABLE", "FROM", "TO", "WHY");
    for (size_t i = 0; i < json_array_size(statuses); i++) {
        const json_t *change = json_array_get(statuses, i);
        TERMINAL_ROW(arena, &rows, dotted_name_format(arena, name_key_in(arena, change)),
                     figure_text(change, "from"), figure_text(change, "to"),
                     figure_text(change, "warning"));
        terminal_tint_cell(arena, &rows, 1);
        terminal_tint_cell(arena, &rows, 2);
    }
    if (rows.count > 1) {
        terminal_write_line(
            page, "%s %s status:", counted(arena, (int64_t)rows.count - 1, "table", "tables"),
            is_dry_run ? "would change" : "changed");
        terminal_write_rows(page, &rows);
    } else {
        terminal_write_line(page, "No table %s status.", is_dry_run ? "would change" : "changed");
    }
}

static void write_remarks(Buffer *page, const json_t *answer)
{
    Arena *arena = page->arena;
    int64_t reread = field_int64_or(answer, "reread", 0);
    if (reread > 0) {
        terminal_write_line(page, "The manifests of %s are then read again, which may change more.",
                            counted(arena, reread, "table", "tables"));
    }
    int64_t unchecked = field_int64_or(answer, "unchecked", 0);
    if (unchecked > 0) {
        terminal_write_line(
            page,
            "The columns of %s were not checked; a wrong one raises the finding invalid-policy.",
            counted(arena, unchecked, "table", "tables"));
    }
    size_t index;
    json_t *missing;
    json_array_foreach (field_get(answer, "missing"), index, missing) {
        const char *nearest = figure_text(missing, "nearest");
        terminal_write_line(page, "There is no table %s yet%s",
                            field_string_or(missing, "name", "?"),
                            nearest ? arena_printf(arena, "; did you mean %s?", nearest) : ".");
    }
    int64_t unlisted = (int64_t)json_array_size(field_get(answer, "unlisted"));
    if (unlisted > 0) {
        terminal_write_line(page, "Kept, though not in the file: %s. --prune removes such entries.",
                            counted(arena, unlisted, "entry", "entries"));
    }
}

static void write_result(Buffer *page, const json_t *answer, bool is_dry_run)
{
    const json_t *changes = field_get(answer, "changes");
    for (size_t i = 0; i < json_array_size(changes); i++) {
        write_change(page, json_array_get(changes, i));
    }
    int64_t count = (int64_t)json_array_size(changes);
    if (count > 0) {
        buffer_add_char(page, '\n');
        write_statuses(page, field_get(answer, "statuses"), is_dry_run);
    }
    write_remarks(page, answer);
    if (count == 0) {
        terminal_write_line(page, "Nothing to change.");
    } else {
        terminal_write_line(page, "%s %s.", is_dry_run ? "Dry run: it would change" : "Changed",
                            counted(page->arena, count, "entry", "entries"));
    }
}

Error *policy_apply(Arena *arena, const Remote *remote, RestClient *client,
                    const ApplyOptions *options)
{
    const char *path = remote_with_parameter(arena, ROUTE, "namespace", options->namespace_name);
    path = remote_with_parameter(arena, path, "prune", options->prunes ? "true" : NULL);
    path = remote_with_parameter(arena, path, "dry-run", options->is_dry_run ? "true" : NULL);
    RestReply reply;
    Error *error = remote_call(arena, client, "POST", path, json_of(arena, options->file), &reply);
    if (error && reply.status != 0 && field_get(reply.body, "problems")) {
        return report_problems(arena, options->file, reply.body, error->kind);
    }
    TRY(error);
    if (remote_print_json(arena, remote, reply.body)) {
        return NULL;
    }
    Buffer page = {.arena = arena};
    write_result(&page, reply.body, options->is_dry_run);
    return terminal_show(&page);
}
