#include "freshness/ledger/state.h"

#include "base/text.h"
#include "freshness/ledger/clock_steps.h"
#include "freshness/ledger/event_time.h"
#include "freshness/policy/policy.h"

#define SMALL_FILE_BYTES ((int64_t)(64 * MIB))

/* A mended writer clears a notice within minutes; a daily job's stays until its next run. */
#define NOTICE_LIFETIME_MS DAY_MS
enum {
    NOTICE_LIFETIME_COMMITS = 20
};

static const RecordField shape_fields[] = {
    RECORD_FIELD(TableShape, metadata_bytes, "file-bytes", RECORD_NUMBER),
    RECORD_FIELD(TableShape, snapshot_count, "snapshots", RECORD_NUMBER),
    RECORD_FIELD(TableShape, unbounded_ref_count, "unbounded-refs", RECORD_NUMBER),
    RECORD_FIELD(TableShape, records, "records", RECORD_NUMBER),
    RECORD_FIELD(TableShape, delete_records, "delete-records", RECORD_NUMBER),
    RECORD_FIELD(TableShape, data_files, "data-files", RECORD_NUMBER),
    RECORD_FIELD(TableShape, delete_files, "delete-files", RECORD_NUMBER),
    RECORD_FIELD(TableShape, size_bytes, "bytes", RECORD_NUMBER),
    RECORD_FIELD(TableShape, small_file_bytes, "small-file-bytes", RECORD_NUMBER),
    RECORD_FIELD(TableShape, schema_id, "schema-id", RECORD_NUMBER),
    RECORD_FIELD(TableShape, spec_id, "spec-id", RECORD_NUMBER),
    RECORD_FIELD(TableShape, default_time_column_id, "time-column-id", RECORD_NUMBER),
    RECORD_FIELD(TableShape, is_change_feed, "change-feed", RECORD_FLAG),
    RECORD_FIELD(TableShape, has_heartbeat_rows, "heartbeat-rows", RECORD_FLAG),
    RECORD_FIELD(TableShape, is_unpartitioned, "unpartitioned", RECORD_FLAG),
    {0},
};

static const RecordField notice_fields[] = {
    RECORD_FIELD(Notice, code, "code", RECORD_TEXT),
    RECORD_FIELD(Notice, message, "message", RECORD_TEXT),
    RECORD_FIELD(Notice, at_ms, "at", RECORD_MS),
    RECORD_FIELD(Notice, commits_since, "commits-since", RECORD_NUMBER),
    {0},
};

static const RecordField writer_fields[] = {
    RECORD_FIELD(WriterRecord, name, "name", RECORD_TEXT),
    RECORD_FIELD(WriterRecord, at_ms, "at", RECORD_MS),
    RECORD_FIELD(WriterRecord, limit_ms, "limit", RECORD_MS),
    {0},
};

#define HEAD_FIELDS                                                                      \
    RECORD_FIELD(TableState, changed_at_ms, "changed-at", RECORD_MS),                    \
        RECORD_FIELD(TableState, has_head, "has-head", RECORD_FLAG),                     \
        RECORD_FIELD(TableState, head_id, "head-id", RECORD_NUMBER),                     \
        RECORD_NESTED_FIELD(TableState, progress, "progress", progress_fields),          \
        RECORD_FIELD(TableState, properties, "properties", RECORD_JSON),                 \
        RECORD_FIELD(TableState, removals, "removals", RECORD_NUMBER),                   \
        RECORD_FIELD(TableState, rolled_back_at_ms, "rolled-back-at", RECORD_MS),        \
        RECORD_FIELD(TableState, unpublished_at_ms, "unpublished-at", RECORD_MS),        \
        RECORD_FIELD(TableState, unpublished_branch, "unpublished-branch", RECORD_TEXT), \
        RECORD_FIELD(TableState, unpublished_id, "unpublished-id", RECORD_NUMBER),       \
        RECORD_FIELD(TableState, succession_id, "succession", RECORD_NUMBER),            \
        RECORD_FIELD(TableState, predecessor_properties, "predecessor", RECORD_JSON),    \
        RECORD_NESTED_FIELD(TableState, learned, "learned", learned_fields),             \
        RECORD_FIELD(TableState, clock_steps, "clock-steps", RECORD_NUMBER),             \
        RECORD_FIELD(TableState, pending_revision, "pending", RECORD_NUMBER),            \
        RECORD_FIELD(TableState, unproven_revision, "unproven", RECORD_NUMBER),          \
        RECORD_FIELD(TableState, pending_since_ms, "pending-since", RECORD_MS),          \
        RECORD_FIELD(TableState, last_watermark_ms, "last-watermark", RECORD_MS),        \
        RECORD_FIELD(TableState, stale_since_ms, "stale-since", RECORD_MS),              \
        RECORD_FIELD(TableState, stale_limits_key, "stale-limits", RECORD_NUMBER)

const RecordField table_head_fields[] = {HEAD_FIELDS, {0}};

const RecordField table_state_fields[] = {
    HEAD_FIELDS,
    RECORD_FIELD(TableState, snapshot_revision, "snapshot-revision", RECORD_NUMBER),
    RECORD_FIELD(TableState, overrides, "overrides", RECORD_JSON),
    RECORD_FIELD(TableState, followed_in, "followed-in", RECORD_TEXT),
    RECORD_FIELD(TableState, source_properties, "source-properties", RECORD_JSON),
    RECORD_FIELD(TableState, succession_source_ms, "succession-source", RECORD_MS),
    RECORD_FIELD(TableState, column_setting, "column-setting", RECORD_TEXT),
    RECORD_FIELD(TableState, column_id, "column-id", RECORD_NUMBER),
    RECORD_NESTED_FIELD(TableState, shape, "shape", shape_fields),
    RECORD_FIELD(TableState, commit_counts, "commits", RECORD_JSON),
    RECORD_LIST_FIELD(TableState, streaming_writers, "writers", WriterRecord, writer_fields),
    RECORD_LIST_FIELD(TableState, retired_writers, "retired", WriterRecord, writer_fields),
    RECORD_LIST_FIELD(TableState, expired_checkpoints, "stranded", WriterRecord, writer_fields),
    RECORD_LIST_FIELD(TableState, notices, "notices", Notice, notice_fields),
    RECORD_LIST_FIELD(TableState, failed_operations, "failed", Notice, notice_fields),
    {0},
};

TableState state_start(int64_t now_ms)
{
    return (TableState){
        .changed_at_ms = now_ms,
        .progress = progress_start(now_ms),
        .succession_source_ms = NO_TIME,
        .rolled_back_at_ms = NO_TIME,
        .unpublished_at_ms = NO_TIME,
        .pending_since_ms = NO_TIME,
        .last_watermark_ms = NO_TIME,
        .stale_since_ms = NO_TIME,
    };
}

/* These two count only in a table's own layer. A source names upstreams without our warehouse. */
static json_t *take_own_keys(Arena *arena, json_t *source, const char *warehouse)
{
    static const char key[] = POLICY_PREFIX "upstreams";
    json_t *own = JSON_OBJECT_IN(arena);
    json_put_string(own, "owner", field_string_or(source, "owner", NULL));
    const char *upstreams = field_string_or(source, key, NULL);
    json_put_string(own, key,
                    upstreams ? dotted_names_move(arena, upstreams, NULL, warehouse) : NULL);
    json_object_del(source, "owner");
    json_object_del(source, key);
    return own;
}

void state_take_properties(Arena *arena, TableState *state, json_t *properties)
{
    json_t *own = policy_properties(arena, properties);
    state->source_properties = NULL;
    if (state->followed_in && own) {
        json_t *source = own;
        own = take_own_keys(arena, source, state->followed_in);
        state->source_properties = json_object_size(source) > 0 ? source : NULL;
    }
    if (state->overrides) {
        own = own ? own : JSON_OBJECT_IN(arena);
        json_object_update(own, state->overrides);
    }
    state->properties = json_object_size(own) > 0 ? own : NULL;
}

int64_t state_time_ms(const TableState *state, int64_t now_ms)
{
    return state->changed_at_ms <= now_ms + CLOCK_STEP_TOLERANCE_MS
               ? MAX(now_ms, state->changed_at_ms)
               : now_ms;
}

static int64_t count_unbounded_refs(const Metadata *metadata)
{
    if (metadata_property(metadata, "history.expire.max-ref-age-ms")) {
        return 0;
    }
    int64_t count = 0;
    const char *name;
    json_t *ref;
    json_object_foreach (metadata->refs, name, ref) {
        count += !text_equal(name, "main") && !field_get(ref, "max-ref-age-ms");
    }
    return count;
}

TableShape state_measure(Arena *arena, const Metadata *metadata, const json_t *head_summary)
{
    int64_t target_bytes =
        summary_count(metadata->properties, "write.target-file-size-bytes", INT64_MAX);
    int64_t position_deletes = summary_count(head_summary, "total-position-deletes", 0);
    int64_t equality_deletes = summary_count(head_summary, "total-equality-deletes", 0);
    int64_t size_bytes = summary_count(head_summary, "total-files-size", -1);
    return (TableShape){
        .metadata_bytes = (int64_t)metadata->text.size,
        .snapshot_count = (int64_t)metadata->snapshot_count,
        .unbounded_ref_count = count_unbounded_refs(metadata),
        .records = summary_count(head_summary, "total-records", 0),
        .delete_records = position_deletes + MIN(equality_deletes, INT64_MAX - position_deletes),
        /* Without their size, the number of files says nothing about how small they are. */
        .data_files = size_bytes < 0 ? 0 : summary_count(head_summary, "total-data-files", 0),
        .delete_files = summary_count(head_summary, "total-delete-files", 0),
        .size_bytes = MAX(size_bytes, 0),
        .small_file_bytes = MAX(MIN(SMALL_FILE_BYTES, target_bytes / 2), 1),
        .schema_id = field_int64_or(metadata->fields, "current-schema-id", 0),
        .spec_id = field_int64_or(metadata->fields, "default-spec-id", 0),
        .default_time_column_id = event_time_default_column_id(arena, metadata),
        .is_change_feed = event_time_is_change_feed(metadata),
        .has_heartbeat_rows = event_time_has_heartbeat_rows(metadata),
        .is_unpartitioned = metadata_is_unpartitioned(metadata),
    };
}

Progress state_without_retired(Arena *arena, const TableState *state, Progress progress)
{
    LIST_EACH (retired, &state->retired_writers) {
        progress_retire(arena, &progress, retired->name, retired->at_ms);
    }
    return progress;
}

int64_t notice_lapses_at_ms(const Notice *notice)
{
    return notice->at_ms + NOTICE_LIFETIME_MS;
}

/* Earlier states share the list, so it is replaced and never changed. */
static void keep_notices(Arena *arena, TableState *state, const char *except_code, int new_commits)
{
    TableState before = *state;
    memset(&state->notices, 0, sizeof state->notices);
    LIST_EACH (notice, &before.notices) {
        Notice kept = *notice;
        kept.commits_since += new_commits;
        if (!text_equal(kept.code, except_code) && kept.commits_since < NOTICE_LIFETIME_COMMITS &&
            state->changed_at_ms <= notice_lapses_at_ms(&kept)) {
            LIST_PUSH(arena, &state->notices, kept);
        }
    }
}

void state_add_notice(Arena *arena, TableState *state, const char *code, const char *message)
{
    keep_notices(arena, state, code, 0);
    LIST_PUSH(arena, &state->notices, (Notice){code, message, state->changed_at_ms, 0});
}

void state_age_notices(Arena *arena, TableState *state)
{
    keep_notices(arena, state, NULL, 1);
}
