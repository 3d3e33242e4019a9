/* All that a table's commits tell its contract. It is stored beside the metadata pointer and
 * changes with it, so that a load needs neither the metadata nor the ledger to evaluate the table.
 */
#pragma once

#include "freshness/ledger/progress.h"
#include "iceberg/metadata/metadata.h"
#include "lineage/learned.h"

/* Read off the metadata and the head's summary. A total that the summary lacks is 0. */
typedef struct {
    int64_t metadata_bytes; /* 0 if release 0.1.0 recorded the last commit. */
    int64_t snapshot_count;
    int64_t unbounded_ref_count;
    int64_t records;
    int64_t delete_records;
    int64_t data_files;
    int64_t delete_files;
    int64_t size_bytes;
    int64_t small_file_bytes; /* A file under this size is small. */
    int64_t schema_id;
    int64_t spec_id;
    int64_t default_time_column_id; /* See `event_time_default_column_id`. */
    bool is_change_feed;
    bool has_heartbeat_rows;
    bool is_unpartitioned;
} TableShape;

/* A fault seen in a recent commit. */
typedef struct {
    const char *code; /* Of the health check that reports it. */
    const char *message;
    int64_t at_ms;
    int64_t commits_since;
} Notice;

typedef LIST_OF(Notice) Notices;

typedef struct {
    const char *name;
    int64_t at_ms;    /* Its last commit or heartbeat; for a retired writer, its retirement. */
    int64_t limit_ms; /* Its learned cadence, or NO_TIME. */
} WriterRecord;

typedef LIST_OF(WriterRecord) WriterRecords;

typedef struct {
    int64_t changed_at_ms; /* The time of the newest ledger entry. */
    bool has_head;
    int64_t head_id;
    Progress progress;
    json_t *properties; /* Those that bear on policy. May be NULL. */
    /* Settings that are kept here and not in the metadata, and beat those that are: ours of a
     * followed table, also once it has been imported. `properties` has them too. May be NULL. */
    json_t *overrides;
    const char *followed_in;   /* The warehouse of a followed table, or else NULL. */
    json_t *source_properties; /* Its source's settings, which count beneath all of ours. */
    /* If the table took its name from another: that event, and the settings that it took over. */
    int64_t succession_id;
    json_t *predecessor_properties;
    /* The age of its input then, for rows that it got before it had any upstreams. */
    int64_t succession_source_ms;
    Learned learned;
    int64_t clock_steps; /* As in an Arrival, at the last change. */

    /* Evidence that has not reached these revisions is, in turn: not up to date; pending, since
     * `main` has moved in a way that only manifests can explain; and of no use, since `main` has
     * not moved on from the head that it describes. */
    int64_t snapshot_revision;
    int64_t pending_revision;
    int64_t unproven_revision;
    int64_t pending_since_ms;

    /* What the contract said just before the last change, which a commit must not wipe out. These
     * are kept only under a limit on the watermark or the source. */
    int64_t last_watermark_ms;
    int64_t stale_since_ms;
    int64_t stale_limits_key; /* The limits under which it was stale. */

    TableShape shape;
    /* The `event-time-column` in force at the last commit, and the field that it named, or 0. */
    const char *column_setting;
    int64_t column_id;
    /* Counts the moves of the head that may have taken rows away. */
    int64_t removals;
    int64_t rolled_back_at_ms;
    /* The last data that went to a branch, or with no branch was staged, and has not reached
     * `main`. */
    int64_t unpublished_at_ms;
    const char *unpublished_branch;
    int64_t unpublished_id;
    json_t *commit_counts; /* May be NULL. */
    WriterRecords streaming_writers;
    WriterRecords retired_writers;
    WriterRecords expired_checkpoints; /* Their writers, each with the time of the expiry. */
    Notices notices;
    Notices failed_operations; /* Those whose last run failed. Each code is an operation. */
} TableState;

extern const RecordField table_state_fields[];
/* The part that decides the status, which the ledger keeps for each commit. Reading it into a
 * state takes that state back to the commit. */
extern const RecordField table_head_fields[];

TableState state_start(int64_t now_ms);
/* The time now, for this table. Servers read the database's clock at slightly different moments,
 * and no age may be negative. A change that lies further ahead was dated by a clock that was wrong,
 * and is not carried on. */
int64_t state_time_ms(const TableState *state, int64_t now_ms);
/* Sets `properties` and `source_properties` from the metadata's, given `overrides` and
 * `followed_in`. */
void state_take_properties(Arena *arena, TableState *state, json_t *properties);
/* `head_summary` may be NULL. */
TableShape state_measure(Arena *arena, const Metadata *metadata, const json_t *head_summary);
/* Leaves out the watermarks of retired writers, which an older snapshot may still carry. */
Progress state_without_retired(Arena *arena, const TableState *state, Progress progress);

/* Replaces any earlier notice with this code. */
void state_add_notice(Arena *arena, TableState *state, const char *code, const char *message);
/* Counts one more commit against each notice, and drops those that are no longer recent. */
void state_age_notices(Arena *arena, TableState *state);
int64_t notice_lapses_at_ms(const Notice *notice);
