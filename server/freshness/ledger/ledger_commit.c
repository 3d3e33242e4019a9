/* The part of ledger.h that records a commit's snapshots and the move of its head. */
#include <stdlib.h>

#include "base/digest.h"
#include "base/text.h"
#include "base/time/duration.h"
#include "freshness/ledger/cadence.h"
#include "freshness/ledger/checkpoints.h"
#include "freshness/ledger/clock_steps.h"
#include "freshness/ledger/event_time.h"
#include "freshness/ledger/head.h"
#include "freshness/ledger/ledger.h"
#include "freshness/ledger/unpublished.h"
#include "freshness/ledger/writers.h"

/* A writer stamps a snapshot just before it commits, so more than this is a wrong clock. */
#define SKEW_BEHIND_MS (5 * MINUTE_MS)
#define SKEW_AHEAD_MS (30 * SECOND_MS)
/* Clocks that are kept in time still differ a little. */
#define REGISTRATION_TOLERANCE_MS (5 * SECOND_MS)

/* A snapshot that the commit adds or refers to. */
typedef struct {
    int64_t id;
    const Snapshot *added; /* NULL if it is only referred to. */
    const KnownSnapshot *known;
    const Progress *progress; /* NULL until it is worked out. */
    const char *ref;
    bool was_current;
    bool is_visited;
} Slot;

typedef struct {
    Arena *arena;
    LedgerRecord *record;
    const TableChange *change;
    TableState before;
    LIST_OF(Slot) slots; /* Sorted by id. */
} Recorder;

IdList ledger_snapshots_needed(Arena *arena, const TableState *state, const MetadataChange *change)
{
    IdList wanted = {0};
    const Snapshot *previous = NULL;
    LIST_EACH (snapshot, &change->added_snapshots) {
        if (snapshot->has_parent && !(previous && previous->id == snapshot->parent_id)) {
            LIST_PUSH(arena, &wanted, snapshot->parent_id);
        }
        SCRATCH_ARENA(scratch);
        Summary summary = summary_read(scratch, snapshot_summary(scratch, snapshot), NULL, "");
        if (summary.has_source) {
            LIST_PUSH(arena, &wanted, summary.source_id);
        }
        previous = snapshot;
    }
    const Snapshot *head = change->metadata->current_snapshot;
    if (head && !(previous && previous->id == head->id)) {
        LIST_PUSH(arena, &wanted, head->id);
    }
    IdList needed = {0};
    LIST_EACH (id, &wanted) {
        if (!state->has_head || *id != state->head_id) {
            LIST_PUSH(arena, &needed, *id);
        }
    }
    return needed;
}

static int compare_slots(const void *a, const void *b)
{
    int64_t left = ((const Slot *)a)->id;
    int64_t right = ((const Slot *)b)->id;
    return (left > right) - (left < right);
}

static Slot *find_slot(const Recorder *recorder, int64_t id)
{
    return recorder->slots.count > 0 ? bsearch(&(Slot){.id = id}, recorder->slots.items,
                                               recorder->slots.count, sizeof(Slot), compare_slots)
                                     : NULL;
}

static void make_slots(Recorder *recorder)
{
    LIST_EACH (known, &recorder->change->known) {
        LIST_PUSH(recorder->arena, &recorder->slots, (Slot){known->snapshot_id, .known = known});
    }
    LIST_EACH (added, &recorder->change->change->added_snapshots) {
        LIST_PUSH(recorder->arena, &recorder->slots, (Slot){added->id, .added = added});
    }
    if (recorder->slots.count < 2) {
        return;
    }
    Slot *slots = recorder->slots.items;
    qsort(slots, recorder->slots.count, sizeof(Slot), compare_slots);
    size_t last = 0;
    for (size_t i = 1; i < recorder->slots.count; i++) {
        if (slots[i].id != slots[last].id) {
            slots[++last] = slots[i];
        } else {
            slots[last].added = slots[i].added ? slots[i].added : slots[last].added;
            slots[last].known = slots[i].known ? slots[i].known : slots[last].known;
        }
    }
    recorder->slots.count = last + 1;
}

/* Gives each added snapshot that the branch reaches its name, unless it has one. */
static void name_snapshots_of(const Recorder *recorder, const char *branch)
{
    const json_t *ref = field_get(recorder->change->change->metadata->refs, branch);
    if (!text_equal(field_string_or(ref, "type", NULL), "branch")) {
        return;
    }
    Slot *slot = find_slot(recorder, field_int64_or(ref, "snapshot-id", 0));
    while (slot && slot->added && !slot->ref) {
        slot->ref = branch;
        slot = slot->added->has_parent ? find_slot(recorder, slot->added->parent_id) : NULL;
    }
}

static void mark_former_heads(const Recorder *recorder)
{
    SCRATCH_ARENA(scratch);
    SnapshotLog log = metadata_snapshot_log(scratch, recorder->change->change->metadata);
    LIST_EACH (entry, &log) {
        Slot *slot = find_slot(recorder, entry->snapshot_id);
        if (slot) {
            slot->was_current = true;
        }
    }
}

static Progress progress_of(const Recorder *recorder, int64_t id)
{
    const Slot *slot = find_slot(recorder, id);
    Progress progress = progress_unknown(recorder->record->origin.now_ms);
    if (slot && slot->progress) {
        progress = *slot->progress;
    } else if (recorder->before.has_head && id == recorder->before.head_id) {
        progress = recorder->before.progress;
    } else if (slot && slot->known) {
        progress = slot->known->progress;
    }
    return state_without_retired(recorder->arena, &recorder->before, progress);
}

static Progress parent_progress(const Recorder *recorder, const Snapshot *snapshot)
{
    if (snapshot->has_parent) {
        return progress_of(recorder, snapshot->parent_id);
    }
    /* Some clients clear the parent of a snapshot when they expire that parent. */
    if (recorder->change->is_registration) {
        return progress_unknown(recorder->record->origin.now_ms);
    }
    /* Heartbeats that came before the first snapshot are attached to the table. */
    const Progress *before = &recorder->before.progress;
    return recorder->before.has_head ? progress_reset(before, recorder->record->origin.now_ms)
                                     : *before;
}

static void declare_watermark(const Recorder *recorder, const Summary *summary, int64_t at_ms,
                              Progress *progress)
{
    if (summary->watermark_ms == NO_TIME || summary->kind == KIND_MAINTENANCE) {
        return;
    }
    const Writer *writer = &summary->writer;
    writers_declare(recorder->arena, recorder->record, progress,
                    (DeclaredWatermark){.writer = writer->is_named ? writer->name : "",
                                        .source = arena_printf(recorder->arena, "summary:%s",
                                                               summary->watermark_key),
                                        .time_ms = summary->watermark_ms,
                                        .declared_at_ms = at_ms,
                                        .declared_by = writer->is_named ? NULL : writer->name});
}

/* A cherry-pick brings the rows of one snapshot, with the time at which they were written and what
 * was declared for them. What that snapshot had inherited stays behind. */
static Progress pick_progress(const Recorder *recorder, const Progress *parent, Summary *summary,
                              Arrival commit)
{
    Arena *arena = recorder->arena;
    Progress source = progress_of(recorder, summary->source_id);
    const Snapshot *picked =
        metadata_snapshot(recorder->change->change->metadata, summary->source_id);
    Progress next = *parent;
    next.written = arrival_later(source.written, source.data);
    if (picked) {
        Summary own = summary_read(arena, snapshot_summary(arena, picked),
                                   recorder->record->policy->watermark_key, summary->writer.name);
        declare_watermark(recorder, &own, commit.at_ms, &next);
        if (!summary_needs_manifests(&own)) {
            summary->kind = own.kind;
            summary->kind_is_declared = true;
            next.written = parent->written;
            next.data =
                own.kind == KIND_DATA ? arrival_later(parent->data, source.data) : parent->data;
        }
    }
    return next;
}

static Progress derive_progress(const Recorder *recorder, const Snapshot *snapshot,
                                Summary *summary, Arrival commit)
{
    Progress parent = parent_progress(recorder, snapshot);
    Progress next =
        summary->empties_table ? progress_reset(&parent, recorder->record->origin.now_ms) : parent;
    if (summary->has_source && !summary->empties_table) {
        next = pick_progress(recorder, &parent, summary, commit);
    } else {
        int64_t source_ms = recorder->change->source_as_of_ms;
        bool is_believable =
            source_ms == SOURCE_IS_STATIC || source_ms <= commit.at_ms + CLOCK_STEP_TOLERANCE_MS;
        commit.source_as_of_ms = summary->source_as_of_ms != NO_TIME
                                     ? MIN(summary->source_as_of_ms, commit.at_ms)
                                 : is_believable ? source_ms
                                                 : NO_TIME;
        commit.writer = summary->writer.name;
        next = progress_advance(&next, summary, commit);
        /* Replacing a table with nothing is no sign that nothing is missing from it. */
        if (!snapshot->has_parent && recorder->before.has_head) {
            next.heartbeat = parent.heartbeat;
        }
        declare_watermark(recorder, summary, commit.at_ms, &next);
    }
    bool keeps_rows = summary->kind == KIND_MAINTENANCE && !summary->empties_table;
    next.content_id = keeps_rows && parent.content_id != 0 ? parent.content_id : snapshot->id;
    return next;
}

/* A time in the future says nothing of when the data came, nor that earlier data is the newest. */
static Progress distrust(const Recorder *recorder, const Snapshot *snapshot, Summary *summary)
{
    Progress parent = parent_progress(recorder, snapshot);
    if (summary->kind == KIND_MAINTENANCE) {
        return parent;
    }
    Progress next = progress_unknown(recorder->record->origin.now_ms);
    next.content_id = snapshot->id;
    summary->kind_is_declared = false;
    summary->counts_rows = false;
    return next;
}

static void note_faults(const Recorder *recorder, const Snapshot *snapshot, const Summary *summary)
{
    Arena *arena = recorder->arena;
    TableState *state = &recorder->record->state;
    if (summary->problem) {
        state_add_notice(arena, state, "invalid-policy",
                         arena_printf(arena, "a value in a snapshot's summary is ignored: %s",
                                      summary->problem));
    }
    int64_t stamp_ms = MIN(MAX(snapshot->timestamp_ms, EARLIEST_TIME_MS), LATEST_TIME_MS);
    int64_t latest_ms = recorder->change->is_polled && stamp_ms > recorder->record->origin.now_ms
                            ? recorder->change->latest_ms
                            : recorder->record->origin.now_ms;
    int64_t ahead_ms = stamp_ms - latest_ms;
    if (ahead_ms > SKEW_AHEAD_MS ||
        (-ahead_ms > SKEW_BEHIND_MS && !recorder->change->is_registration &&
         !(recorder->change->is_polled && stamp_ms >= recorder->change->earliest_ms))) {
        state_add_notice(
            arena, state, "clock-skew",
            arena_printf(arena,
                         "the clock of writer \"%s\" is %s %s that of the catalog's database, "
                         "which upsets time travel and expiry; set whichever is wrong right",
                         summary->writer.name, duration_format(arena, llabs(ahead_ms)),
                         ahead_ms > 0 ? "ahead of" : "behind"));
    }
}

static Arrival commit_arrival(const Recorder *recorder, const Slot *slot)
{
    Arrival commit = ledger_arrival(recorder->record);
    if (recorder->change->is_registration) {
        if (recorder->change->is_recovery && recorder->change->written_by_ms != NO_TIME) {
            commit.at_ms = MIN(commit.at_ms, recorder->change->written_by_ms);
        }
        commit.at_ms =
            slot->known ? slot->known->at_ms : MIN(MAX(slot->added->timestamp_ms, 0), commit.at_ms);
        commit.by_writer_clock = !slot->known;
    } else if (recorder->change->is_polled) {
        /* A source may go back and come forward again. A branch may be published long after. */
        int64_t own_ms = slot->known
                             ? slot->known->at_ms
                             : MAX(slot->added->timestamp_ms, recorder->change->earliest_ms);
        commit.at_ms = own_ms < commit.at_ms - REGISTRATION_TOLERANCE_MS || slot->known
                           ? MIN(own_ms, commit.at_ms)
                           : commit.at_ms;
        commit.by_writer_clock = true;
    }
    return commit;
}

static void add_snapshot_entry(const Recorder *recorder, const Slot *slot, const Summary *summary,
                               const json_t *snapshot, Arrival commit)
{
    const json_t *fields = field_get(snapshot, "summary");
    Arena *arena = recorder->arena;
    bool is_registration = recorder->change->is_registration;
    bool needs_manifests = summary_needs_manifests(summary);
    /* Nothing is data until it is shown to be. Of registered snapshots only the last are looked at.
     */
    bool is_unshown = needs_manifests && summary->kind == KIND_DATA && !is_registration;
    const char *kind = snapshot_kind_name(is_unshown ? KIND_REWRITE : summary->kind);
    LedgerEntry *entry = ledger_add_entry(arena, recorder->record, kind, summary->operation);
    *entry = (LedgerEntry){kind,
                           commit.at_ms,
                           summary->writer.name,
                           true,
                           slot->id,
                           slot->added->has_parent,
                           slot->added->parent_id,
                           slot->progress,
                           needs_manifests,
                           is_registration && slot->known ? slot->known->evidence : NULL,
                           entry->details};
    json_put_int(entry->details, "manifests-key", ledger_manifests_key(snapshot));
    json_put_string(entry->details, "ref", slot->ref);
    json_put_string(entry->details, "job", summary->writer.job);
    json_put_string(entry->details, "clock", commit.by_writer_clock ? "writer" : NULL);
    json_put(entry->details, "counts", summary_counts(arena, fields));
    /* The snapshot log may be cut short, but one that no branch reaches and that was not staged was
     * `main`'s too, before a replace or a rollback. */
    if (is_registration && !text_equal(slot->ref, "main") &&
        (slot->was_current || (!slot->ref && !field_get(fields, "wap.id")))) {
        json_put_bool(entry->details, "was-main", true);
    }
    if (summary->kind == KIND_DATA && summary->watermark_ms != NO_TIME &&
        summary->watermark_ms <= commit.at_ms + FUTURE_TOLERANCE_MS) {
        json_put_int(entry->details, "declared-delay-ms",
                     MAX(commit.at_ms - summary->watermark_ms, 0));
    }
}

/* A stream never waits, unless its summary could be one of those that give every count as 0. */
static void plan_reading(LedgerRecord *record, const Summary *summary, bool is_on_main)
{
    record->state.snapshot_revision = record->origin.revision;
    bool is_idle_stream = summary->is_stream && summary->kind == KIND_EMPTY && summary->has_rows;
    bool needs_manifests = summary_needs_manifests(summary) && !is_idle_stream;
    record->awaits_manifests |= needs_manifests;
    /* Only the manifests tell which partitions got rows, and how many. */
    const Policy *policy = record->policy;
    bool has_parts = summary->kind == KIND_DATA && (policy->partition_by || policy->min_rows > 0);
    /* A compaction or a declared overwrite needs no evidence, but may take the newest event away.
     */
    if (is_on_main && (needs_manifests || has_parts || summary->removes_files ||
                       (summary->kind != KIND_DATA && summary->kind != KIND_EMPTY))) {
        ledger_note_pending(record);
    }
}

static void note_writer(const Recorder *recorder, const Summary *summary)
{
    const Writer *writer = &summary->writer;
    if (writer->has_ended) {
        writers_note_end(recorder->arena, recorder->record, writer->name);
    } else if (writer->is_streaming && summary->kind != KIND_MAINTENANCE) {
        writers_note_activity(recorder->arena, recorder->record, writer->name);
        writers_clear_expired_checkpoint(recorder->arena, recorder->record, writer->name);
    }
}

int64_t ledger_manifests_key(const json_t *snapshot)
{
    int64_t key = digest_key(0, bytes_of(field_string_or(snapshot, "manifest-list", "")));
    const json_t *manifests = field_get(snapshot, "manifests");
    for (size_t i = 0; i < json_array_size(manifests); i++) {
        const char *location = json_string_value(json_array_get(manifests, i));
        key = digest_key(key, bytes_of(location ? location : ""));
    }
    return key;
}

static void record_snapshot(const Recorder *recorder, Slot *slot)
{
    Arena *arena = recorder->arena;
    LedgerRecord *record = recorder->record;
    bool is_registration = recorder->change->is_registration;
    if (is_registration && slot->known && slot->known->is_own) {
        return;
    }
    SCRATCH_ARENA(scratch);
    const json_t *snapshot = snapshot_read(scratch, slot->added);
    const json_t *fields = field_get(snapshot, "summary");
    Summary summary = summary_read(arena, fields, record->policy->watermark_key,
                                   is_registration ? "unknown" : record->origin.caller);
    state_age_notices(arena, &record->state);
    note_faults(recorder, slot->added, &summary);
    Arrival commit = commit_arrival(recorder, slot);
    Progress *progress = ARENA_NEW(arena, Progress);
    if (is_registration && slot->known) {
        *progress = slot->known->progress;
    } else if (is_registration &&
               slot->added->timestamp_ms > record->origin.now_ms + REGISTRATION_TOLERANCE_MS) {
        *progress = distrust(recorder, slot->added, &summary);
    } else {
        *progress = derive_progress(recorder, slot->added, &summary, commit);
    }
    slot->progress = progress;
    add_snapshot_entry(recorder, slot, &summary, snapshot, commit);
    bool is_on_main = text_equal(slot->ref, "main");
    plan_reading(record, &summary, is_on_main);
    bool is_set_aside = is_registration ? slot->ref || field_get(fields, "wap.id") : true;
    if (!is_on_main && is_set_aside &&
        (summary.kind == KIND_DATA || summary.kind == KIND_REWRITE)) {
        unpublished_note(&record->state, slot->ref, slot->id, commit.at_ms);
    }
    if (summary.has_source && is_on_main) {
        unpublished_note_pick(&record->state, summary.source_id);
    }
    if (!is_registration) {
        note_writer(recorder, &summary);
    }
}

/* A registered file may list a snapshot ahead of its parent. */
static void record_with_ancestors(const Recorder *recorder, Slot *slot)
{
    SCRATCH_ARENA(scratch);
    LIST_OF(Slot *) waiting = {0};
    while (slot && slot->added && !slot->is_visited) {
        slot->is_visited = true;
        LIST_PUSH(scratch, &waiting, slot);
        slot = slot->added->has_parent ? find_slot(recorder, slot->added->parent_id) : NULL;
    }
    for (size_t i = waiting.count; i > 0; i--) {
        record_snapshot(recorder, waiting.items[i - 1]);
    }
}

/* A branch or a staged snapshot knows nothing of the heartbeats that reached its parent after it
 * was written. They still hold once it is published, unless it started the table anew. */
static void keep_heartbeats(const Recorder *recorder, Progress *progress)
{
    const TableState *before = &recorder->before;
    if (progress->started_at_ms == before->progress.started_at_ms &&
        progress->reset_at_ms == before->progress.reset_at_ms &&
        (!before->has_head ||
         head_descends_from(recorder->change->change->metadata, before->head_id))) {
        progress_keep_heartbeats(recorder->arena, progress, &before->progress);
    }
}

static void move_head(const Recorder *recorder, HeadMove move)
{
    LedgerRecord *record = recorder->record;
    TableState *state = &record->state;
    const Snapshot *head = recorder->change->change->metadata->current_snapshot;
    state->has_head = head != NULL;
    state->head_id = head ? head->id : 0;
    if (head) {
        state->progress = progress_of(recorder, head->id);
        keep_heartbeats(recorder, &state->progress);
    } else if (recorder->before.has_head) {
        state->progress = progress_reset(&recorder->before.progress, record->origin.now_ms);
    }
    state->removals += move == HEAD_CHANGED || move == HEAD_ROLLED_BACK;
    if (move == HEAD_ROLLED_BACK) {
        state->rolled_back_at_ms = record->origin.now_ms;
    }
    const Slot *slot = head ? find_slot(recorder, head->id) : NULL;
    bool is_new = slot && slot->added && !recorder->change->is_registration;
    bool has_moved = move != HEAD_KEPT && (head || recorder->before.has_head);
    /* A new snapshot may follow another than the old head, or replace the table. */
    bool has_left =
        head && recorder->before.has_head && move != HEAD_GREW &&
        !head_descends_from(recorder->change->change->metadata, recorder->before.head_id);
    if (has_moved && (!is_new || has_left)) {
        ledger_await_manifests(record, (has_left && !is_new) ||
                                           (head && recorder->change->is_registration));
    }
}

static const char *name_operation(const TableChange *change, HeadMove move)
{
    if (change->is_followed) {
        return "follow";
    }
    if (change->is_undrop) {
        return "undrop";
    }
    if (change->is_recovery) {
        return "recover";
    }
    if (!change->before) {
        return change->is_registration ? "register" : "create";
    }
    if (move == HEAD_ROLLED_BACK) {
        return "rollback";
    }
    return change->change->removed_snapshot_ids.count > 0 ? "expire" : "update";
}

void ledger_record_commit(Arena *arena, LedgerRecord *record, const TableChange *change)
{
    const Metadata *after = change->change->metadata;
    Recorder recorder = {arena, record, change, record->state, {0}};
    make_slots(&recorder);
    if (change->is_registration) {
        mark_former_heads(&recorder);
    }
    json_t *moved = refs_moved(arena, change->before, after);
    name_snapshots_of(&recorder, "main");
    const char *name;
    json_t *target;
    json_object_foreach (moved, name, target) {
        name_snapshots_of(&recorder, name);
    }
    LIST_EACH (snapshot, &change->change->added_snapshots) {
        record_with_ancestors(&recorder, find_slot(&recorder, snapshot->id));
    }
    HeadMove move = head_move(change->before, after);
    move_head(&recorder, move);
    TableState *state = &record->state;
    /* `main` that grows by its own snapshots changes nothing for the others. */
    if (json_object_size(moved) != 1 || !json_object_get(moved, "main") ||
        change->change->added_snapshots.count == 0 ||
        change->change->removed_snapshot_ids.count > 0) {
        unpublished_follow(state, after);
    }
    event_time_follow_column(arena, state, record->policy, change->before, after);
    state_take_properties(arena, state, after->properties);
    state->shape = state_measure(arena, after, snapshot_summary(arena, after->current_snapshot));
    state->commit_counts = hourly_counts_add(arena, state->commit_counts, record->origin.now_ms);
    /* The last entry carries the state, and so must bear the catalog's time. */
    if (record->entries.count == 0 || change->is_registration ||
        record->entries.items[record->entries.count - 1].at_ms != record->origin.now_ms) {
        LedgerEntry *entry =
            ledger_add_entry(arena, record, "metadata", name_operation(change, move));
        entry->has_snapshot = state->has_head;
        entry->snapshot_id = state->head_id;
        json_put_string(entry->details, "ref", json_object_get(moved, "main") ? "main" : NULL);
    }
    json_t *details = record->entries.items[record->entries.count - 1].details;
    if (moved) {
        json_put(details, "refs-moved", moved);
    }
    if (change->before && change->change->removed_snapshot_ids.count > 0) {
        checkpoints_note_expiry(arena, record, change->before, after);
    }
    if (change->change->removed_snapshot_ids.count > 0) {
        json_put_int(details, "expired-snapshots",
                     (int64_t)change->change->removed_snapshot_ids.count);
    }
}
