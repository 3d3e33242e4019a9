/* A streaming writer that restarts walks back from its branch's head to its own last snapshot, to
 * learn what it has committed. If it cannot get there, it may commit the same rows again. */
#pragma once

#include "freshness/ledger.h"

/* Whether the snapshot is live, and so is each one between it and the head. NULL is `main`. */
bool checkpoint_is_reachable(const Metadata *metadata, const char *branch, int64_t snapshot_id);

/* The writer's last snapshot, or NULL if it has none that it could reach. */
const Snapshot *checkpoint_of(const Metadata *metadata, const WriterRecord *writer);

/* Marks each writer that could reach its checkpoint before an expiry, and cannot after it. */
void checkpoints_note_expiry(Arena *arena, LedgerRecord *record, const Metadata *before,
                             const Metadata *after);
