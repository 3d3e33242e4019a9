/* What the manifest reader remembers of a table's `main` from one reading to the next. Unlike the
 * evidence of a snapshot it is not taken back by a rollback, and it passes to a successor. */
#pragma once

#include "freshness/ledger/lateness.h"
#include "freshness/ledger/value_state.h"
#include "freshness/ledger/volume.h"

/* The table first held events after those of the mark before, and up to `bound_ms`, at `commit`. */
typedef struct {
    int64_t bound_ms;
    Arrival commit;
} EventMark;

typedef struct {
    int64_t bound_ms;
} FutureBound;

typedef LIST_OF(FutureBound) FutureBounds;

extern const RecordField future_bound_fields[];

/* The last commit that brought a row dated ahead, or a file with no bounds. Either hides the newest
 * real event of its file, which comes to light when the file is rewritten, and is no news then. */
typedef struct {
    int64_t bound_ms;
    Arrival commit;
    bool is_rewritten; /* Rows have left the table since, perhaps those. */
} FutureLoad;

extern const RecordField future_load_fields[];

typedef struct {
    const char *column;       /* The name, unit and zone that the next two go by. May be NULL. */
    LIST_OF(EventMark) marks; /* In order of their bounds. */
    /* Upper bounds that lay ahead of their commits. Time catches up with them, and a copy of such a
     * row must not then pass for a new event. */
    FutureBounds future_bounds;
    FutureLoad future_load;
    /* What has been learned from the commits that counted. */
    TableCadence cadence;
    Volume volume;
    Lateness lateness;
    PartitionHistory partitions;
    int64_t succession_id; /* The last change of the name's holder that has been taken in. */
} EventHistory;

extern const RecordField event_history_fields[];

/* Forgets the events if they were read from another column, and gives false. */
bool event_history_use_column(EventHistory *history, const char *column);

/* When the table first held an event at least this new. NULL if it never has. */
const Arrival *event_history_find(const EventHistory *history, int64_t bound_ms);
/* `main` has this newest event, as of that commit. */
void event_history_add(Arena *arena, EventHistory *history, int64_t bound_ms, Arrival commit);

void event_history_ignore(Arena *arena, EventHistory *history, int64_t future_bound_ms);
bool future_bounds_contain(const FutureBounds *bounds, int64_t bound_ms);
