/* The contract of another head than `main`'s, or of another time than now. */
#pragma once

#include "catalog/read/evaluate.h"

/* At most one of the first three is set. */
typedef struct {
    const char *ref;
    bool has_snapshot;
    int64_t snapshot_id;
    int64_t at_ms;       /* Or NO_TIME. */
    int64_t deadline_ms; /* For pending evidence: see readings.h. */
} Viewpoint;

/* With none set, this is `evaluate_when_read`. Another head has its manifests read now, if they
 * have not been. ERROR_NO_SUCH_OBJECT for an unknown ref or snapshot, or a time of which nothing is
 * recorded. */
FALLIBLE Error *evaluate_from(Arena *arena, const Services *services, Db *db, const Actor *actor,
                              Relation *relation, const Viewpoint *viewpoint, Evaluation *out);

/* The part of those errors that is the same for every table. */
FALLIBLE Error *past_check_time(Arena *arena, const Services *services, int64_t at_ms,
                                int64_t now_ms);

/* A snapshot that a job has read. */
typedef struct {
    Identifier table;
    int64_t snapshot_id;
    int64_t committed_at_ms;
} SnapshotRead;

typedef LIST_OF(SnapshotRead) SnapshotReads;

/* How old the input of a table with this policy was at that time, as `lineage_source_as_of_ms`
 * gives it. Upstreams in `reads` count as they were at that snapshot. */
FALLIBLE Error *recall_source_as_of(Arena *arena, const Services *services, Db *db,
                                    const Relation *table, const Policy *policy, int64_t at_ms,
                                    const SnapshotReads *reads, int64_t *out_ms);
