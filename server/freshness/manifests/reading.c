#include "freshness/manifests/reading.h"

#include "base/text.h"
#include "freshness/manifests/learning.h"
#include "freshness/manifests/new_data_last.h"

enum {
    /* A stream's commits count without their manifests. Of more than this in a minute, only the
     * last is read, or the reading would cost more than the commits. */
    MAX_STREAM_BURST = 9,
    MAX_ANCESTORS = 100,
};

static const Snapshot *snapshot_of(const Reading *reading, int64_t id)
{
    return metadata_snapshot(reading->reader->reading.metadata, id);
}

const SnapshotEvidence *reading_keep(Reading *reading, SnapshotEvidence evidence)
{
    SnapshotEvidence *kept = ARENA_NEW(reading->arena, SnapshotEvidence);
    *kept = evidence;
    kept->column_key = reading->column_key;
    return kept;
}

static void note_found(Reading *reading, int64_t id, const SnapshotEvidence *evidence)
{
    id_map_put(reading->arena, &reading->found_positions, id, reading->found.count);
    LIST_PUSH(reading->arena, &reading->found, evidence);
}

static const SnapshotEvidence *found_so_far(const Reading *reading, int64_t id)
{
    size_t position = id_map_get(&reading->found_positions, id);
    return position < reading->found.count ? reading->found.items[position] : NULL;
}

static bool is_usable(const Reading *reading, const SnapshotEvidence *stored)
{
    return stored && stored->column_key == reading->column_key && !reading->plan->ignores_stored;
}

static bool is_head(const Reading *reading, const Snapshot *snapshot)
{
    return reading->plan->table.state->has_head &&
           snapshot->id == reading->plan->table.state->head_id;
}

static Observation observation_of(const Reading *reading, const SnapshotStats *stats)
{
    const EventTimeColumn *column = &reading->reader->reading.column;
    const Policy *policy = reading->plan->table.policy;
    return (Observation){stats->is_closed,
                         column->field_id != 0,
                         stats->total,
                         .allowed_lateness_ms = policy->allowed_lateness_ms,
                         .counts_changed_rows = policy->counts_changed_rows,
                         .lacks_time_zone =
                             column->is_zoneless && !policy_setting(policy, "time-zone")};
}

/* The head's were read first, to learn whether the rest is worth reading, and are kept. */
static Error *read_stats(Arena *arena, Reading *reading, const Snapshot *snapshot, int64_t request,
                         SnapshotStats **out)
{
    SnapshotStats *head = reading->snapshot_stats;
    if (reading->has_snapshot_stats && is_head(reading, snapshot) &&
        (request == 0 || request == head->total.request_key)) {
        *out = head;
        return NULL;
    }
    *out = ARENA_NEW(arena, SnapshotStats);
    return snapshot_stats_read(arena, reading->reader, snapshot, request, *out);
}

/* What the stats learn must live as long as they do. */
static Arena *arena_of(Arena *scratch, const Reading *reading, const SnapshotStats *stats)
{
    return stats == reading->snapshot_stats ? reading->arena : scratch;
}

static Error *observe_baseline(Arena *arena, Reading *reading, SnapshotStats *stats,
                               Observation *out)
{
    TRY(snapshot_stats_settle_newest(arena, reading->reader, stats, reading->history, false));
    *out = observation_of(reading, stats);
    return stats->total.position_deletes > 0
               ? snapshot_stats_are_rows_deleted(arena, reading->reader, stats,
                                                 &out->are_rows_deleted)
               : NULL;
}

/* `*out` is NULL if the snapshot is unreadable. */
static Error *read_baseline(Arena *scratch, Reading *reading, const Snapshot *snapshot,
                            const SnapshotEvidence *stored, const Progress *progress,
                            const SnapshotEvidence **out)
{
    *out = NULL;
    SnapshotStats *stats;
    TRY(read_stats(scratch, reading, snapshot, 0, &stats));
    Observation seen = observation_of(reading, stats);
    if (!stats->is_closed && stats->unreadable_count == 0) {
        TRY(snapshot_stats_note_fault(
            observe_baseline(arena_of(scratch, reading, stats), reading, stats, &seen), stats));
    }
    if (stats->unreadable_count == 0) {
        SnapshotEvidence none = snapshot_evidence_none();
        const char *operation = snapshot_operation(scratch, snapshot);
        bool removes_rows = !text_equal(operation, "append") && !text_equal(operation, "replace");
        *out = reading_keep(reading, new_data_baseline(stored ? stored : &none, progress,
                                                       removes_rows, &seen, reading->history));
        note_found(reading, snapshot->id, *out);
    }
    return NULL;
}

/* What has been read of a snapshot's ancestors, nearest first. */
static Error *list_ancestors(Arena *scratch, const Reading *reading, const Snapshot *snapshot,
                             bool stops_at_main, SnapshotEvidenceList *out)
{
    IdList ids = {0};
    const Metadata *metadata = reading->reader->reading.metadata;
    for (const Snapshot *at = snapshot ? metadata_parent(metadata, snapshot) : NULL;
         at && ids.count < MAX_ANCESTORS &&
         !(stops_at_main && reading->main_has_head && at->id == reading->main_id);
         at = metadata_parent(metadata, at)) {
        LIST_PUSH(scratch, &ids, at->id);
    }
    KnownSnapshots known = {0};
    const ManifestSource *source = &reading->reader->source;
    TRY(ids.count > 0 ? source->find_snapshots(reading->arena, source->self, &ids, &known) : NULL);
    *out = (SnapshotEvidenceList){0};
    LIST_EACH (id, &ids) {
        const SnapshotEvidence *evidence = found_so_far(reading, *id);
        LIST_EACH (stored, &known) {
            if (!evidence && stored->snapshot_id == *id && is_usable(reading, stored->evidence)) {
                evidence = stored->evidence;
            }
        }
        if (evidence) {
            LIST_PUSH(scratch, out, evidence);
        }
    }
    return NULL;
}

Error *reading_find_evidence(Arena *scratch, Reading *reading, int64_t id,
                             const SnapshotEvidence **out)
{
    *out = found_so_far(reading, id);
    if (*out) {
        return NULL;
    }
    const ManifestSource *source = &reading->reader->source;
    KnownSnapshots known;
    TRY(source->find_snapshots(reading->arena, source->self, &(IdList){.items = &id, .count = 1},
                               &known));
    const SnapshotEvidence *stored = known.count > 0 ? known.items[0].evidence : NULL;
    if (is_usable(reading, stored)) {
        *out = stored;
        note_found(reading, id, stored);
        return NULL;
    }
    const Snapshot *snapshot = snapshot_of(reading, id);
    if (!snapshot) {
        return NULL;
    }
    /* One in the middle of a request has no evidence of its own, and keeps its ancestor's times. */
    SnapshotEvidenceList ancestors = {0};
    TRY(stored ? NULL : list_ancestors(scratch, reading, snapshot, false, &ancestors));
    Progress progress = known.count > 0 ? known.items[0].progress : progress_unknown(0);
    return read_baseline(scratch, reading, snapshot,
                         ancestors.count > 0 ? ancestors.items[0] : stored, &progress, out);
}

/* A branch's newest events join the history once `main` reaches them, each with its own commit. */
static Error *publish_ancestors(Arena *scratch, Reading *reading, int64_t head_id)
{
    SnapshotEvidenceList ancestors;
    TRY(list_ancestors(scratch, reading, snapshot_of(reading, head_id), true, &ancestors));
    for (size_t i = ancestors.count; i > 0; i--) {
        const SnapshotEvidence *evidence = ancestors.items[i - 1];
        if (!event_history_find(reading->history, evidence->newest_bound_ms)) {
            event_history_add(reading->arena, reading->history, evidence->newest_bound_ms,
                              evidence->newer_events);
        }
    }
    return NULL;
}

bool reading_is_by_value(const Reading *reading)
{
    const TrackedFields *tracked = &reading->reader->tracked;
    return tracked->list.count > 0 && tracked->list.items[0].is_promised;
}

static void move_main(Reading *reading, const SnapshotEvidence *evidence, const Progress *progress)
{
    EventHistory *history = reading->history;
    if (evidence) {
        /* The events of a burst may have come with any of its commits. */
        if (reading->passed_over.at_ms != NO_TIME &&
            !event_history_find(history, evidence->newest_bound_ms)) {
            event_history_add(reading->arena, history, evidence->newest_bound_ms,
                              reading->passed_over);
        } else {
            event_history_add(reading->arena, history, evidence->newest_bound_ms,
                              evidence->newer_events);
        }
        if (arrival_is_before(history->future_load.commit, evidence->future_load.commit)) {
            history->future_load = evidence->future_load;
        }
        learn_from_head(reading->arena, history, reading->plan->table.policy, evidence, progress);
        if (!reading_is_by_value(reading)) {
            lateness_follow(&history->lateness, evidence->newest_event_ms);
        }
    }
    reading->main = evidence;
    reading->passed_over = NO_ARRIVAL;
}

/* For a move that adds no snapshot to `main`: a rollback, a fast-forward, or a dropped ref. */
static Error *follow_head(Arena *scratch, Reading *reading, const TableState *head)
{
    if (reading->main && head->has_head == reading->main_has_head &&
        head->head_id == reading->main_id && (head->has_head || reading->main->is_empty)) {
        return NULL;
    }
    const SnapshotEvidence *evidence = NULL;
    if (head->has_head) {
        TRY(reading_find_evidence(scratch, reading, head->head_id, &evidence));
        if (evidence && !event_history_find(reading->history, evidence->newest_bound_ms) &&
            evidence->newest_bound_ms != NO_TIME) {
            TRY(publish_ancestors(scratch, reading, head->head_id));
        }
    } else {
        SnapshotEvidence none = snapshot_evidence_none();
        evidence = reading_keep(reading, new_data_emptied(reading->main ? reading->main : &none));
    }
    move_main(reading, evidence, &head->progress);
    reading->main_has_head = head->has_head;
    reading->main_id = head->head_id;
    return NULL;
}

static Error *observe(Arena *arena, Reading *reading, const SnapshotEvidence *before,
                      const Snapshot *previous, const Request *request, SnapshotStats *stats,
                      Observation *out)
{
    ManifestReader *reader = reading->reader;
    TRY(snapshot_stats_settle_newest(arena, reader, stats, reading->history, request->is_append));
    *out = observation_of(reading, stats);
    if (new_data_asks_if_rows_are_deleted(before, request, &stats->total)) {
        TRY(snapshot_stats_are_rows_deleted(arena, reader, stats, &out->are_rows_deleted));
    }
    if (new_data_asks_if_load_is_deleted(before, &stats->total)) {
        TRY(snapshot_stats_is_file_deleted(arena, reader, stats, before->load.one_file,
                                           &out->is_load_deleted));
    }
    if (!new_data_asks_about_bounds(before, request, &stats->total)) {
        return NULL;
    }
    /* With nothing to compare, a new table in the old one's place is no DELETE; anything else may
     * be. */
    out->widens_bounds = !previous && request->replaces_table;
    Error *error =
        previous ? snapshot_stats_widen_bounds(arena, reader, previous, stats, &out->widens_bounds)
                 : NULL;
    return is_fault_of_file(error) || error_is(error, ERROR_FORBIDDEN) ? NULL : error;
}

/* NULL if nothing is known of the table before the request. */
static Error *find_before(Arena *scratch, Reading *reading, const UnreadEntry *first,
                          const SnapshotEvidence **out)
{
    bool follows_main = !first->has_parent || (reading->main && reading->main_has_head &&
                                               first->parent_id == reading->main_id);
    *out = reading->main;
    return follows_main ? NULL : reading_find_evidence(scratch, reading, first->parent_id, out);
}

/* The table as it was before, with a note of the commit that could not be looked at. */
static const SnapshotEvidence *pass_unreadable(Reading *reading, const SnapshotEvidence *before,
                                               const Request *request)
{
    if (!before || !request->needs_manifests || before->unreadable.at_ms != NO_TIME) {
        return before;
    }
    SnapshotEvidence noted = *before;
    noted.unreadable = request->progress->written;
    return reading_keep(reading, noted);
}

SnapshotEvidence *reading_stamp(Reading *reading, const SnapshotEvidence *evidence,
                                const Progress *progress, int64_t revision, int64_t removals)
{
    SnapshotEvidence *stamped = ARENA_NEW(reading->arena, SnapshotEvidence);
    *stamped = *evidence;
    stamped->column_key = reading->column_key;
    stamped->revision = revision;
    size_t mark_count = reading->history->marks.count;
    stamped->highest_bound_ms =
        MAX(stamped->newest_bound_ms,
            mark_count > 0 ? reading->history->marks.items[mark_count - 1].bound_ms : NO_TIME);
    stamped->removals = removals;
    stamped->shown_lateness_ms = reading->history->lateness.allowed_ms;
    const Policy *policy = reading->plan->table.policy;
    ActiveTime active = policy_active_time(policy);
    int64_t last_ms = new_data_last_commit(stamped, progress, policy).at_ms;
    Forecast forecast = table_cadence_forecast(&reading->history->cadence, &active, last_ms);
    stamped->learned_limit_ms = forecast.due_ms == NO_TIME ? NO_TIME : forecast.due_ms - last_ms;
    stamped->learned_rest_ms = forecast.late_ms - forecast.due_ms;
    return stamped;
}

/* `*out` is NULL if the request's last snapshot has expired or is unreadable. */
static Error *evaluate_request(Arena *scratch, Reading *reading, const UnreadEntry *first,
                               const UnreadEntry *last, const Request *request,
                               const SnapshotEvidence *known_before, const SnapshotEvidence **out)
{
    *out = NULL;
    const Snapshot *snapshot = snapshot_of(reading, last->snapshot_id);
    if (!snapshot) {
        return NULL;
    }
    if (!known_before && last->evidence &&
        (first->has_parent || reading->plan->entries.count == reading->plan->entry_limit ||
         first > reading->plan->entries.items)) {
        return read_baseline(scratch, reading, snapshot, last->evidence, &last->progress, out);
    }
    SnapshotStats *stats;
    TRY(read_stats(scratch, reading, snapshot, request_key(last->revision, last->at_ms), &stats));
    SnapshotEvidence before = known_before ? *known_before : snapshot_evidence_none();
    /* Some clients clear the parent of a snapshot when they expire that parent. */
    if (!known_before && !first->has_parent &&
        stats->total.added.files.rows == stats->total.live.rows) {
        before = new_data_emptied(&before);
    }
    Request described = *request;
    described.is_append |= !first->has_parent &&
                           text_equal(snapshot_operation(scratch, snapshot), "append") &&
                           !before.has_files;
    const Snapshot *previous = first->has_parent        ? snapshot_of(reading, first->parent_id)
                               : reading->main_has_head ? snapshot_of(reading, reading->main_id)
                                                        : NULL;
    Observation seen = observation_of(reading, stats);
    if (!stats->is_closed && stats->unreadable_count == 0) {
        TRY(snapshot_stats_note_fault(observe(arena_of(scratch, reading, stats), reading, &before,
                                              previous, &described, stats, &seen),
                                      stats));
    }
    if (stats->unreadable_count == 0) {
        *out =
            reading_keep(reading, new_data_evaluate(&before, &described, &seen, reading->history));
        if (last->is_on_main && seen.stats.added.files.rows > 0 && !reading_is_by_value(reading)) {
            learn_lateness(reading->arena, &reading->history->lateness, reading->plan->table.policy,
                           &before, &described, &seen.stats.added);
        }
    }
    return NULL;
}

static Error *read_request(Arena *scratch, Reading *reading, const UnreadEntry *first,
                           const UnreadEntry *last)
{
    const SnapshotEvidence *before = NULL;
    const SnapshotEvidence *after = is_usable(reading, last->evidence) ? last->evidence : NULL;
    Request request = request_describe(scratch, reading->reader->reading.metadata, first, last);
    Progress progress = reading_plan_progress(reading->plan, last);
    request.progress = &progress;
    if (!after) {
        TRY(find_before(scratch, reading, first, &before));
        TRY(evaluate_request(scratch, reading, first, last, &request, before, &after));
    }
    bool is_read = after != NULL;
    after = is_read ? after : pass_unreadable(reading, before, &request);
    if (last->is_on_main) {
        Arrival passed_over = reading->passed_over;
        move_main(reading, is_read ? after : NULL, &last->progress);
        reading->main = after;
        reading->passed_over = is_read ? NO_ARRIVAL : passed_over;
        reading->main_has_head = true;
        reading->main_id = last->snapshot_id;
    }
    if (after) {
        after = reading_stamp(reading, after, &last->progress, last->revision,
                              last->head ? last->head->removals : 0);
        note_found(reading, last->snapshot_id, after);
    }
    if (is_read && (!last->evidence || reading->plan->ignores_stored)) {
        SnapshotEvidence none = snapshot_evidence_none();
        request_update_entries(reading->arena, reading->reader->reading.metadata,
                               reading->plan->table.policy, first, last, before ? before : &none,
                               after, reading->updates);
    }
    return NULL;
}

static bool counts_on_word(const UnreadEntry *entry)
{
    return entry->adds_snapshot && entry->is_on_main && !entry->needs_manifests &&
           entry->has_parent && entry->progress.data.at_ms == entry->at_ms &&
           !text_equal(entry->progress.data.evidence, EVIDENCE_WRITER);
}

/* Gives the last entry of a long burst that starts here, or else `first`. */
static const UnreadEntry *pass_over_burst(Reading *reading, const UnreadEntry *first,
                                          const UnreadEntry *end)
{
    const UnreadEntry *last = first;
    while (counts_on_word(last) && last + 1 < end && counts_on_word(last + 1) &&
           last[1].parent_id == last->snapshot_id && last[1].at_ms - first->at_ms < MINUTE_MS) {
        last++;
    }
    bool follows_main =
        !reading->main || (reading->main_has_head && first->parent_id == reading->main_id);
    if (last - first < MAX_STREAM_BURST || !follows_main) {
        return first;
    }
    for (const UnreadEntry *entry = first; entry < last; entry++) {
        table_cadence_add(reading->arena, &reading->history->cadence, entry->progress.data.at_ms);
    }
    if (reading->passed_over.at_ms == NO_TIME) {
        reading->passed_over = first->progress.data;
    }
    reading->main_has_head = true;
    reading->main_id = last->parent_id;
    return last;
}

static Error *read_entries(Reading *reading)
{
    const UnreadEntries *entries = &reading->plan->entries;
    const UnreadEntry *end = entries->count > 0 ? entries->items + entries->count : NULL;
    for (const UnreadEntry *first = entries->items; end && first < end; first++) {
        SCRATCH_ARENA(scratch);
        if (first->adds_snapshot) {
            const UnreadEntry *start = pass_over_burst(reading, first, end);
            first = start;
            while (first + 1 < end && request_continues(first + 1)) {
                first++;
            }
            TRY(error_copy(reading->arena, read_request(scratch, reading, start, first)));
        }
        if (!first->head || (first->is_on_main && first->head->head_id == first->snapshot_id)) {
            continue;
        }
        TRY(error_copy(reading->arena, follow_head(scratch, reading, first->head)));
        if (!first->adds_snapshot && !first->evidence && reading->main) {
            LIST_PUSH(reading->arena, reading->updates,
                      (EntryUpdate){first->revision, first->position, first->at_ms, NULL,
                                    reading_stamp(reading, reading->main, &first->head->progress,
                                                  first->revision, first->head->removals)});
        }
    }
    return NULL;
}

Reading reading_begin(ManifestReader *reader, const ReadingPlan *plan, EventHistory *history,
                      SnapshotStats *snapshot_stats, EntryUpdates *updates)
{
    const HeadStats *last = plan->table.head_stats;
    return (Reading){reader->arena,
                     reader,
                     plan,
                     history,
                     event_time_column_key(&reader->reading.column),
                     snapshot_stats,
                     updates,
                     .main = plan->last,
                     .main_has_head = plan->is_continued && last->has_head,
                     .main_id = plan->is_continued ? last->head_id : 0,
                     .passed_over = NO_ARRIVAL};
}

Error *reading_read_head(Reading *reading, const Snapshot *head)
{
    int64_t request = 0;
    LIST_EACH (entry, &reading->plan->entries) {
        if (entry->adds_snapshot) {
            commit_times_put(reading->arena, &reading->reader->commits,
                             (CommitTime){entry->snapshot_id, entry->at_ms, entry->revision});
            request = head && entry->snapshot_id == head->id
                          ? request_key(entry->revision, entry->at_ms)
                          : request;
        }
    }
    reading->has_snapshot_stats = head != NULL;
    return head ? snapshot_stats_read(reading->arena, reading->reader, head, request,
                                      reading->snapshot_stats)
                : NULL;
}

Error *reading_replay(Reading *reading)
{
    if (reading->main_has_head) {
        note_found(reading, reading->main_id, reading->plan->last);
    }
    TRY(read_entries(reading));
    return follow_head(reading->arena, reading, reading->plan->table.state);
}
