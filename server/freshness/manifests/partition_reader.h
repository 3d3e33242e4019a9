/* Brings the values of a table's tracked partition fields up to date with its head.
 *
 * The work must follow the size of the commit, not the number of values. So it reads only the
 * manifests that are new to the head, and only the values that have files in those, or whose newest
 * data was in a manifest that has gone. The worst of the rest come from an index. Only if such data
 * is nowhere in the new manifests, or after a rollback, does it read the whole head. */
#pragma once

#include "freshness/ledger/event_history.h"
#include "freshness/manifests/reading_plan.h"

/* What is to be written to the table's rows. */
typedef struct {
    bool replaces_all;
    ValueStates values;
} ValueChanges;

typedef struct {
    WorstValues worst;
    SilentValues silent;
    ValueChanges changes;
} PartitionResult;

/* `head` is the evidence of the snapshot that `stats` describes. It also advances `history`. */
FALLIBLE Error *partitions_read(ManifestReader *reader, const ReadingPlan *plan,
                                SnapshotStats *stats, const SnapshotEvidence *head,
                                EventHistory *history, PartitionResult *out);
