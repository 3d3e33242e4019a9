#include "freshness/ledger/event_history.h"

#include "base/text.h"

enum {
    MAX_MARKS = 32,
    EXACT_MARKS = 8,
    MAX_FUTURE_BOUNDS = 64,
};

static const RecordField mark_fields[] = {
    RECORD_FIELD(EventMark, bound_ms, "bound", RECORD_MS),
    RECORD_NESTED_FIELD(EventMark, commit, "commit", arrival_fields),
    {0},
};

const RecordField future_bound_fields[] = {
    RECORD_FIELD(FutureBound, bound_ms, "bound", RECORD_MS),
    {0},
};

const RecordField future_load_fields[] = {
    RECORD_FIELD(FutureLoad, bound_ms, "bound", RECORD_MS),
    RECORD_NESTED_FIELD(FutureLoad, commit, "commit", arrival_fields),
    RECORD_FIELD(FutureLoad, is_rewritten, "rewritten", RECORD_FLAG),
    {0},
};

const RecordField event_history_fields[] = {
    RECORD_FIELD(EventHistory, column, "column", RECORD_TEXT),
    RECORD_LIST_FIELD(EventHistory, marks, "marks", EventMark, mark_fields),
    RECORD_LIST_FIELD(EventHistory, future_bounds, "future", FutureBound, future_bound_fields),
    RECORD_NESTED_FIELD(EventHistory, future_load, "future-load", future_load_fields),
    RECORD_NESTED_FIELD(EventHistory, cadence, "cadence", table_cadence_fields),
    RECORD_NESTED_FIELD(EventHistory, volume, "volume", volume_fields),
    RECORD_NESTED_FIELD(EventHistory, lateness, "lateness", lateness_fields),
    RECORD_NESTED_FIELD(EventHistory, partitions, "partitions", partition_history_fields),
    RECORD_FIELD(EventHistory, succession_id, "succession", RECORD_NUMBER),
    {0},
};

bool event_history_use_column(EventHistory *history, const char *column)
{
    if (text_equal(history->column, column)) {
        return true;
    }
    history->column = column;
    history->marks.count = 0;
    history->future_bounds.count = 0;
    history->future_load = (FutureLoad){NO_TIME, NO_ARRIVAL, false};
    history->lateness = NO_LATENESS;
    return false;
}

const Arrival *event_history_find(const EventHistory *history, int64_t bound_ms)
{
    LIST_EACH (mark, &history->marks) {
        if (mark->bound_ms >= bound_ms) {
            return &mark->commit;
        }
    }
    return NULL;
}

/* Merges the two old marks that are closest for their age. The pair keeps the earlier commit, so
 * a table that falls back this far may look older than it is, and never younger. */
static void merge_closest_marks(EventHistory *history)
{
    EventMark *marks = history->marks.items;
    size_t count = history->marks.count;
    size_t closest = 0;
    double least_share = 0;
    for (size_t i = 0; i + EXACT_MARKS + 1 < count; i++) {
        double apart = (double)marks[i + 1].commit.at_ms - (double)marks[i].commit.at_ms;
        double age = (double)marks[count - 1].commit.at_ms - (double)marks[i + 1].commit.at_ms;
        double share = apart / MAX(age, 1);
        if (i == 0 || share < least_share) {
            closest = i;
            least_share = share;
        }
    }
    marks[closest + 1].commit = arrival_earlier(marks[closest].commit, marks[closest + 1].commit);
    memmove(marks + closest, marks + closest + 1, (count - closest - 1) * sizeof *marks);
    history->marks.count--;
}

static void forget_future_bounds(EventHistory *history, int64_t through_ms)
{
    size_t kept = 0;
    LIST_EACH (bound, &history->future_bounds) {
        if (bound->bound_ms > through_ms) {
            history->future_bounds.items[kept++] = *bound;
        }
    }
    history->future_bounds.count = kept;
}

void event_history_add(Arena *arena, EventHistory *history, int64_t bound_ms, Arrival commit)
{
    size_t count = history->marks.count;
    EventMark *last = count > 0 ? &history->marks.items[count - 1] : NULL;
    if (bound_ms == NO_TIME || (last && bound_ms < last->bound_ms)) {
        return;
    }
    if (last && bound_ms == last->bound_ms) {
        /* Only a bucket, such as an hour of a roll-up, is written to again and counts. */
        if (bound_ms % MINUTE_MS != 0 || commit.at_ms == last->commit.at_ms) {
            return;
        }
        if (count > 1 && last[-1].bound_ms == bound_ms - 1) {
            history->marks.count--;
        } else {
            last->bound_ms--;
        }
    }
    LIST_PUSH(arena, &history->marks, (EventMark){bound_ms, commit});
    if (history->marks.count > MAX_MARKS) {
        merge_closest_marks(history);
    }
    forget_future_bounds(history, bound_ms);
}

bool future_bounds_contain(const FutureBounds *bounds, int64_t bound_ms)
{
    LIST_EACH (bound, bounds) {
        if (bound->bound_ms == bound_ms) {
            return true;
        }
    }
    return false;
}

void event_history_ignore(Arena *arena, EventHistory *history, int64_t future_bound_ms)
{
    FutureBounds *bounds = &history->future_bounds;
    if (event_history_find(history, future_bound_ms) ||
        future_bounds_contain(bounds, future_bound_ms)) {
        return;
    }
    if (bounds->count == MAX_FUTURE_BOUNDS) {
        memmove(bounds->items, bounds->items + 1, --bounds->count * sizeof *bounds->items);
    }
    LIST_PUSH(arena, bounds, (FutureBound){future_bound_ms});
}
