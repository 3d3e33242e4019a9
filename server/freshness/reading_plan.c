#include "freshness/reading_plan.h"

#include <inttypes.h>

#include "base/text.h"

enum {
    /* Of a longer backlog, the earlier commits are passed over. */
    MAX_UNREAD_COMMITS = 2000,
    /* When nothing has been read yet, or not by this column. Enough to learn a cadence. */
    MAX_REREAD_COMMITS = 120,
};

/* A successor's columns have other ids, so events are remembered by the column's name. */
static bool keeps_column(Arena *arena, const EventTimeColumn *column, EventHistory *history)
{
    return column->field_id != 0 &&
           event_history_use_column(
               history, arena_printf(arena, "%" PRId64 " %s %s",
                                     column->type == BOUND_INTEGER ? column->units_per_second : 0,
                                     column->is_zoneless ? timezone_name(column->zone) : "UTC",
                                     text_lower(arena, column->name)));
}

ReadingPlan reading_plan(const ManifestReader *reader, const Evidence *table, int64_t revision,
                         const SnapshotEvidence *inherited, EventHistory *history)
{
    ReadingPlan plan = {table, revision, .entry_limit = MAX_REREAD_COMMITS};
    bool is_same_column = keeps_column(reader->arena, &reader->reading.column, history);
    const SnapshotEvidence *last = &table->survey.evidence;
    if (inherited) {
        /* The successor's commits are read again, as if they had followed its predecessor's. */
        SnapshotEvidence *first = ARENA_NEW(reader->arena, SnapshotEvidence);
        *first = *inherited;
        first->newest_bound_ms = is_same_column ? first->newest_bound_ms : NO_TIME;
        history->succession_id = table->state.succession_id;
        plan.last = first;
        plan.ignores_stored = true;
    } else if (last->column_key == event_time_column_key(&reader->reading.column)) {
        plan.last = last;
        plan.is_continued = true;
        plan.after_revision = last->revision;
        plan.entry_limit = MAX_UNREAD_COMMITS;
    }
    return plan;
}
