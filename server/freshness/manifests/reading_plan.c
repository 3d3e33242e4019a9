#include "freshness/manifests/reading_plan.h"

#include <inttypes.h>

#include "base/text.h"

enum {
    /* Of a longer backlog, the earlier commits are passed over. */
    MAX_UNREAD_COMMITS = 2000,
    /* When nothing has been read yet, or not by this column. Earlier commits still teach the
     * cadence, by their summaries. */
    MAX_REREAD_COMMITS = 120,
};

/* A successor's columns have other ids, so events are remembered by the column's name. */
static const char *name_column(Arena *arena, const EventTimeColumn *column)
{
    return arena_printf(
        arena, "%" PRId64 " %s %s", column->type == BOUND_INTEGER ? column->units_per_second : 0,
        column->is_zoneless ? timezone_name(column->zone) : "UTC", text_lower(arena, column->name));
}

ReadingPlan reading_plan(const ManifestReader *reader, TableToRead table, int64_t revision,
                         const SnapshotEvidence *inherited, EventHistory *history)
{
    ReadingPlan plan = {table, revision, .entry_limit = MAX_REREAD_COMMITS};
    const SnapshotEvidence *last = &table.head_stats->evidence;
    const EventTimeColumn *column = &reader->reading.column;
    bool is_continued = !inherited && last->column_key == event_time_column_key(column);
    const char *name = column->field_id != 0 ? name_column(reader->arena, column) : NULL;
    if (is_continued && name) {
        /* It may have been renamed. */
        history->column = name;
    }
    bool is_same_column = name && event_history_use_column(history, name);
    if (inherited) {
        /* The successor's commits are read again, as if they had followed its predecessor's. */
        SnapshotEvidence *first = ARENA_NEW(reader->arena, SnapshotEvidence);
        *first = *inherited;
        first->newest_bound_ms = is_same_column ? first->newest_bound_ms : NO_TIME;
        history->succession_id = table.state->succession_id;
        plan.last = first;
        plan.ignores_stored = true;
    } else if (is_continued) {
        plan.last = last;
        plan.is_continued = true;
        plan.after_revision = last->revision;
        plan.entry_limit = MAX_UNREAD_COMMITS;
    }
    return plan;
}

static void fill_in_source(Arrival *commit, int64_t source_ms)
{
    if (commit->at_ms != NO_TIME && commit->source_as_of_ms == NO_TIME) {
        commit->source_as_of_ms =
            source_ms == SOURCE_IS_STATIC ? source_ms : MIN(source_ms, commit->at_ms);
    }
}

Progress reading_plan_progress(const ReadingPlan *plan, const UnreadEntry *entry)
{
    Progress progress = entry->progress;
    if (plan->ignores_stored) {
        fill_in_source(&progress.written, plan->table.state->succession_source_ms);
        fill_in_source(&progress.data, plan->table.state->succession_source_ms);
    }
    return progress;
}

bool reading_plan_skips_loads(const ReadingPlan *plan, const EventHistory *history)
{
    return history->cadence.last_ms == NO_TIME &&
           (plan->entries.count == plan->entry_limit ||
            (plan->last && plan->last->changed_rows.at_ms != NO_TIME));
}

void reading_plan_learn(Arena *arena, const Loads *loads, EventHistory *history)
{
    LIST_EACH (load, loads) {
        table_cadence_add(arena, &history->cadence, load->at_ms);
        if (load->rows > 0) {
            volume_add(arena, &history->volume, *load, false);
        }
    }
}
