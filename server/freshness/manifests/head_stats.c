#include "freshness/manifests/head_stats.h"

#include <inttypes.h>

#include "base/digest.h"
#include "base/text.h"

static const RecordField partition_fields[] = {
    RECORD_FIELD(WorstPartition, partition, "partition", RECORD_TEXT),
    RECORD_FIELD(WorstPartition, value, "value", RECORD_NUMBER),
    {0},
};

const RecordField head_stats_fields[] = {
    RECORD_FIELD(HeadStats, inputs_key, "basis", RECORD_TEXT),
    RECORD_FIELD(HeadStats, column_key, "reading", RECORD_TEXT),
    RECORD_NESTED_FIELD(HeadStats, evidence, "evidence", snapshot_evidence_fields),
    RECORD_FIELD(HeadStats, has_head, "has-head", RECORD_FLAG),
    RECORD_FIELD(HeadStats, head_id, "head-id", RECORD_NUMBER),
    RECORD_FIELD(HeadStats, column, "column", RECORD_TEXT),
    RECORD_FIELD(HeadStats, column_problem, "column-problem", RECORD_TEXT),
    RECORD_FIELD(HeadStats, is_closed, "closed", RECORD_FLAG),
    RECORD_FIELD(HeadStats, files_without_bounds, "without-bounds", RECORD_NUMBER),
    RECORD_FIELD(HeadStats, bounds_remedy, "bounds-remedy", RECORD_TEXT),
    RECORD_FIELD(HeadStats, files_from_the_future, "from-the-future", RECORD_NUMBER),
    RECORD_FIELD(HeadStats, farthest_future_ms, "farthest-future", RECORD_MS),
    RECORD_FIELD(HeadStats, manifest_count, "manifests", RECORD_NUMBER),
    RECORD_FIELD(HeadStats, unreadable_count, "unreadable", RECORD_NUMBER),
    RECORD_FIELD(HeadStats, unreadable_cause, "unreadable-cause", RECORD_TEXT),
    RECORD_FIELD(HeadStats, is_outage, "outage", RECORD_FLAG),
    RECORD_FIELD(HeadStats, has_partitions, "has-partitions", RECORD_FLAG),
    RECORD_NESTED_FIELD(HeadStats, small_files, "small-files", partition_fields),
    RECORD_NESTED_FIELD(HeadStats, delete_files, "delete-files", partition_fields),
    RECORD_NESTED_FIELD(HeadStats, largest_bytes, "largest", partition_fields),
    RECORD_FIELD(HeadStats, median_bytes, "median", RECORD_NUMBER),
    RECORD_FIELD(HeadStats, median_changes_left, "median-changes", RECORD_NUMBER),
    RECORD_FIELD(HeadStats, silent.count, "silent", RECORD_NUMBER),
    RECORD_FIELD(HeadStats, silent.label, "silent-value", RECORD_TEXT),
    RECORD_FIELD(HeadStats, silent.since_ms, "silent-since", RECORD_MS),
    RECORD_NESTED_FIELD(HeadStats, volume_drop, "volume-drop", volume_drop_fields),
    RECORD_NESTED_FIELD(HeadStats, late_data, "late-data", late_data_fields),
    {0},
};

const char *head_stats_column_key(Arena *arena, const TableState *state, const Policy *policy)
{
    const char *unit = policy->event_time_unit ? policy->event_time_unit : "-";
    const char *zone = timezone_name(policy->zone);
    if (policy->partition_by) {
        zone = arena_printf(arena, "%s by:%s", zone, policy->partition_by);
    }
    if (policy->event_time_column) {
        return arena_printf(arena, "%s %s name:%s", unit, zone, policy->event_time_column);
    }
    return arena_printf(arena, "%s %s id:%" PRId64, unit, zone,
                        state->shape.default_time_column_id);
}

/* The learned cadence goes by these, and `partition-by` by the spec. */
static const char *settings_key(Arena *arena, const TableState *state, const Policy *policy)
{
    if (!policy->active_hours && policy->holidays.count == 0 && !policy->partition_by) {
        return "";
    }
    const PolicySetting *hours = policy_setting(policy, "active-hours");
    Bytes holidays = {(const char *)policy->holidays.items,
                      policy->holidays.count * sizeof(int64_t)};
    int64_t key = digest_key(state->shape.spec_id, bytes_of(hours ? hours->value : ""));
    return arena_printf(arena, " %" PRId64, digest_key(key, holidays));
}

const char *head_stats_inputs_key(Arena *arena, const TableState *state, const Policy *policy)
{
    const TableShape *shape = &state->shape;
    return arena_printf(arena, "%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %s%s",
                        state->head_id, state->removals, shape->schema_id, shape->small_file_bytes,
                        head_stats_column_key(arena, state, policy),
                        settings_key(arena, state, policy));
}

void head_stats_stamp(Arena *arena, HeadStats *head_stats, const TableState *state,
                      const Policy *policy)
{
    head_stats->inputs_key = head_stats_inputs_key(arena, state, policy);
    head_stats->column_key = head_stats_column_key(arena, state, policy);
    head_stats->has_head = state->has_head;
    head_stats->head_id = state->head_id;
}

void head_stats_stamp_unread(Arena *arena, HeadStats *head_stats, const HeadStats *last,
                             const TableState *state, const Policy *policy)
{
    head_stats_stamp(arena, head_stats, state, policy);
    head_stats->column = head_stats->column ? head_stats->column : last->column;
    head_stats->evidence = last->evidence;
    head_stats->has_head = last->has_head;
    head_stats->head_id = last->head_id;
    if (!text_equal(head_stats->column_key, last->column_key)) {
        head_stats->evidence.newest_event_ms = NO_TIME;
    }
}

bool head_stats_are_current(Arena *arena, const HeadStats *head_stats, const TableState *state,
                            const Policy *policy)
{
    if (!head_stats->inputs_key) {
        return !state->has_head;
    }
    return text_equal(head_stats->inputs_key, head_stats_inputs_key(arena, state, policy));
}

bool head_stats_newest_event_stands(Arena *arena, const HeadStats *head_stats,
                                    const TableState *state, const Policy *policy)
{
    return head_stats->column_key && head_stats->evidence.removals == state->removals &&
           text_equal(head_stats->column_key, head_stats_column_key(arena, state, policy));
}
