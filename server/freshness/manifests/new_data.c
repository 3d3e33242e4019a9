#include "freshness/manifests/new_data.h"

#include "base/text.h"
#include "freshness/manifests/new_data_last.h"

typedef struct {
    const SnapshotEvidence *before;
    const Request *request;
    const Observation *seen;
    const EventHistory *history;
    Arrival commit;
    FileSet added;
    FileSet removed;
    SnapshotEvidence after;
} Step;

/* Growth that the request's own entries do not account for was added all the same: by commits that
 * were passed over, or by a writer that gives its entries another snapshot's id. */
static FileSet added_files(const SnapshotEvidence *before, const ManifestStats *stats)
{
    FileSet growth = file_set_subtract(stats->live, before->live);
    return before->has_files && growth.rows > stats->added.files.rows ? growth : stats->added.files;
}

bool new_data_asks_if_rows_are_deleted(const SnapshotEvidence *before, const Request *request,
                                       const ManifestStats *stats)
{
    return stats->position_deletes > 0 && !request->is_compaction &&
           (stats->position_deletes != before->position_deletes ||
            stats->live.rows < before->live.rows);
}

bool new_data_asks_if_load_is_deleted(const SnapshotEvidence *before, const ManifestStats *stats)
{
    return before->load.files.rows > 0 && stats->added.files.rows == 0 &&
           stats->position_deletes - before->position_deletes == before->load.files.rows;
}

static bool shrinks(const SnapshotEvidence *before, const ManifestStats *stats)
{
    return before->has_files && !before->is_empty && stats->live.rows < before->live.rows;
}

bool new_data_asks_about_bounds(const SnapshotEvidence *before, const Request *request,
                                const ManifestStats *stats)
{
    return request->needs_manifests && stats->added.files.rows > 0 &&
           !stats->added.has_row_lineage && shrinks(before, stats);
}

static void count_everywhere(SnapshotEvidence *evidence, Arrival commit)
{
    evidence->newer_events = commit;
    evidence->changed_rows = commit;
    evidence->load = snapshot_evidence_none().load;
    evidence->former_fingerprint = 0;
}

/* A cherry-pick bears the time of its source, and may land on a table that has had newer data. */
static Arrival advanced(const Step *step, Arrival before, Arrival commit)
{
    return step->request->is_cherry_pick ? arrival_later(before, commit) : commit;
}

static bool adds_stream_rows(const Step *step)
{
    const ManifestStats *stats = &step->seen->stats;
    return step->added.rows > 0 || stats->added.delete_files > 0 ||
           (step->before->has_files && stats->delete_files > step->before->delete_files);
}

static void count_on_word(Step *step, Arrival commit)
{
    Arrival newer_events = advanced(step, step->after.newer_events, commit);
    count_everywhere(&step->after, advanced(step, step->after.changed_rows, commit));
    step->after.newer_events = newer_events;
}

/* True if the request itself counted. A stream's word is taken at once, and withdrawn here if its
 * manifests hold nothing. */
static bool take_vouched_commit(Step *step)
{
    const Progress *progress = step->request->progress;
    bool is_vouched = new_data_is_vouched_since(step->before, progress);
    step->after.vouched_at_ms = progress->data.at_ms;
    if (!is_vouched ||
        (text_equal(progress->data.evidence, EVIDENCE_STREAM) && step->before->has_files &&
         !step->seen->is_closed && !adds_stream_rows(step))) {
        return false;
    }
    count_on_word(step, progress->data);
    return !arrival_is_before(progress->data, progress->written);
}

static void remember_former_rows(SnapshotEvidence *after, const SnapshotEvidence *before)
{
    if (before->has_files && !before->is_empty) {
        after->former_fingerprint = before->live.fingerprint;
        after->former_changed_rows = before->changed_rows;
        after->former_rows = before->live.rows;
    }
}

SnapshotEvidence new_data_emptied(const SnapshotEvidence *before)
{
    SnapshotEvidence after = *before;
    remember_former_rows(&after, before);
    after.is_empty = true;
    after.has_files = true;
    after.live = (FileSet){0};
    after.position_deletes = 0;
    after.delete_files = 0;
    after.newest_event_ms = NO_TIME;
    after.lacks_bounds = false;
    return after;
}

static void take_files(SnapshotEvidence *after, const ManifestStats *stats)
{
    after->has_files = true;
    after->live = stats->live;
    after->position_deletes = stats->position_deletes;
    after->delete_files = stats->delete_files;
}

static void take_newest(SnapshotEvidence *after, const ManifestStats *stats)
{
    after->newest_bound_ms = stats->newest.bound_ms;
    after->newest_event_ms = stats->newest.event_ms;
    after->newest_is_date = stats->newest.is_date;
    after->lacks_bounds = manifest_stats_lack_bounds(stats);
}

/* A compaction may merge the newest event into a file whose bound is missing or cannot be believed.
 * The event is still there, for as long as no row has left. */
static void find_newest(Step *step)
{
    const SnapshotEvidence *before = step->before;
    const ManifestStats *stats = &step->seen->stats;
    take_newest(&step->after, stats);
    bool keeps_rows =
        step->request->is_compaction ||
        (step->removed.rows == 0 && stats->position_deletes <= before->position_deletes);
    if (!keeps_rows || stats->inexact_files == 0 || before->is_empty || !before->has_files) {
        return;
    }
    if (step->request->is_compaction || step->added.rows == 0) {
        step->after.lacks_bounds = before->lacks_bounds;
    }
    if (before->newest_bound_ms > stats->newest.bound_ms) {
        step->after.newest_bound_ms = before->newest_bound_ms;
        step->after.newest_event_ms = before->newest_event_ms;
        step->after.newest_is_date = before->newest_is_date;
    }
}

static void cap_watermarks(Step *step, int64_t at_ms, int64_t time_ms)
{
    WatermarkCap earlier = step->before->watermark_cap;
    /* A commit applies the cap for good once it knows of it. Until then, both caps must hold. */
    LIST_EACH (watermark, &step->request->progress->watermarks) {
        if (watermark->declared_at_ms < earlier.at_ms && watermark->time_ms > earlier.time_ms) {
            time_ms = MIN(time_ms, earlier.time_ms);
        }
    }
    step->after.watermark_cap = (WatermarkCap){at_ms, time_ms};
}

static void take_back_load(Step *step)
{
    const LastLoad *load = &step->before->load;
    SnapshotEvidence *after = &step->after;
    if (load->files.rows == 0 || step->request->is_compaction ||
        (step->removed.fingerprint != load->files.fingerprint && !step->seen->is_load_deleted)) {
        return;
    }
    after->changed_rows = arrival_earlier(after->changed_rows, load->changed_rows_before);
    after->newer_events = arrival_earlier(after->newer_events, load->newer_events_before);
    /* With an event to go by, the watermark has fallen with that. */
    const DeclaredWatermark *declared = progress_watermark(step->request->progress);
    if (after->newest_bound_ms == NO_TIME && declared &&
        declared->declared_at_ms >= load->commit.at_ms) {
        cap_watermarks(step, step->request->at_ms, load->declared_before_ms);
    }
}

static bool repeats_files(const Step *step)
{
    int64_t fingerprint = step->added.fingerprint;
    const SnapshotEvidence *before = step->before;
    return fingerprint == step->removed.fingerprint || fingerprint == before->last_added ||
           fingerprint == before->last_removed;
}

/* The commit that the added rows stand for: this one, or the one that first brought them. NULL if
 * they change nothing. */
static const Arrival *find_change(Step *step)
{
    const SnapshotEvidence *before = step->before;
    const ManifestStats *stats = &step->seen->stats;
    step->commit.evidence = stats->added.has_row_lineage ? EVIDENCE_ROW_LINEAGE : EVIDENCE_FILES;
    if (stats->added.has_row_lineage) {
        return stats->added.changed_rows > 0 ? &step->commit : NULL;
    }
    /* Small files of other rows often have the same size, so without bounds that shows nothing. */
    if (step->request->is_append && !before->is_empty && !stats->added.has_bounds &&
        stats->added.files.rows > 0) {
        return &step->commit;
    }
    if (step->after.former_fingerprint == stats->live.fingerprint) {
        return &step->after.former_changed_rows;
    }
    if (step->added.fingerprint == before->load.files.fingerprint) {
        return &before->load.commit;
    }
    bool is_like_delete = shrinks(before, stats) && !step->seen->widens_bounds;
    return repeats_files(step) || is_like_delete ? NULL : &step->commit;
}

static void count_change(Step *step, const Arrival *change)
{
    SnapshotEvidence *after = &step->after;
    if (change == &step->commit) {
        after->load = (LastLoad){
            step->added,         step->seen->stats.added.one_file, *change, after->changed_rows,
            after->newer_events, step->before->declared_ms};
    }
    after->changed_rows = advanced(step, after->changed_rows, *change);
}

/* The commit at which the table first held its newest event. NULL if it never has before. */
static const Arrival *find_first_reached(const Step *step)
{
    int64_t bound_ms = step->after.newest_bound_ms;
    const Arrival *first = event_history_find(step->history, bound_ms);
    const FutureLoad *load = &step->after.future_load;
    bool was_hidden = load->is_rewritten && bound_ms <= load->commit.at_ms + FUTURE_TOLERANCE_MS;
    return was_hidden && (!first || arrival_is_before(load->commit, *first)) ? &load->commit
                                                                             : first;
}

/* The same, now that newer events have gone. */
static Arrival first_reached_again(const Step *step)
{
    int64_t bound_ms = step->after.newest_bound_ms;
    const Arrival *first = find_first_reached(step);
    Arrival reached = first ? *first : step->after.newer_events;
    if (!first) {
        /* It was reached on a branch, and no sooner than it happened. */
        reached.at_ms = MIN(reached.at_ms, bound_ms);
    }
    return arrival_earlier(reached, step->after.newer_events);
}

static bool writes_open_bucket(const Step *step, const Arrival *change)
{
    const ManifestStats *stats = &step->seen->stats;
    int64_t grace_ms = step->seen->allowed_lateness_ms;
    bool grows =
        !step->before->is_empty && stats->live.rows - stats->position_deletes >
                                       step->before->live.rows - step->before->position_deletes;
    if (step->seen->lacks_time_zone && grows &&
        stats->newest.open_until_ms >= stats->newest.bound_ms + DAY_MS) {
        grace_ms += MOST_BEHIND_MS;
    }
    /* A table that is restored as it was tells nothing of which of its rows changed last. */
    return change && change != &step->after.former_changed_rows &&
           stats->newest.open_until_ms != NO_TIME &&
           stats->added.newest_bound_ms == step->after.newest_bound_ms &&
           change->at_ms < stats->newest.open_until_ms + grace_ms;
}

/* A table whose times all run ahead has never had a believable one, and goes by its files. */
static bool has_only_future_events(const Step *step)
{
    const ManifestStats *stats = &step->seen->stats;
    return step->after.newest_bound_ms == NO_TIME && stats->files_from_the_future > 0 &&
           stats->files_without_bounds == 0 && step->history->marks.count > 0 &&
           step->after.future_load.commit.at_ms != NO_TIME;
}

static void count_events(Step *step, const Arrival *change)
{
    SnapshotEvidence *after = &step->after;
    Arrival commit = arrival_with_evidence(step->commit, EVIDENCE_EVENT_TIME);
    const SnapshotEvidence *before = step->before;
    const Arrival *first = find_first_reached(step);
    /* Files that told no time may have held these events already. */
    bool is_first_bound =
        before->has_files && !before->is_empty && before->newest_bound_ms == NO_TIME && !first;
    if (after->newest_bound_ms == NO_TIME || is_first_bound ||
        step->seen->stats.added.files_without_bounds > 0) {
        after->newer_events =
            change ? advanced(step, after->newer_events, *change) : after->newer_events;
        return;
    }
    int64_t before_ms =
        before->has_files ? before->newest_bound_ms : step->seen->stats.older_bound_ms;
    if (after->newest_bound_ms > before_ms) {
        after->newer_events =
            first ? arrival_later(after->newer_events, arrival_earlier(*first, commit))
                  : advanced(step, after->newer_events, commit);
    }
    if (writes_open_bucket(step, change)) {
        after->newer_events =
            arrival_later(after->newer_events, arrival_with_evidence(*change, EVIDENCE_EVENT_TIME));
    }
}

/* One row dated ahead is a mistake. Load after load of ever later ones is a table in local time. */
static bool runs_ahead(const Step *step)
{
    int64_t before_ms = step->before->ahead_bound_ms;
    int64_t ahead_ms = step->seen->stats.added.ahead_bound_ms;
    bool is_open_bucket = ahead_ms % MINUTE_MS == 0 && ahead_ms > step->commit.at_ms;
    return before_ms != NO_TIME &&
           (ahead_ms > before_ms || (ahead_ms == before_ms && is_open_bucket));
}

static bool overwrites(const Step *step)
{
    const Request *request = step->request;
    return request->is_overwrite || request->replaces_table || step->removed.rows > 0 ||
           step->seen->stats.position_deletes > step->before->position_deletes;
}

static void count_added_rows(Step *step)
{
    if (overwrites(step)) {
        step->after.overwrite = advanced(step, step->after.overwrite,
                                         arrival_with_evidence(step->commit, EVIDENCE_WRITER));
    }
    /* Of a table whose past is not known, only an append shows what is new. */
    if (!step->before->has_files && !step->request->is_append) {
        return;
    }
    const Arrival *change = find_change(step);
    if (change) {
        count_change(step, change);
    }
    if (change == &step->commit && runs_ahead(step)) {
        step->after.newer_events = advanced(step, step->after.newer_events, *change);
    }
    if (!has_only_future_events(step)) {
        count_events(step, change);
    }
}

/* A table that goes by its observed watermark is not held back by one backfill's old hour. */
static void ignore_backfill_watermark(Step *step)
{
    const Progress *progress = step->request->progress;
    const DeclaredWatermark *only =
        progress->watermarks.count == 1 ? progress->watermarks.items : NULL;
    int64_t newest_ms = step->after.newest_bound_ms;
    if (only && only->is_first && only->declared_at_ms == step->request->at_ms &&
        !step->before->is_empty && only->time_ms < newest_ms &&
        step->seen->stats.added.newest_bound_ms < newest_ms && step->added.rows > 0) {
        cap_watermarks(step, only->declared_at_ms + 1, NO_TIME);
    }
}

static void follow_falling_events(Step *step, bool has_counted)
{
    SnapshotEvidence *after = &step->after;
    if (after->lacks_bounds || after->newest_bound_ms >= step->before->newest_bound_ms) {
        return;
    }
    cap_watermarks(step, step->request->at_ms, after->newest_event_ms);
    if (has_counted) {
        return;
    }
    if (after->newest_bound_ms != NO_TIME) {
        after->newer_events = first_reached_again(step);
    } else if (has_only_future_events(step)) {
        after->newer_events = arrival_earlier(after->newer_events, after->future_load.commit);
    }
}

static void evaluate_summary(Step *step, bool has_counted)
{
    const Request *request = step->request;
    SnapshotEvidence *after = &step->after;
    after->has_files = false;
    after->newest_event_ms = NO_TIME;
    after->is_empty =
        request->claims_empty || (after->is_empty && !request->claims_data && !has_counted);
    if (after->is_empty) {
        cap_watermarks(step, request->at_ms, NO_TIME);
    } else if (request->needs_manifests && request->claims_data && !has_counted) {
        count_on_word(step, arrival_with_evidence(step->commit, EVIDENCE_SUMMARY));
    } else if (request->needs_manifests && request->is_overwrite) {
        after->overwrite = arrival_with_evidence(step->commit, EVIDENCE_WRITER);
    }
}

static bool is_left_empty(const Step *step)
{
    return step->seen->stats.live.rows == 0 || step->seen->are_rows_deleted ||
           (step->before->is_empty && step->added.rows == 0);
}

static void evaluate_manifests(Step *step, bool has_counted)
{
    const Request *request = step->request;
    SnapshotEvidence *after = &step->after;
    if (is_left_empty(step)) {
        *after = new_data_emptied(after);
        take_files(after, &step->seen->stats);
        if (!step->before->is_empty) {
            cap_watermarks(step, request->at_ms, NO_TIME);
        }
        return;
    }
    if (request->replaces_table && !has_counted) {
        remember_former_rows(after, step->before);
    }
    after->is_empty = false;
    take_files(after, &step->seen->stats);
    find_newest(step);
    if (!has_counted && request->needs_manifests && request->is_stream && adds_stream_rows(step)) {
        count_on_word(step, arrival_with_evidence(step->commit, EVIDENCE_STREAM));
        has_counted = true;
    }
    follow_falling_events(step, has_counted);
    ignore_backfill_watermark(step);
    if (has_counted) {
        return;
    }
    if (step->added.rows == 0) {
        take_back_load(step);
    } else if (request->needs_manifests) {
        count_added_rows(step);
    }
}

/* A rollback takes the rows of such a load away too. */
static void recall_future_load(Step *step)
{
    FutureLoad *load = &step->after.future_load;
    if (arrival_is_before(load->commit, step->history->future_load.commit)) {
        *load = step->history->future_load;
        load->is_rewritten = true;
    }
    load->is_rewritten |= load->commit.at_ms != NO_TIME && overwrites(step);
}

static void note_future_load(Step *step)
{
    int64_t bound_ms = step->seen->stats.farthest_future_ms;
    const AddedFiles *added = &step->seen->stats.added;
    bool hides_events =
        (bound_ms != NO_TIME && bound_ms != step->before->future_load.bound_ms) ||
        (added->files_without_bounds > 0 && step->after.newer_events.at_ms == step->commit.at_ms);
    step->after.ahead_bound_ms = MAX(step->after.ahead_bound_ms, added->ahead_bound_ms);
    if (hides_events && step->added.rows > 0 && !step->request->is_compaction) {
        step->after.future_load =
            (FutureLoad){bound_ms, arrival_with_evidence(step->commit, EVIDENCE_EVENT_TIME), false};
    }
}

/* What is new since the last readable snapshot may have come with the first unreadable one. */
static bool may_stem_from_unreadable(const Step *step)
{
    const ManifestStats *stats = &step->seen->stats;
    int64_t unreadable_ms = step->before->unreadable.at_ms;
    bool adds_newest =
        stats->added.files.rows > 0 && stats->added.newest_bound_ms == stats->newest.bound_ms;
    return unreadable_ms != NO_TIME &&
           !(adds_newest && (step->request->is_append ||
                             stats->newest.bound_ms > unreadable_ms + FUTURE_TOLERANCE_MS));
}

/* A rebuild is a load even if it brings nothing new: it may have lost most of the rows. */
static void note_load(Step *step, bool has_counted)
{
    const Request *request = step->request;
    const Observation *seen = step->seen;
    const SnapshotEvidence *before = step->before;
    SnapshotEvidence *after = &step->after;
    int64_t rows =
        seen->stats.added.files.rows > 0 ? seen->stats.added.files.rows : step->added.rows;
    rows = seen->is_closed ? request->claimed_rows : rows;
    Arrival last = seen->counts_changed_rows ? after->changed_rows : after->newer_events;
    bool counts = has_counted || (request->needs_manifests && last.at_ms == step->commit.at_ms);
    bool rebuilds = request->needs_manifests && !seen->is_closed && rows >= after->live.rows;
    if (rows > 0 && !request->is_compaction && (counts || rebuilds)) {
        int64_t rows_before = before->is_empty ? before->former_rows : before->live.rows;
        after->last_load = (Load){request->at_ms, rows, rebuilds ? rows_before : 0};
    } else if (after->taken_back_at_ms == request->at_ms) {
        after->last_load = (Load){NO_TIME, 0, 0};
    }
}

SnapshotEvidence new_data_evaluate(const SnapshotEvidence *before, const Request *request,
                                   const Observation *seen, const EventHistory *history)
{
    Request effective = *request;
    Step step = {before, &effective, seen, history, request->progress->written, .after = *before};
    step.added = added_files(before, &seen->stats);
    step.removed = before->has_files
                       ? file_set_subtract(file_set_add(before->live, step.added), seen->stats.live)
                       : (FileSet){0};
    if (may_stem_from_unreadable(&step)) {
        step.commit = before->unreadable;
        effective.needs_manifests = true;
    }
    step.after.unreadable = NO_ARRIVAL;
    bool has_counted = take_vouched_commit(&step);
    if (seen->is_closed) {
        evaluate_summary(&step, has_counted);
    } else {
        recall_future_load(&step);
        evaluate_manifests(&step, has_counted);
        note_future_load(&step);
    }
    if (!request->is_compaction && !seen->is_closed) {
        FileSet own = seen->stats.added.files.rows > 0 ? seen->stats.added.files : step.added;
        step.after.last_added = own.rows > 0 ? own.fingerprint : before->last_added;
        step.after.last_removed =
            step.removed.rows > 0 ? step.removed.fingerprint : before->last_removed;
    }
    if (!seen->has_column) {
        step.after.newer_events = step.after.changed_rows;
    }
    if (!has_counted && request->needs_manifests && step.added.rows > 0 &&
        step.after.newer_events.at_ms != step.commit.at_ms) {
        step.after.rewritten_at_ms = step.commit.at_ms;
    }
    if (arrival_is_before(step.after.newer_events, before->newer_events)) {
        step.after.taken_back_at_ms = request->at_ms;
    }
    note_load(&step, has_counted);
    const DeclaredWatermark *declared = progress_watermark(request->progress);
    step.after.declared_ms = declared ? declared->time_ms : NO_TIME;
    return step.after;
}

SnapshotEvidence new_data_baseline(const SnapshotEvidence *known, const Progress *progress,
                                   bool removes_rows, const Observation *seen,
                                   const EventHistory *history)
{
    SnapshotEvidence evidence = *known;
    if (new_data_is_vouched_since(known, progress)) {
        count_everywhere(&evidence, progress->data);
        evidence.vouched_at_ms = progress->data.at_ms;
    }
    take_files(&evidence, &seen->stats);
    take_newest(&evidence, &seen->stats);
    evidence.has_files = !seen->is_closed;
    evidence.is_empty = !seen->is_closed && (seen->stats.live.rows == 0 || seen->are_rows_deleted);
    if (evidence.is_empty && seen->has_column) {
        evidence.newest_bound_ms = known->newest_bound_ms;
    }
    evidence.future_load.is_rewritten |= removes_rows && known->future_load.commit.at_ms != NO_TIME;
    bool is_told = seen->has_column && !seen->is_closed && !evidence.lacks_bounds;
    if (evidence.is_empty || (removes_rows && is_told)) {
        evidence.watermark_cap = (WatermarkCap){progress->written.at_ms, evidence.newest_event_ms};
    }
    const Arrival *first = evidence.newest_bound_ms == NO_TIME
                               ? NULL
                               : event_history_find(history, evidence.newest_bound_ms);
    if (!seen->has_column) {
        evidence.newer_events = evidence.changed_rows;
    } else if (first && known->column_key != 0) {
        evidence.newer_events = arrival_earlier(evidence.newer_events, *first);
    }
    return evidence;
}
