/* Exporting and applying a policy file, which travels as JSON. */
#include "catalog/policy/policy_files.h"

#include <stdlib.h>

#include "api/errors.h"
#include "api/handlers.h"
#include "api/query.h"
#include "base/text.h"

enum {
    /* Each is compared with every table's name. */
    MOST_SPELLING_HINTS = 20
};

Error *export_policies(Arena *arena, Call *call)
{
    const char *namespace_name = NULL;
    TRY(query_namespace(arena, call, "namespace", &namespace_name));
    json_t *file;
    TRY(catalog_export_policies(arena, call->db, &call->actor, namespace_name, &file));
    reply_value(arena, call, file);
    return NULL;
}

static void write_change(JsonWriter *writer, const ApplyResult *result, const EntryChange *change)
{
    SCRATCH_ARENA(arena);
    const FileEntry *entry = change->entry;
    const FileEntry *own = file_entries_find(&result->tables, entry->section, entry->key);
    json_t *keys = entry_change_keys(arena, change);
    const char *key;
    json_t *difference;
    json_object_foreach (keys, key, difference) {
        json_put_string(difference, "own",
                        field_string_or(own ? own->properties : NULL,
                                        arena_printf(arena, POLICY_PREFIX "%s", key), NULL));
    }
    write_object_start(writer, NULL);
    write_string(writer, "section", section_names[entry->section]);
    write_string(writer, "name", file_entry_name(arena, entry));
    write_string(writer, "action",
                 change->is_removal ? "remove"
                 : change->before   ? "change"
                                    : "add");
    write_value(writer, "keys", keys);
    write_object_end(writer);
}

static void write_changes(JsonWriter *writer, const char *key, const ApplyResult *result,
                          const EntryChanges *changes)
{
    write_array_start(writer, key);
    LIST_EACH (change, changes) {
        write_change(writer, result, change);
    }
    write_array_end(writer);
}

static int compare_statuses(const void *a, const void *b)
{
    const StatusChange *left = a;
    const StatusChange *right = b;
    int order = (int)right->to - (int)left->to;
    order = order != 0 ? order : strcmp(left->table.namespace_name, right->table.namespace_name);
    return order != 0 ? order : strcmp(left->table.name, right->table.name);
}

static void write_statuses(JsonWriter *writer, StatusChanges *statuses)
{
    if (statuses->count > 1) {
        qsort(statuses->items, statuses->count, sizeof(StatusChange), compare_statuses);
    }
    write_array_start(writer, "statuses");
    LIST_EACH (change, statuses) {
        write_object_start(writer, NULL);
        write_identifier(writer, "identifier", change->table);
        write_string(writer, "from", status_name(change->from));
        write_string(writer, "to", status_name(change->to));
        write_string(writer, "warning", change->warning);
        write_object_end(writer);
    }
    write_array_end(writer);
}

static const char *nearest_table(Arena *arena, const Actor *actor, const ApplyResult *result,
                                 const FileEntry *entry)
{
    TextList keys = {0};
    LIST_EACH (table, &result->tables) {
        if (!file_entries_find(&result->wanted, SECTION_TABLES, table->key) &&
            access_allows(actor, PRIVILEGE_MONITOR,
                          target_namespace(namespace_parent(arena, table->key)))) {
            LIST_PUSH(arena, &keys, table->key);
        }
    }
    const char *nearest = text_nearest(entry->key, &keys, true);
    return nearest ? dotted_name_format(arena, nearest) : NULL;
}

static void write_missing(JsonWriter *writer, const Actor *actor, const ApplyResult *result)
{
    size_t count = 0;
    write_array_start(writer, "missing");
    LIST_EACH (entry, &result->wanted) {
        if (entry->section == SECTION_TABLES &&
            !file_entries_find(&result->tables, SECTION_TABLES, entry->key)) {
            SCRATCH_ARENA(scratch);
            write_object_start(writer, NULL);
            write_string(writer, "name", file_entry_name(scratch, entry));
            write_string(writer, "nearest",
                         count++ < MOST_SPELLING_HINTS
                             ? nearest_table(scratch, actor, result, entry)
                             : NULL);
            write_object_end(writer);
        }
    }
    write_array_end(writer);
}

static void write_problems(JsonWriter *writer, const FileProblems *problems)
{
    write_int(writer, "problem-count", problems->count);
    write_array_start(writer, "problems");
    LIST_EACH (problem, &problems->first) {
        write_object_start(writer, NULL);
        write_strings(writer, "path", &problem->path);
        write_string(writer, "message", problem->error->message);
        write_object_end(writer);
    }
    write_array_end(writer);
}

Error *apply_policies(Arena *arena, Call *call)
{
    ApplyRequest request = {.file = call->body};
    TRY(query_namespace(arena, call, "namespace", &request.namespace_name));
    TRY(query_bool(arena, call, "prune", &request.prunes));
    TRY(query_bool(arena, call, "dry-run", &request.is_dry_run));
    call->subject = request.is_dry_run ? "dry run" : NULL;
    ApplyResult result;
    Error *error =
        catalog_apply_policies(arena, call->services, call->db, &call->actor, &request, &result);
    if (error && result.problems.count == 0) {
        return error;
    }
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    if (error) {
        write_error(&writer, error);
        write_problems(&writer, &result.problems);
        call->is_error_rendered = true;
    } else {
        write_bool(&writer, "dry-run", request.is_dry_run);
        write_changes(&writer, "changes", &result, &result.changes);
        write_changes(&writer, "unlisted", &result, &result.unlisted);
        write_statuses(&writer, &result.statuses);
        write_missing(&writer, &call->actor, &result);
        write_int(&writer, "reread", result.reread_count);
        write_int(&writer, "unchecked", result.unchecked_count);
    }
    write_object_end(&writer);
    reply_written(arena, call, &writer);
    return error;
}
