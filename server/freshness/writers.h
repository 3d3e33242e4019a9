/* What a table remembers of its writers: their cadences, heartbeats and retirement. */
#pragma once

#include "freshness/ledger.h"

/* Learns from the arrival of data on `main` at this time, if it is later than the last. */
void writers_note_data(Arena *arena, LedgerRecord *record, int64_t at_ms);
/* Learns from a sign of life of a streaming writer. Once for each change is enough. */
void writers_note_activity(Arena *arena, LedgerRecord *record, const char *name);
/* The streaming writer added this snapshot to the branch. */
void writers_note_checkpoint(Arena *arena, LedgerRecord *record, const char *name,
                             const char *branch, int64_t snapshot_id);
/* A writer that is a week overdue has gone for good. */
int64_t writer_forgotten_after_ms(const WriterRecord *writer);
/* Raises a writer's watermark in `progress`, or notes that it lies in the future. */
void writers_declare(Arena *arena, LedgerRecord *record, Progress *progress,
                     DeclaredWatermark watermark);

/* `watermark_ms` may be NO_TIME. */
void writers_record_heartbeat(Arena *arena, LedgerRecord *record, const char *name,
                              int64_t watermark_ms);
/* The writer no longer holds the watermark back or counts as silent, until it writes again.
 * ERROR_NO_SUCH_OBJECT if it does neither. */
FALLIBLE Error *writers_record_retirement(Arena *arena, LedgerRecord *record, const char *name);
