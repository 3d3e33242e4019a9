#include "freshness/ledger/snapshot_evidence.h"

const RecordField file_set_fields[] = {
    RECORD_FIELD(FileSet, rows, "rows", RECORD_NUMBER),
    RECORD_FIELD(FileSet, fingerprint, "sum", RECORD_NUMBER),
    {0},
};

const RecordField file_reference_fields[] = {
    RECORD_FIELD(FileReference, path_key, "path", RECORD_NUMBER),
    RECORD_FIELD(FileReference, rows, "rows", RECORD_NUMBER),
    RECORD_FIELD(FileReference, revision, "revision", RECORD_NUMBER),
    {0},
};

static const RecordField load_fields[] = {
    RECORD_NESTED_FIELD(LastLoad, files, "files", file_set_fields),
    RECORD_NESTED_FIELD(LastLoad, one_file, "file", file_reference_fields),
    RECORD_NESTED_FIELD(LastLoad, commit, "commit", arrival_fields),
    RECORD_NESTED_FIELD(LastLoad, changed_rows_before, "rows-before", arrival_fields),
    RECORD_NESTED_FIELD(LastLoad, newer_events_before, "events-before", arrival_fields),
    RECORD_FIELD(LastLoad, declared_before_ms, "declared-before", RECORD_MS),
    {0},
};

#define CONTRACT_FIELDS                                                                 \
    RECORD_FIELD(SnapshotEvidence, column_key, "column", RECORD_NUMBER),                \
        RECORD_FIELD(SnapshotEvidence, revision, "revision", RECORD_NUMBER),            \
        RECORD_FIELD(SnapshotEvidence, removals, "removals", RECORD_NUMBER),            \
        RECORD_NESTED_FIELD(SnapshotEvidence, newer_events, "events", arrival_fields),  \
        RECORD_NESTED_FIELD(SnapshotEvidence, changed_rows, "rows", arrival_fields),    \
        RECORD_NESTED_FIELD(SnapshotEvidence, overwrite, "overwrite", arrival_fields),  \
        RECORD_FIELD(SnapshotEvidence, vouched_at_ms, "vouched-at", RECORD_MS),         \
        RECORD_FIELD(SnapshotEvidence, rewritten_at_ms, "rewritten-at", RECORD_MS),     \
        RECORD_FIELD(SnapshotEvidence, taken_back_at_ms, "taken-back-at", RECORD_MS),   \
        RECORD_FIELD(SnapshotEvidence, is_empty, "empty", RECORD_FLAG),                 \
        RECORD_FIELD(SnapshotEvidence, newest_bound_ms, "newest-bound", RECORD_MS),     \
        RECORD_FIELD(SnapshotEvidence, newest_event_ms, "newest-event", RECORD_MS),     \
        RECORD_FIELD(SnapshotEvidence, newest_is_date, "date", RECORD_FLAG),            \
        RECORD_FIELD(SnapshotEvidence, highest_bound_ms, "highest-bound", RECORD_MS),   \
        RECORD_FIELD(SnapshotEvidence, lacks_bounds, "lacks-bounds", RECORD_FLAG),      \
        RECORD_FIELD(SnapshotEvidence, watermark_cap.at_ms, "capped-at", RECORD_MS),    \
        RECORD_FIELD(SnapshotEvidence, watermark_cap.time_ms, "cap", RECORD_MS),        \
        RECORD_FIELD(SnapshotEvidence, learned_limit_ms, "learned-limit", RECORD_MS),   \
        RECORD_FIELD(SnapshotEvidence, learned_rest_ms, "learned-rest", RECORD_NUMBER), \
        RECORD_FIELD(SnapshotEvidence, last_load.at_ms, "loaded-at", RECORD_MS),        \
        RECORD_FIELD(SnapshotEvidence, last_load.rows, "loaded", RECORD_NUMBER),        \
        RECORD_FIELD(SnapshotEvidence, shown_lateness_ms, "lateness", RECORD_NUMBER),   \
        RECORD_NESTED_FIELD(SnapshotEvidence, values, "values", worst_values_fields)

const RecordField snapshot_evidence_contract_fields[] = {CONTRACT_FIELDS, {0}};

const RecordField snapshot_evidence_fields[] = {
    CONTRACT_FIELDS,
    RECORD_NESTED_FIELD(SnapshotEvidence, unreadable, "unreadable", arrival_fields),
    RECORD_FIELD(SnapshotEvidence, ahead_bound_ms, "ahead-bound", RECORD_MS),
    RECORD_FIELD(SnapshotEvidence, declared_ms, "declared", RECORD_MS),
    RECORD_FIELD(SnapshotEvidence, has_files, "has-files", RECORD_FLAG),
    RECORD_NESTED_FIELD(SnapshotEvidence, live, "live", file_set_fields),
    RECORD_FIELD(SnapshotEvidence, position_deletes, "position-deletes", RECORD_NUMBER),
    RECORD_FIELD(SnapshotEvidence, delete_files, "delete-files", RECORD_NUMBER),
    RECORD_FIELD(SnapshotEvidence, last_added, "added", RECORD_NUMBER),
    RECORD_FIELD(SnapshotEvidence, last_removed, "removed", RECORD_NUMBER),
    RECORD_NESTED_FIELD(SnapshotEvidence, load, "load", load_fields),
    RECORD_NESTED_FIELD(SnapshotEvidence, future_load, "future-load", future_load_fields),
    RECORD_FIELD(SnapshotEvidence, former_fingerprint, "former", RECORD_NUMBER),
    RECORD_NESTED_FIELD(SnapshotEvidence, former_changed_rows, "former-rows", arrival_fields),
    RECORD_FIELD(SnapshotEvidence, former_rows, "former-count", RECORD_NUMBER),
    RECORD_FIELD(SnapshotEvidence, last_load.replaced_rows, "replaced", RECORD_NUMBER),
    {0},
};

/* No table has this many rows, and a sum of two still fits. */
#define MOST_ROWS (INT64_MAX / 4)

FileSet file_set_add(FileSet a, FileSet b)
{
    return (FileSet){MIN(MIN(a.rows, MOST_ROWS) + MIN(b.rows, MOST_ROWS), MOST_ROWS),
                     (int64_t)((uint64_t)a.fingerprint + (uint64_t)b.fingerprint)};
}

FileSet file_set_subtract(FileSet a, FileSet b)
{
    return (FileSet){a.rows - b.rows, (int64_t)((uint64_t)a.fingerprint - (uint64_t)b.fingerprint)};
}

SnapshotEvidence snapshot_evidence_none(void)
{
    return (SnapshotEvidence){
        .newer_events = NO_ARRIVAL,
        .changed_rows = NO_ARRIVAL,
        .overwrite = NO_ARRIVAL,
        .vouched_at_ms = NO_TIME,
        .unreadable = NO_ARRIVAL,
        .rewritten_at_ms = NO_TIME,
        .taken_back_at_ms = NO_TIME,
        .newest_bound_ms = NO_TIME,
        .newest_event_ms = NO_TIME,
        .highest_bound_ms = NO_TIME,
        .ahead_bound_ms = NO_TIME,
        .declared_ms = NO_TIME,
        .watermark_cap = {NO_TIME, NO_TIME},
        .load = {.commit = NO_ARRIVAL,
                 .changed_rows_before = NO_ARRIVAL,
                 .newer_events_before = NO_ARRIVAL,
                 .declared_before_ms = NO_TIME},
        .future_load = {NO_TIME, NO_ARRIVAL, false},
        .former_changed_rows = NO_ARRIVAL,
        .last_load.at_ms = NO_TIME,
        .values = NO_WORST_VALUES,
        .learned_limit_ms = NO_TIME,
    };
}
