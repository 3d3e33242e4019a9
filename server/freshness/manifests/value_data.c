#include "freshness/manifests/value_data.h"

#include "base/text.h"
#include "freshness/manifests/new_data.h"

/* A value whose newest event is this close to the table's has kept pace with it. */
#define ABREAST_MS (12 * HOUR_MS)
/* More than a night, so that a region's working day in another zone is not taken for a stop. */
#define FAR_BEHIND_MS (36 * HOUR_MS)

enum {
    EVERY_LOAD_FROM = 10,
    MISSED_LOADS = 5,
};

ValueState value_state_new(Arena *arena, const char *label, const char *field)
{
    ValueState value = {label, field, .retired_at_ms = NO_TIME};
    record_read(arena, NULL, value_state_fields, &value);
    return value;
}

static Arrival arrival_at(const ValueRules *rules, int64_t at_ms, const char *evidence)
{
    return (Arrival){at_ms, rules->table_as_of.by_writer_clock, rules->clock_steps, evidence,
                     .source_as_of_ms = NO_TIME};
}

/* When a file's newest event first came. A rewritten file is younger than its rows, so for that it
 * is the earliest that it can be: when the table first had such an event, or `earliest_ms`. */
static Arrival first_reached(const ValueRules *rules, int64_t bound_ms, int64_t file_ms,
                             WriteKind kind, int64_t earliest_ms)
{
    const Arrival *first = event_history_find(rules->history, bound_ms);
    earliest_ms = MAX(earliest_ms, first ? first->at_ms : bound_ms);
    return arrival_at(rules, kind >= WRITE_APPEND ? file_ms : MIN(file_ms, earliest_ms),
                      EVIDENCE_EVENT_TIME);
}

static int64_t unseen_since_ms(const ValueRules *rules)
{
    return rules->knows_past ? rules->unread_since_ms : NO_TIME;
}

static bool changes_rows(const ValueState *value, const ValueCommit *commit)
{
    const AddedFiles *added = &commit->added;
    if (added->has_row_lineage) {
        return added->changed_rows > 0;
    }
    int64_t fingerprint = added->files.fingerprint;
    return (fingerprint != value->last_added && fingerprint != value->last_counted) ||
           (commit->kind == WRITE_APPEND && !added->has_bounds);
}

static bool writes_open_bucket(const ValueCommit *commit, const ValueRules *rules)
{
    bool is_day = commit->open_until_ms >= commit->added.newest_bound_ms + DAY_MS;
    int64_t grace_ms = rules->policy->allowed_lateness_ms +
                       (is_day && rules->lacks_time_zone ? MOST_BEHIND_MS : 0);
    return commit->open_until_ms != NO_TIME && commit->at_ms < commit->open_until_ms + grace_ms;
}

/* NO_ARRIVAL if the commit brought the value nothing new. */
static Arrival new_data_of(const ValueState *value, const ValueCommit *commit,
                           const ValueRules *rules)
{
    const AddedFiles *added = &commit->added;
    if (commit->kind >= WRITE_STREAM) {
        return arrival_at(rules, commit->at_ms,
                          commit->kind == WRITE_STREAM ? EVIDENCE_STREAM : EVIDENCE_WRITER);
    }
    if (commit->kind <= WRITE_EXPIRED || added->files.rows == 0) {
        return NO_ARRIVAL;
    }
    if (commit->kind == WRITE_OVERWRITE && rules->policy->overwrite_is_data) {
        return arrival_at(rules, commit->at_ms, EVIDENCE_WRITER);
    }
    bool is_dated = rules->knows_past || commit->kind == WRITE_APPEND;
    int64_t changed_ms = commit->kind == WRITE_APPEND || rules->unread_since_ms == NO_TIME
                             ? commit->at_ms
                             : MIN(commit->at_ms, rules->unread_since_ms);
    int64_t bound_ms = added->newest_bound_ms;
    if (bound_ms == NO_TIME || rules->policy->counts_changed_rows) {
        return is_dated && changes_rows(value, commit) && rules->table_as_of.at_ms >= commit->at_ms
                   ? arrival_at(rules, changed_ms,
                                added->has_row_lineage ? EVIDENCE_ROW_LINEAGE : EVIDENCE_FILES)
                   : NO_ARRIVAL;
    }
    if (bound_ms > value->highest_bound_ms) {
        return first_reached(rules, bound_ms, commit->at_ms, commit->kind, unseen_since_ms(rules));
    }
    return is_dated && bound_ms == value->highest_bound_ms && changes_rows(value, commit) &&
                   writes_open_bucket(commit, rules)
               ? arrival_at(rules, changed_ms, EVIDENCE_EVENT_TIME)
               : NO_ARRIVAL;
}

static void count(ValueState *value, Arrival arrival)
{
    value->as_of = arrival_later(value->as_of, arrival);
    value->highest_as_of = value->as_of;
    value->is_age_unknown = false;
}

bool value_take_commit(ValueState *value, const ValueCommit *commit, const ValueRules *rules)
{
    Arrival arrival = new_data_of(value, commit, rules);
    const AddedFiles *added = &commit->added;
    if (arrival.at_ms != NO_TIME) {
        count(value, arrival);
        value->last_counted = added->files.fingerprint;
        value->highest_bound_ms = MAX(value->highest_bound_ms, added->newest_bound_ms);
    } else if (added->files.rows > 0 && added->files.fingerprint == value->last_counted) {
        /* The last load is back, after a rollback or a delete. */
        value->as_of = arrival_later(value->as_of, value->highest_as_of);
    }
    if (commit->kind != WRITE_NOT_DATA && added->files.rows > 0) {
        value->last_added = added->files.fingerprint;
    }
    value->last_file_ms = commit->at_ms;
    return arrival.at_ms != NO_TIME && (rules->knows_past || commit->kind >= WRITE_APPEND);
}

static void take_newest(ValueState *value, const ValueFiles *files, const ValueRules *rules)
{
    const NewestEvent *newest = &files->newest;
    bool is_new = newest->bound_ms > value->highest_bound_ms;
    Arrival reached = first_reached(rules, newest->bound_ms, files->newest_at_ms,
                                    files->newest_kind, is_new ? unseen_since_ms(rules) : NO_TIME);
    if (is_new) {
        count(value, reached);
        value->last_counted = 0;
        value->highest_bound_ms = newest->bound_ms;
    } else if (newest->bound_ms < value->highest_bound_ms &&
               newest->bound_ms != value->newest_bound_ms) {
        value->as_of = arrival_earlier(value->highest_as_of, reached);
    } else if (newest->bound_ms > value->newest_bound_ms &&
               newest->bound_ms == value->highest_bound_ms) {
        value->as_of = arrival_later(value->as_of, value->highest_as_of);
    }
    value->manifest_key = files->newest_manifest_key;
}

bool value_settle(ValueState *value, const ValueFiles *files, bool are_all, const ValueRules *rules)
{
    if (!files || !files->has_rows) {
        if (are_all) {
            value->is_empty = true;
            value->newest_bound_ms = NO_TIME;
            value->newest_event_ms = NO_TIME;
            value->manifest_key = 0;
        }
        return are_all;
    }
    value->is_empty = false;
    int64_t last_ms = files->commits.items[files->commits.count - 1].at_ms;
    bool has_bound = files->newest.bound_ms != NO_TIME;
    bool has_newest = files->newest.bound_ms >= value->newest_bound_ms &&
                      (has_bound || last_ms >= value->as_of.at_ms);
    if (!has_newest && !are_all) {
        return false;
    }
    if (has_bound) {
        take_newest(value, files, rules);
    } else {
        value->manifest_key = files->last_manifest_key;
    }
    value->newest_bound_ms = files->newest.bound_ms;
    value->newest_event_ms = files->newest.event_ms;
    value->newest_file_rows = files->newest.file.rows;
    if (value->as_of.at_ms == NO_TIME) {
        value->as_of = arrival_at(rules, last_ms, EVIDENCE_FILES);
        value->is_age_unknown = true;
    }
    if (are_all) {
        value->as_of.at_ms = MIN(value->as_of.at_ms, last_ms);
        value->last_file_ms = last_ms;
    }
    return true;
}

void value_note_load(Arena *arena, ValueState *value, FieldState *field,
                     const SnapshotEvidence *table)
{
    int64_t at_ms = value->as_of.at_ms;
    field->load_count += at_ms > field->last_load_ms;
    field->last_load_ms = MAX(field->last_load_ms, at_ms);
    if (value->load_count++ == 0) {
        value->first_ms = at_ms;
        value->first_load = field->load_count;
        field->last_new_value_ms = at_ms;
    } else {
        value->last_skip = MAX(field->load_count - value->last_load - 1, 0);
        value->longest_skip = MAX(value->longest_skip, value->last_skip);
    }
    value->last_load = field->load_count;
    field->most_loads = MAX(field->most_loads, value->load_count);
    value->was_abreast = value->highest_bound_ms != NO_TIME &&
                         value->highest_bound_ms + ABREAST_MS >= table->newest_bound_ms;
    table_cadence_add(arena, &value->cadence, at_ms);
}

void value_forecast(ValueState *value, const FieldState *field, const ActiveTime *active)
{
    /* A rare value comes when it happens to. A region's working week is about a quarter of all. */
    double share = (double)value->load_count / (double)(value->last_load - value->first_load + 1);
    bool keeps_pace = 5 * share * (double)field->load_count >= (double)field->most_loads;
    value->due_ms =
        keeps_pace ? table_cadence_forecast(&value->cadence, active, value->as_of.at_ms).late_ms
                   : NO_TIME;
}

/* As the next day takes over from the last, or the next id. */
static bool has_successor(const ValueState *value, const FieldState *field)
{
    int64_t last_ms = value->as_of.at_ms;
    return field->last_new_value_ms >
           MAX(value->first_ms + (last_ms - value->first_ms) / 4, last_ms - 7 * DAY_MS);
}

bool value_is_silent(const ValueState *value, const FieldState *field,
                     const SnapshotEvidence *table)
{
    int64_t skipped = field->load_count - value->last_load;
    if (value_is_retired(value) || skipped <= value->last_skip ||
        (!field->is_promised && (has_successor(value, field) ||
                                 value->as_of.at_ms < field->last_load_ms - SILENCE_LIFETIME_MS))) {
        return false;
    }
    if (!value_is_young_and_steady(value)) {
        return value->due_ms != NO_TIME && field->last_load_ms > value->due_ms;
    }
    bool is_far_behind = value->was_abreast && table->newest_bound_ms != NO_TIME &&
                         table->newest_bound_ms - FAR_BEHIND_MS > value->highest_bound_ms;
    return is_far_behind || (value->load_count >= EVERY_LOAD_FROM &&
                             skipped >= MISSED_LOADS * (value->longest_skip + 1) &&
                             !text_equal(value->as_of.evidence, EVIDENCE_STREAM));
}
