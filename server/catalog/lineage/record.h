/* Stores what has been learned in a table's or a view's state. */
#pragma once

#include "catalog/read/past.h"

/* What one run says of one table. Its times are by the sender's clock. */
typedef struct {
    LearnedJob job;
    bool is_declared; /* It is no run, but a statement of all that the table is made from. */
    bool is_complete;
    int64_t started_at_ms; /* Or NO_TIME. */
    bool has_snapshot;     /* The one that it made. */
    int64_t snapshot_id;
    SnapshotReads reads;
} RunFacts;

/* `out_is_typed` says whether the table has a list of its own, which stays in force. */
FALLIBLE Error *lineage_record_run(Arena *arena, const Services *services, Db *db,
                                   const Actor *actor, Identifier table, const RunFacts *facts,
                                   bool *out_is_typed);

/* Reads a stored view's SQL again, as a change to the view would. */
FALLIBLE Error *lineage_reread_view(Arena *arena, const Services *services, Db *db,
                                    Identifier view);
