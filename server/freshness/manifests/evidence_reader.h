/* Brings the evidence of a table's head up to date, by going through the commits that the ledger
 * has recorded since it was last read, in order. */
#pragma once

#include "freshness/manifests/partition_reader.h"
#include "freshness/manifests/request_entries.h"

typedef struct {
    SnapshotStats snapshot_stats;
    /* All but its partitions. If the head is unreadable, it has the evidence of the last reading.
     */
    HeadStats head_stats;
    EntryUpdates updates;
    ValueChanges value_changes;
} ReadingResult;

/* It also advances `history`. Everything lives in the reader's arena. */
FALLIBLE Error *evidence_read(ManifestReader *reader, const ReadingPlan *plan,
                              EventHistory *history, ReadingResult *out);

/* The same for another head than `main`'s, from what was stored when that snapshot was read. */
FALLIBLE Error *evidence_read_snapshot(ManifestReader *reader, const Snapshot *snapshot,
                                       ReadingResult *out);

/* Adds to that the values of the `partition-by` field, as they would be if `main` moved there. */
FALLIBLE Error *evidence_read_values(ManifestReader *reader, TableToRead table, ValueSource values,
                                     EventHistory *history, ReadingResult *result);
