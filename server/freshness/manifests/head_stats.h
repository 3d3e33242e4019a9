/* What the manifests of a table's head showed when they were last read, in the background. */
#pragma once

#include "freshness/ledger/lateness.h"
#include "freshness/ledger/snapshot_evidence.h"
#include "freshness/ledger/state.h"
#include "freshness/policy/policy.h"

/* The partition in which a measure is greatest. */
typedef struct {
    const char *partition; /* Empty for an unpartitioned table. NULL if nothing was measured. */
    int64_t value;
} WorstPartition;

/* The values of partition fields that kept pace, and have stopped. */
typedef struct {
    int64_t count;
    const char *label; /* The one that stopped first. */
    int64_t since_ms;
} SilentValues;

typedef struct {
    /* These say what was read and how: see `head_stats_inputs_key` and `head_stats_column_key`.
     * NULL before the first reading. */
    const char *inputs_key;
    const char *column_key;

    /* Of the last head that could be read. */
    SnapshotEvidence evidence;
    bool has_head;
    int64_t head_id;

    const char *column;         /* NULL if none is usable. */
    const char *column_problem; /* Why the configured column is not usable. */
    bool is_closed;             /* The manifests are encrypted, or not ours to read. */
    int64_t files_without_bounds;
    const char *bounds_remedy;
    int64_t files_from_the_future;
    int64_t farthest_future_ms;

    int64_t manifest_count;
    int64_t unreadable_count;
    const char *unreadable_cause;
    bool is_outage;      /* The store has not answered, so the files may well be whole. */
    bool has_partitions; /* False if a manifest was unreadable, and the next four are not known. */
    WorstPartition small_files;
    WorstPartition delete_files;
    WorstPartition largest_bytes;
    int64_t median_bytes; /* 0 unless the largest is big enough for skew to matter. */
    /* Finding the median takes every partition, so it stands until a hundredth have changed. */
    int64_t median_changes_left;

    SilentValues silent;
    VolumeDrop volume_drop;
    LateData late_data;
} HeadStats;

extern const RecordField head_stats_fields[];

#define SKEW_FROM_BYTES ((int64_t)(1024 * MIB))

/* Changes when event times would be read from another column, would mean other instants, or
 * would be taken for each value of another partition field. */
const char *head_stats_column_key(Arena *arena, const TableState *state, const Policy *policy);
/* Changes with everything that the stats depend on. */
const char *head_stats_inputs_key(Arena *arena, const TableState *state, const Policy *policy);
/* Says that the stats are of the table as it is. */
void head_stats_stamp(Arena *arena, HeadStats *head_stats, const TableState *state,
                      const Policy *policy);
/* The same for one that could not read the head, and so keeps the evidence of the last. */
void head_stats_stamp_unread(Arena *arena, HeadStats *head_stats, const HeadStats *last,
                             const TableState *state, const Policy *policy);
bool head_stats_are_current(Arena *arena, const HeadStats *head_stats, const TableState *state,
                            const Policy *policy);
/* Whether the newest event that it found is still in the table. */
bool head_stats_newest_event_stands(Arena *arena, const HeadStats *head_stats,
                                    const TableState *state, const Policy *policy);
