/* One pass over the commits of a ReadingPlan, in order. It works out the evidence of each snapshot
 * from that of its parent, and follows `main` as it moves. */
#pragma once

#include "freshness/manifests/request_entries.h"

typedef LIST_OF(const SnapshotEvidence *) SnapshotEvidenceList;

typedef struct {
    Arena *arena;
    ManifestReader *reader;
    const ReadingPlan *plan;
    EventHistory *history;
    int64_t column_key;
    SnapshotStats *snapshot_stats; /* Of the head. */
    EntryUpdates *updates;
    bool has_snapshot_stats;

    const SnapshotEvidence *main; /* Of `main` so far. NULL if nothing is known of it. */
    bool main_has_head;
    int64_t main_id;
    /* The first of the stream's commits that were passed over since then. */
    Arrival passed_over;
    SnapshotEvidenceList found;
    IdMap found_positions;
} Reading;

/* It fills in `snapshot_stats`, adds to `updates` and advances `history`. */
Reading reading_begin(ManifestReader *reader, const ReadingPlan *plan, EventHistory *history,
                      SnapshotStats *snapshot_stats, EntryUpdates *updates);
/* The first step. `head` is NULL if the table has none. */
FALLIBLE Error *reading_read_head(Reading *reading, const Snapshot *head);
/* Goes through the plan's entries, and leaves `main` at the table's head. */
FALLIBLE Error *reading_replay(Reading *reading);
/* From this reading, from the ledger, or else from its manifests. NULL if none of those tells. */
FALLIBLE Error *reading_find_evidence(Arena *scratch, Reading *reading, int64_t id,
                                      const SnapshotEvidence **out);

/* A copy in the reading's arena, marked with its event-time column. */
const SnapshotEvidence *reading_keep(Reading *reading, SnapshotEvidence evidence);
/* The same, to be stored: it also has the revision, and what has been learned so far. */
SnapshotEvidence *reading_stamp(Reading *reading, const SnapshotEvidence *evidence,
                                const Progress *progress, int64_t revision, int64_t removals);
/* Whether the table goes by the values of its `partition-by` field. */
bool reading_is_by_value(const Reading *reading);
