/* How far a snapshot's data reaches. A snapshot inherits this from its parent and advances it by
 * what it adds; a table's progress is that of its head. Absent times are NO_TIME. */
#pragma once

#include "base/record.h"
#include "base/timestamp.h"
#include "freshness/summary.h"

/* A time further ahead of its commit than this is taken for a mistake. */
#define FUTURE_TOLERANCE_MS (5 * MINUTE_MS)
/* The `source_as_of_ms` of data made from static tables alone, which never ages. */
#define SOURCE_IS_STATIC INT64_MAX

/* Something that happened to the table, and whose clock timed it. */
typedef struct {
    int64_t at_ms;
    bool by_writer_clock;
} Moment;

typedef struct {
    const char *writer; /* Empty for all unnamed writers together. */
    const char *source; /* "summary:<key>" or "heartbeat". */
    int64_t time_ms;
    int64_t declared_at_ms;
} DeclaredWatermark;

typedef struct {
    int64_t started_at_ms; /* When the table was created, replaced, emptied or adopted. */
    /* These three stay apart, so that a change of policy needs no new commit. */
    Moment data;
    Moment rewrite;
    Moment heartbeat;
    const char *data_writer;
    int64_t source_as_of_ms;
    /* The table may hold data whose time nobody recorded. */
    bool history_unknown;
    /* The nearest snapshot that is not maintenance, and so has the same rows as this one. */
    int64_t content_id;
    LIST_OF(DeclaredWatermark) watermarks;
} Progress;

extern const RecordField progress_fields[];

Progress progress_start(int64_t now_ms);
Progress progress_unknown(int64_t now_ms);

/* The progress of a new snapshot. `source_as_of_ms` is that of the table's upstreams. */
Progress progress_advance(const Progress *parent, const Summary *summary, Moment commit,
                          int64_t source_as_of_ms);
/* A cherry-pick takes the later of its parent's and its source's values. */
Progress progress_merge(Arena *arena, const Progress *parent, const Progress *source);
/* Takes the heartbeat and the watermarks of `other`, where they are later. */
void progress_keep_heartbeats(Arena *arena, Progress *progress, const Progress *other);

/* Raises the writer's watermark, held to the time at which it is declared. False, with nothing
 * changed, if it lies further ahead than the tolerance. */
bool progress_declare(Arena *arena, Progress *progress, DeclaredWatermark watermark);
/* Drops the writer's watermark if it was declared by `retired_at_ms`. True if it did. */
bool progress_retire(Arena *arena, Progress *progress, const char *writer, int64_t retired_at_ms);
/* The least of the writers' watermarks, or NULL. */
const DeclaredWatermark *progress_watermark(const Progress *progress);
