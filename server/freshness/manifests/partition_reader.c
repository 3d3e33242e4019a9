#include "freshness/manifests/partition_reader.h"

#include <stdlib.h>
#include <string.h>

#include "base/digest.h"
#include "base/text.h"
#include "freshness/manifests/new_data_last.h"
#include "freshness/manifests/value_data.h"

typedef struct {
    Arena *arena;
    ManifestReader *reader;
    const ReadingPlan *plan;
    SnapshotStats *stats;
    const SnapshotEvidence *head;
    EventHistory *history;
    TrackedFields tracked;
    FieldState *fields; /* Of each tracked one, or NULL if none is. */
    bool was_tracked[MAX_TRACKED_FIELDS];
    ValueRules rules;
    bool is_whole; /* All of the head's manifests are read, and all of the values. */
    IdMap gone;    /* The keys of the manifests that have left the head. */
    GatheredValues gathered;
    ValueStates values;
    IdMap positions;
} Reading;

static int64_t label_key(const char *label)
{
    return digest_key(0, bytes_of(label));
}

static FieldState *field_of(const Reading *reading, const ValueState *value)
{
    for (size_t i = 0; i < reading->tracked.list.count; i++) {
        if (text_equal(reading->fields[i].name, value->field) && !reading->fields[i].is_unfit) {
            return &reading->fields[i];
        }
    }
    return NULL;
}

static ValueRules rules_for(const Reading *reading, const FieldState *field)
{
    ValueRules rules = reading->rules;
    rules.knows_past |= reading->was_tracked[field - reading->fields];
    return rules;
}

/* Carries over what is known of each field. True if the rows stand as they were written. */
static bool take_fields(Reading *reading)
{
    PartitionHistory *known = &reading->history->partitions;
    PartitionHistory next = {0};
    size_t same = 0;
    LIST_EACH (tracked, &reading->tracked.list) {
        FieldState state = {tracked->field.name, .last_load_ms = NO_TIME,
                            .last_new_value_ms = NO_TIME};
        bool was_tracked = false;
        LIST_EACH (old, &known->fields) {
            bool is_alike = old->is_promised == tracked->is_promised;
            if (text_equal(old->name, state.name) && (is_alike || !old->is_unfit)) {
                state = *old;
                was_tracked = true;
                same += is_alike;
            }
        }
        state.is_promised = tracked->is_promised;
        reading->was_tracked[next.fields.count] = was_tracked;
        LIST_PUSH(reading->arena, &next.fields, state);
    }
    bool stands = same == known->fields.count && same == next.fields.count;
    known->fields = next.fields;
    reading->fields = next.fields.items;
    return stands;
}

static bool has_promise(const Reading *reading)
{
    return reading->fields && reading->fields[0].is_promised && !reading->fields[0].is_unfit;
}

static Error *gather(Reading *reading, bool reads_all)
{
    Arena *arena = reading->arena;
    IdMap earlier = {0};
    LIST_EACH (manifest, reads_all ? &(StoredStatsList){0} : reading->plan->values.counted) {
        id_map_put(arena, &earlier, manifest->key, 0);
    }
    SnapshotStats *stats = reading->stats;
    TRY(reads_all ? snapshot_stats_read_deletes(arena, reading->reader, stats) : NULL);
    FileFilter filter = {&stats->deleted_rows, reading->history->future_bounds,
                         stats->total.request_key};
    reading->gathered = (GatheredValues){0};
    for (size_t i = 0; i < reading->tracked.list.count; i++) {
        reading->gathered.is_unfit[i] = reading->fields[i].is_unfit;
    }
    return value_files_gather(arena, reading->reader, stats, &reading->tracked, &earlier, &filter,
                              &reading->gathered);
}

static IdList keys_that_left(Reading *reading)
{
    IdMap present = {0};
    LIST_EACH (key, &reading->stats->keys) {
        id_map_put(reading->arena, &present, *key, 0);
    }
    IdList keys = {0};
    LIST_EACH (manifest, reading->plan->values.counted) {
        if (id_map_get(&present, manifest->key) == ID_MAP_ABSENT) {
            LIST_PUSH(reading->arena, &keys, manifest->key);
            id_map_put(reading->arena, &reading->gone, manifest->key, 0);
        }
    }
    return keys;
}

static void add_value(Reading *reading, ValueState value)
{
    id_map_put(reading->arena, &reading->positions, label_key(value.label), reading->values.count);
    LIST_PUSH(reading->arena, &reading->values, value);
}

static ValueState *find_value(const Reading *reading, const char *label)
{
    size_t position = id_map_get(&reading->positions, label_key(label));
    return position < reading->values.count ? &reading->values.items[position] : NULL;
}

static Error *load_values(Reading *reading, ValueStates *out_others)
{
    Arena *arena = reading->arena;
    ValueQuery query = {reading->history->partitions.table_id, reading->is_whole,
                        .last_data_ms = reading->rules.table_as_of.at_ms};
    LIST_EACH (files, &reading->gathered.values) {
        LIST_PUSH(arena, &query.labels, files->label);
    }
    query.manifest_keys = has_promise(reading) ? keys_that_left(reading) : (IdList){0};
    ValueStates stored;
    const ValueSource *source = &reading->plan->values;
    TRY(source->find(arena, source->self, &query, &stored, out_others));
    reading->values = (ValueStates){0};
    reading->positions = (IdMap){0};
    bool has_other_column = reading->history->partitions.column_key != reading->head->column_key;
    LIST_EACH (value, &stored) {
        /* A successor's column has another id, but the table's own marks show if it is the same. */
        if (has_other_column && !event_history_find(reading->history, value->highest_bound_ms)) {
            value->highest_bound_ms = NO_TIME;
            value->newest_bound_ms = NO_TIME;
        }
        add_value(reading, *value);
    }
    LIST_EACH (files, &reading->gathered.values) {
        if (!find_value(reading, files->label)) {
            add_value(reading, value_state_new(reading->arena, files->label,
                                               reading->fields[files->field].name));
        }
    }
    return NULL;
}

typedef struct {
    const ValueFiles *files;
    const ValueCommit *commit;
} Step;

static int compare_steps(const void *a, const void *b)
{
    return ids_compare(&((const Step *)a)->commit->at_ms, &((const Step *)b)->commit->at_ms);
}

/* Rows are late only for their own value's watermark. */
static void note_append(const Reading *reading, const ValueState *value, const ValueCommit *commit,
                        int64_t newest_ms, Append *latest)
{
    const AddedFiles *added = &commit->added;
    const Policy *policy = reading->rules.policy;
    if (commit->at_ms != latest->at_ms) {
        lateness_add(reading->arena, &reading->history->lateness, *latest);
        *latest = (Append){commit->at_ms, NO_TIME, .newest_event_ms = NO_TIME};
    }
    if (commit->kind < WRITE_APPEND || added->delete_files > 0 || newest_ms == NO_TIME ||
        added->oldest_bound_ms == NO_TIME ||
        (latest->oldest_event_ms != NO_TIME &&
         newest_ms - added->oldest_bound_ms <= latest->newest_event_ms - latest->oldest_event_ms)) {
        return;
    }
    int64_t allowed_ms = policy->has_allowed_lateness ? policy->allowed_lateness_ms
                                                      : reading->history->lateness.allowed_ms;
    *latest = (Append){commit->at_ms, added->oldest_bound_ms, value->highest_bound_ms > newest_ms,
                       newest_ms,     newest_ms - allowed_ms, policy->has_allowed_lateness};
}

/* In the order of their commits, across all values, so that the field's loads can be numbered. */
static void take_commits(Reading *reading)
{
    LIST_OF(Step) steps = {0};
    LIST_EACH (files, &reading->gathered.values) {
        int64_t seen_ms = find_value(reading, files->label)->last_file_ms;
        LIST_EACH (commit, &files->commits) {
            if (commit->at_ms > seen_ms) {
                LIST_PUSH(reading->arena, &steps, (Step){files, commit});
            }
        }
    }
    if (steps.count > 1) {
        qsort(steps.items, steps.count, sizeof(Step), compare_steps);
    }
    Append latest = {NO_TIME, NO_TIME, .newest_event_ms = NO_TIME};
    LIST_EACH (step, &steps) {
        ValueState *value = find_value(reading, step->files->label);
        FieldState *field = &reading->fields[step->files->field];
        ValueRules rules = rules_for(reading, field);
        int64_t newest_ms = value->is_empty ? NO_TIME : value->highest_bound_ms;
        if (value_take_commit(value, step->commit, &rules)) {
            value_note_load(reading->arena, value, field, reading->head);
        }
        if (field->is_promised) {
            note_append(reading, value, step->commit, newest_ms, &latest);
        }
    }
    lateness_add(reading->arena, &reading->history->lateness, latest);
}

/* Delete files that may cover the whole file with the newest event. */
static bool may_lose_newest(const ValueState *value, const ValueFiles *files)
{
    LIST_EACH (commit, &files->commits) {
        if (commit->at_ms > value->last_file_ms && commit->kind < WRITE_STREAM &&
            commit->position_deletes >= MAX(value->newest_file_rows, 1) &&
            commit->added.newest_bound_ms < value->newest_bound_ms) {
            return true;
        }
    }
    return false;
}

/* Whether a value's newest data has gone, and only the whole head can show what is left. */
static bool needs_whole_head(const Reading *reading, const ValueFiles *const *files_of)
{
    for (size_t i = 0; i < reading->values.count; i++) {
        ValueState value = reading->values.items[i];
        bool has_left = id_map_get(&reading->gone, value.manifest_key) != ID_MAP_ABSENT;
        if (value.is_promised &&
            ((files_of[i] && may_lose_newest(&value, files_of[i])) ||
             (has_left && !value_settle(&value, files_of[i], false, &reading->rules)))) {
            return true;
        }
    }
    return false;
}

static const ValueFiles **files_of_values(const Reading *reading)
{
    const ValueFiles **files_of =
        ARENA_ARRAY(reading->arena, const ValueFiles *, reading->values.count + 1);
    LIST_EACH (files, &reading->gathered.values) {
        files_of[find_value(reading, files->label) - reading->values.items] = files;
    }
    return files_of;
}

/* True if a field has turned out unfit, and its rows are to go. */
static bool count_values(Reading *reading)
{
    int64_t counts[MAX_TRACKED_FIELDS] = {0};
    LIST_EACH (value, &reading->values) {
        const FieldState *field = field_of(reading, value);
        if (field && (reading->is_whole || value->last_file_ms == NO_TIME)) {
            counts[field - reading->fields]++;
        }
    }
    bool has_unfit = false;
    for (size_t i = 0; i < reading->tracked.list.count; i++) {
        FieldState *field = &reading->fields[i];
        field->value_count = counts[i] + (reading->is_whole ? 0 : field->value_count);
        bool is_unfit =
            reading->gathered.is_unfit[i] ||
            field->value_count > (field->is_promised ? MAX_PROMISED_VALUES : MAX_WATCHED_VALUES);
        has_unfit |= is_unfit && !field->is_unfit;
        field->is_unfit |= is_unfit;
    }
    return has_unfit;
}

static void settle(Reading *reading, bool has_all_files, bool is_rolled_back, ValueChanges *out)
{
    const ValueFiles **files_of = files_of_values(reading);
    ActiveTime active = policy_active_time(reading->rules.policy);
    for (size_t i = 0; i < reading->values.count; i++) {
        ValueState *value = &reading->values.items[i];
        const FieldState *field = field_of(reading, value);
        if (!field) {
            continue;
        }
        value->is_promised = field->is_promised;
        ValueRules rules = rules_for(reading, field);
        value_settle(value, files_of[i], has_all_files, &rules);
        value_forecast(value, field, &active);
        /* A value whose only load was rolled back has never been the table's. */
        if (value->as_of.at_ms != NO_TIME &&
            !(is_rolled_back && value->is_empty && value->load_count <= 1)) {
            LIST_PUSH(reading->arena, &out->values, *value);
        }
    }
}

static void note_value(const Reading *reading, const ValueState *value, PartitionResult *out)
{
    const FieldState *field = field_of(reading, value);
    if (!field || value_is_retired(value)) {
        return;
    }
    if (field->is_promised) {
        worst_values_add(&out->worst, value);
    }
    if (!value_is_silent(value, field, reading->head)) {
        return;
    }
    SilentValues *silent = &out->silent;
    int order = silent->count++ == 0 ? -1 : ids_compare(&value->as_of.at_ms, &silent->since_ms);
    if (order < 0 || (order == 0 && strcmp(value->label, silent->label) < 0)) {
        *silent = (SilentValues){silent->count, value->label, value->as_of.at_ms};
    }
    if (field->is_promised && (!out->worst.silent || value->label == silent->label)) {
        out->worst.silent = value->label;
        out->worst.silent_since_ms = value->as_of.at_ms;
    }
}

static const char *problem_of(const Reading *reading)
{
    if (!reading->fields || !reading->fields[0].is_promised) {
        return reading->tracked.problem;
    }
    if (reading->stats->is_closed) {
        return "the manifests are encrypted, or the catalog may not read them";
    }
    return reading->fields[0].is_unfit
               ? arena_printf(reading->arena,
                              "\"%s\" has more than the limit of %s values; choose a coarser field",
                              reading->fields[0].name,
                              text_from_count(reading->arena, MAX_PROMISED_VALUES))
               : NULL;
}

static bool has_fit_field(const Reading *reading)
{
    for (size_t i = 0; reading->fields && i < reading->tracked.list.count; i++) {
        if (!reading->fields[i].is_unfit) {
            return true;
        }
    }
    return false;
}

static Error *read_values(Reading *reading, bool is_rolled_back, PartitionResult *out)
{
    ValueStates others;
    bool has_all_files = reading->is_whole && has_promise(reading);
    TRY(gather(reading, has_all_files));
    TRY(load_values(reading, &others));
    if (!has_all_files && has_promise(reading) &&
        needs_whole_head(reading, files_of_values(reading))) {
        reading->is_whole = true;
        has_all_files = true;
        TRY(gather(reading, true));
        TRY(load_values(reading, &others));
    }
    bool has_unfit = count_values(reading);
    if (has_unfit && !reading->is_whole) {
        reading->is_whole = true;
        TRY(load_values(reading, &others));
    }
    take_commits(reading);
    out->changes.replaces_all = reading->is_whole;
    settle(reading, has_all_files, is_rolled_back, &out->changes);
    LIST_EACH (value, &out->changes.values) {
        note_value(reading, value, out);
    }
    LIST_EACH (value, &others) {
        note_value(reading, value, out);
    }
    return NULL;
}

/* The first of the plan's commits, if `main` has only grown by them. Else NO_TIME. */
static int64_t grown_since_ms(const ReadingPlan *plan)
{
    LIST_EACH (entry, &plan->entries) {
        if (!entry->adds_snapshot) {
            return NO_TIME;
        }
    }
    return plan->entries.count > 0 && plan->entries.count < plan->entry_limit
               ? plan->entries.items[0].at_ms
               : NO_TIME;
}

Error *partitions_read(ManifestReader *reader, const ReadingPlan *plan, SnapshotStats *stats,
                       const SnapshotEvidence *head, EventHistory *history, PartitionResult *out)
{
    const TableState *state = plan->table.state;
    const Policy *policy = plan->table.policy;
    const Metadata *metadata = reader->reading.metadata;
    *out = (PartitionResult){NO_WORST_VALUES, .silent.since_ms = NO_TIME};
    Reading reading = {
        reader->arena,
        reader,
        plan,
        stats,
        head,
        history,
        reader->tracked,
        .rules = {policy, history, new_data_last_commit(head, &state->progress, policy),
                  state->clock_steps,
                  reader->reading.column.is_zoneless && !policy_setting(policy, "time-zone"),
                  .knows_past = metadata->snapshot_count == 1 && !plan->last,
                  grown_since_ms(plan)}};
    PartitionHistory *known = &history->partitions;
    bool had_fields = known->fields.count > 0;
    bool is_rolled_back = reading.rules.unread_since_ms == NO_TIME &&
                          state->removals != plan->table.head_stats->evidence.removals;
    bool stands = take_fields(&reading) && known->table_id == plan->values.table_id &&
                  known->column_key == head->column_key && !plan->ignores_stored;
    reading.is_whole = !stands || (is_rolled_back && has_promise(&reading));
    if (stats->is_closed) {
        known->fields.count = 0;
    }
    if (has_fit_field(&reading) && !stats->is_closed) {
        TRY(read_values(&reading, is_rolled_back, out));
    } else {
        out->changes.replaces_all = had_fields && (!stands || stats->is_closed);
    }
    out->worst.problem = problem_of(&reading);
    out->worst.field = has_promise(&reading) && !out->worst.problem ? reading.fields[0].name : NULL;
    PartitionHistory next = {plan->values.table_id, head->column_key, {0}};
    next.fields = known->fields;
    *known = known->fields.count > 0 ? next : (PartitionHistory){0};
    return NULL;
}
