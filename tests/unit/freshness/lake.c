/* The writer's part of lake.h. */
#include "lake.h"

#include <inttypes.h>

#include "base/text.h"

void lake_require(const Error *error)
{
    if (error) {
        BUG(error->message);
    }
}

static void put_pairs(Arena *arena, json_t *object, const char *prefix, const char *pairs)
{
    TextList items = pairs ? text_split(arena, pairs, ',') : (TextList){0};
    LIST_EACH (item, &items) {
        TextList parts = text_split(arena, *item, '=');
        json_put_string(object, arena_printf(arena, "%s%s", prefix, parts.items[0]),
                        parts.items[1]);
    }
}

static json_t *add_update(Lake *lake, const char *action)
{
    json_t *update = JSON_OBJECT_IN(lake->arena);
    json_put_string(update, "action", action);
    json_push(lake->updates, update);
    return update;
}

Lake *lake_new(Arena *arena, LakeOptions options)
{
    Lake *lake = ARENA_NEW(arena, Lake);
    options.layout.is_by_value = options.partition_field != NULL;
    *lake = (Lake){arena, options, START_MS, .updates = JSON_ARRAY_IN(arena)};
    const char *text = arena_printf(
        arena,
        "{\"name\":\"t\",\"schema\":{\"type\":\"struct\",\"fields\":["
        "{\"id\":1,\"name\":\"id\",\"type\":\"long\",\"required\":false},"
        "{\"id\":2,\"name\":\"%s\",\"type\":\"%s\",\"required\":false},"
        "{\"id\":3,\"name\":\"value\",\"type\":\"long\",\"required\":false}%s]},"
        "\"partition-spec\":{\"fields\":[%s]},\"properties\":{\"format-version\":\"%d\"}}",
        options.time_column ? options.time_column : "ts",
        options.layout.is_date ? "date" : "timestamptz",
        options.extra_column ? options.extra_column : "",
        options.layout.is_partitioned
            ? "{\"source-id\":2,\"field-id\":1000,\"name\":\"day\",\"transform\":\"day\"}"
        : options.partition_field
            ? arena_printf(
                  arena,
                  "{\"source-id\":3,\"field-id\":1000,\"name\":\"%s\",\"transform\":\"identity\"}",
                  options.partition_field)
            : "",
        MAX(options.format_version, 2));
    json_t *request;
    lake_require(json_parse(arena, bytes_of(text), &request));
    put_pairs(arena, field_get(request, "properties"), POLICY_PREFIX, options.properties);
    NewRelation table = {"0b5e7c1a-3f2d-4e6b-9a8c-7d1e2f3a4b5c", "s3://lake/t", lake->now_ms};
    lake_require(metadata_create(arena, request, &table, &lake->metadata));
    return lake;
}

const File *lake_file(Lake *lake, File file)
{
    File *made = ARENA_NEW(lake->arena, File);
    *made = file;
    made->path = arena_printf(lake->arena, "file-%" PRId64, ++lake->serial);
    return made;
}

LakeSnapshot *lake_snapshot(const Lake *lake, int64_t snapshot_id)
{
    return &lake->snapshots.items[snapshot_id - 1];
}

Files lake_files(const Lake *lake, int64_t snapshot_id)
{
    return snapshot_id == 0 ? (Files){0}
                            : files_of(lake->arena, &lake_snapshot(lake, snapshot_id)->manifests);
}

int64_t lake_head(const Lake *lake, const char *branch)
{
    for (size_t i = json_array_size(lake->updates); i > 0; i--) {
        const json_t *update = json_array_get(lake->updates, i - 1);
        if (text_equal(field_string_or(update, "ref-name", NULL), branch)) {
            return field_int64_or(update, "snapshot-id", 0);
        }
    }
    return field_int64_or(field_get(lake->metadata->refs, branch), "snapshot-id", 0);
}

static Manifest *new_manifest(Lake *lake, int64_t snapshot_id, ManifestContent content)
{
    Manifest *manifest = ARENA_NEW(lake->arena, Manifest);
    manifest->listed =
        manifest_file_unlisted(arena_printf(lake->arena, "%zu", lake->manifests.count));
    manifest->listed.spec_id = 0;
    manifest->listed.content = content;
    manifest->listed.has_added_snapshot_id = true;
    manifest->listed.added_snapshot_id = snapshot_id;
    LIST_PUSH(lake->arena, &lake->manifests, manifest);
    return manifest;
}

static bool loses_file(const Manifest *manifest, const Files *removed)
{
    LIST_EACH (entry, &manifest->entries) {
        if (entry->status != ENTRY_DELETED && files_contain(removed, entry->file)) {
            return true;
        }
    }
    return false;
}

/* Only the manifests that lose a file are written again, unless all are merged. */
static Manifests write_manifests(Lake *lake, int64_t id, const Manifests *before,
                                 const Write *write)
{
    Manifests after = {0};
    Manifest *written[] = {new_manifest(lake, id, MANIFEST_OF_DATA),
                           new_manifest(lake, id, MANIFEST_OF_DELETES)};
    LIST_EACH (file, &write->added) {
        LIST_PUSH(lake->arena, &written[(*file)->content != FILE_OF_DATA]->entries,
                  (FileEntry){*file, id, ENTRY_ADDED});
    }
    LIST_EACH (old, before) {
        if (!write->merges_manifests && !loses_file(*old, &write->removed)) {
            LIST_PUSH(lake->arena, &after, *old);
            continue;
        }
        LIST_EACH (entry, &(*old)->entries) {
            FileEntry copy = files_contain(&write->removed, entry->file)
                                 ? (FileEntry){entry->file, id, ENTRY_DELETED}
                                 : (FileEntry){entry->file, entry->added_by, ENTRY_EXISTING};
            if (entry->status != ENTRY_DELETED) {
                LIST_PUSH(lake->arena, &written[(*old)->listed.content]->entries, copy);
            }
        }
    }
    for (size_t i = 0; i < COUNT_OF(written); i++) {
        if (written[i]->entries.count > 0) {
            LIST_PUSH(lake->arena, &after, written[i]);
        }
    }
    return after;
}

int64_t lake_write(Lake *lake, Write write)
{
    Arena *arena = lake->arena;
    const char *branch = write.branch ? write.branch : "main";
    int64_t id = (int64_t)lake->snapshots.count + 1;
    int64_t parent_id = write.replaces                 ? 0
                        : lake_head(lake, branch) != 0 ? lake_head(lake, branch)
                                                       : lake_head(lake, "main");
    Manifests manifests = write_manifests(
        lake, id, parent_id != 0 ? &lake_snapshot(lake, parent_id)->manifests : &(Manifests){0},
        &write);
    LIST_PUSH(arena, &lake->snapshots, (LakeSnapshot){id, manifests, write.manifest_fault});
    Files live = lake_files(lake, id);
    json_t *summary = summary_make(arena, write.operation ? write.operation : "append", write.style,
                                   &write.added, &write.removed, &live);
    put_pairs(arena, summary, "", write.summary);
    json_put_string(summary, "wap.id", *branch ? NULL : "audit");
    json_t *snapshot = JSON_OBJECT_IN(arena);
    json_put_int(snapshot, "snapshot-id", id);
    if (parent_id != 0) {
        json_put_int(snapshot, "parent-snapshot-id", parent_id);
    }
    json_put_int(snapshot, "sequence-number", id);
    json_put_int(snapshot, "timestamp-ms", lake->now_ms);
    json_put_string(snapshot, "manifest-list", "s3://lake/t/list");
    json_put(snapshot, "summary", summary);
    if (lake->options.format_version == 3) {
        json_put_int(snapshot, "first-row-id", id * 1000);
        json_put_int(snapshot, "added-rows", 1000);
    }
    if (write.replaces && lake_head(lake, branch) != 0) {
        lake_drop_branch(lake, branch);
    }
    json_put(add_update(lake, "add-snapshot"), "snapshot", snapshot);
    if (*branch) {
        lake_set_branch(lake, branch, id);
    }
    return id;
}

void lake_set_branch(Lake *lake, const char *branch, int64_t snapshot_id)
{
    json_t *update = add_update(lake, "set-snapshot-ref");
    json_put_string(update, "ref-name", branch);
    json_put_string(update, "type", "branch");
    json_put_int(update, "snapshot-id", snapshot_id);
}

void lake_drop_branch(Lake *lake, const char *branch)
{
    json_put_string(add_update(lake, "remove-snapshot-ref"), "ref-name", branch);
}

void lake_expire(Lake *lake, int64_t snapshot_id)
{
    json_t *ids = JSON_ARRAY_IN(lake->arena);
    json_push_int(ids, snapshot_id);
    json_put(add_update(lake, "remove-snapshots"), "snapshot-ids", ids);
}

void lake_set_properties(Lake *lake, const char *properties)
{
    json_t *updates = JSON_OBJECT_IN(lake->arena);
    put_pairs(lake->arena, updates, POLICY_PREFIX, properties);
    json_put(add_update(lake, "set-properties"), "updates", updates);
}
