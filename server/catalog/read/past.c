#include "catalog/read/past.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/time/duration.h"
#include "catalog/read/manifest_source.h"
#include "catalog/read/manifest_waits.h"
#include "db/catalog/successions.h"
#include "db/freshness/events.h"
#include "db/freshness/ledger.h"
#include "db/freshness/partition_values.h"
#include "freshness/ledger/head.h"
#include "freshness/output/render.h"

/* A client that asks about "now" does so by its own clock. */
#define CLIENT_CLOCK_TOLERANCE_MS (5 * SECOND_MS)

static Error *find_head(Arena *arena, const Loaded *table, const Viewpoint *viewpoint,
                        const Snapshot **out)
{
    const Metadata *metadata = table->metadata_file.table;
    const char *name = identifier_display(arena, table->relation.identifier);
    int64_t id = viewpoint->snapshot_id;
    if (viewpoint->ref) {
        const json_t *ref = field_get(metadata->refs, viewpoint->ref);
        if (!ref) {
            return error_new(arena, ERROR_NO_SUCH_OBJECT, "%s has no branch or tag \"%s\"", name,
                             text_shorten(arena, viewpoint->ref, 100));
        }
        id = field_int64_or(ref, "snapshot-id", 0);
    }
    *out = metadata_snapshot(metadata, id);
    return *out ? NULL
                : error_new(arena, ERROR_NO_SUCH_OBJECT,
                            "%s has no snapshot %" PRId64 "; it may have expired", name, id);
}

static Error *move_to_head(Arena *arena, const Services *services, Db *db, const Loaded *table,
                           const Snapshot *head, Evidence *evidence)
{
    IdList ids = {0};
    LIST_PUSH(arena, &ids, head->id);
    KnownSnapshots known;
    TRY(db_read_snapshots(arena, db, &table->relation, &ids, false, &known));
    TableState *state = &evidence->state;
    Progress progress =
        known.count > 0 ? known.items[0].progress : progress_unknown(state->changed_at_ms);
    state->has_head = true;
    state->head_id = head->id;
    state->progress = state_without_retired(arena, state, progress);
    state->rolled_back_at_ms = NO_TIME;
    state->unpublished_at_ms = NO_TIME;
    state->shape = state_measure(arena, table->metadata_file.table, snapshot_summary(arena, head));
    SnapshotEvidence main = evidence->head_stats.evidence;
    bool is_unread = main.revision < state->snapshot_revision &&
                     !(known.count > 0 && known.items[0].evidence) &&
                     progress.written.at_ms != NO_TIME;
    StoredManifests stored;
    TRY(stored_manifests_open(arena, services, db, table, evidence, NULL, &stored));
    ReadingResult result;
    TRY(evidence_read_snapshot(&stored.reader, head, &result));
    /* The ledger has the values as they were for `main`'s own snapshots. */
    const Metadata *metadata = table->metadata_file.table;
    if (evidence->policy.partition_by &&
        !(head_descends_from(metadata, head->id) && result.head_stats.evidence.values.field)) {
        EventHistory history;
        TRY(db_read_event_history(arena, db, table->relation.id, &history));
        TRY(evidence_read_values(
            &stored.reader, (TableToRead){state, &evidence->policy, &evidence->head_stats},
            stored_manifests_values(&stored, &(StoredStatsList){0}), &history, &result));
    }
    TRY(stored_manifests_save(arena, &stored));
    evidence->head_stats = result.head_stats;
    evidence->head_stats.evidence.learned_limit_ms = main.learned_limit_ms;
    evidence->head_stats.evidence.learned_rest_ms = main.learned_rest_ms;
    state->pending_revision = is_unread ? INT64_MAX : 0;
    state->unproven_revision = state->pending_revision;
    state->last_watermark_ms = NO_TIME;
    state->stale_since_ms = NO_TIME;
    evidence->is_pending = is_unread;
    evidence->head_stats_are_current = true;
    evidence->newest_event_stands = true;
    return NULL;
}

static Error *evaluate_other_head(Arena *arena, const Services *services, Db *db,
                                  const Actor *actor, const Relation *relation,
                                  const Viewpoint *viewpoint, Evaluation *out)
{
    Loaded table = {.relation = *relation};
    TRY(await_manifests_of_snapshots(arena, services, db, &table.relation, viewpoint->deadline_ms));
    relation = &table.relation;
    TRY(metadata_file_load(arena, services, relation, &table.metadata_file));
    const Snapshot *head;
    TRY(find_head(arena, &table, viewpoint, &head));
    TRY(evaluate(arena, services, db, actor, relation, out));
    if (head == table.metadata_file.table->current_snapshot) {
        return NULL;
    }
    Evidence *evidence = ARENA_NEW(arena, Evidence);
    *evidence = *out->evidence;
    TRY(move_to_head(arena, services, db, &table, head, evidence));
    out->evidence = evidence;
    out->contract =
        contract_evaluate(arena, evidence, &out->upstreams.evidence, relation_now_ms(relation));
    return NULL;
}

static Error *recall(Arena *arena, Db *db, int64_t table_id, int64_t at_ms,
                     const Evidence **evidence)
{
    NameHolders holders;
    TRY(db_read_name_holders(arena, db, table_id, at_ms, &holders));
    LIST_EACH (holder, &holders) {
        if (holder->since_ms <= at_ms) {
            /* What became of a table after it left the name is not this name's to tell. */
            table_id = holder->table_id;
            at_ms = MIN(at_ms, holder->until_ms);
            break;
        }
    }
    RecordedHead recorded;
    TRY(db_read_head_at(arena, db, table_id, at_ms, &recorded));
    json_t *settings;
    TRY(db_read_settings_at(arena, db, table_id, at_ms, &settings));
    Evidence *past = ARENA_NEW(arena, Evidence);
    *past = evidence_in_past(arena, *evidence, &recorded.head,
                             settings ? settings
                                      : policy_inherited_settings(arena, &(*evidence)->policy));
    past->clock_steps = (ClockSteps){0};
    *evidence = past;
    return NULL;
}

/* Those that did not exist yet are left out. */
static Error *recall_upstreams(Arena *arena, Db *db, int64_t at_ms, const Upstreams *upstreams,
                               EvidenceList *out)
{
    for (size_t i = 0; i < upstreams->rows.count; i++) {
        const Evidence *evidence = upstreams->evidence.items[i];
        Error *error = evidence->is_view
                           ? NULL
                           : recall(arena, db, upstreams->rows.items[i].id, at_ms, &evidence);
        if (!error_is(error, ERROR_NO_SUCH_OBJECT)) {
            TRY(error);
            LIST_PUSH(arena, out, evidence);
        }
    }
    return NULL;
}

/* While a snapshot is still the head, later heartbeats vouch for it too, so it is left as it is. */
static Error *go_back_to_read(Arena *arena, Db *db, const Upstreams *upstreams,
                              const SnapshotRead *read, int64_t at_ms, EvidenceList *then)
{
    LIST_EACH (evidence, then) {
        const TableState *state = &(*evidence)->state;
        if (!identifier_equal((*evidence)->identifier, read->table) ||
            (state->has_head && state->head_id == read->snapshot_id) ||
            read->committed_at_ms > at_ms) {
            continue;
        }
        size_t row = 0;
        while (!identifier_equal(upstreams->rows.items[row].identifier, read->table)) {
            row++;
        }
        Error *error =
            recall(arena, db, upstreams->rows.items[row].id, read->committed_at_ms, evidence);
        if (error_is(error, ERROR_NO_SUCH_OBJECT)) {
            /* It is older than the ledger's first head, and its commit is all that is known. */
            Evidence *old = ARENA_NEW(arena, Evidence);
            *old = **evidence;
            int64_t source_ms = MIN(evidence_source_as_of_ms(old), read->committed_at_ms);
            old->policy.idle_is_fresh = false;
            learned_add_source(arena, &old->state.learned,
                               (ReportedSource){evidence_last_data(old).at_ms, source_ms});
            *evidence = old;
            return NULL;
        }
        return error;
    }
    return NULL;
}

Error *recall_source_as_of(Arena *arena, const Services *services, Db *db, const Relation *table,
                           const Policy *policy, int64_t at_ms, const SnapshotReads *reads,
                           int64_t *out_ms)
{
    Upstreams upstreams;
    TRY(evaluate_upstreams(arena, services, db, &server_actor, policy, &upstreams));
    int64_t deadline_ms = reader_deadline_ms();
    LIST_EACH (row, &upstreams.rows) {
        if (upstreams.evidence.items[row - upstreams.rows.items]->is_pending) {
            TRY(await_manifests_of_snapshots(arena, services, db, row, deadline_ms));
        }
    }
    EvidenceList then = {0};
    TRY(recall_upstreams(arena, db, at_ms, &upstreams, &then));
    LIST_EACH (read, reads) {
        TRY(go_back_to_read(arena, db, &upstreams, read, at_ms, &then));
    }
    Evidence root = {.identifier = table->identifier, .policy = *policy};
    Lineage lineage = lineage_trace(arena, &root, &then);
    *out_ms = lineage_source_as_of_ms(&lineage);
    return NULL;
}

/* An upstream's name may have passed to another table since, so the feed has the last word. */
static Error *recall_status(Arena *arena, Db *db, const Actor *actor, int64_t table_id,
                            Contract *contract)
{
    bool is_recorded;
    TRY(db_has_events_through(arena, db, table_id, contract->evaluated_at_ms, &is_recorded));
    Events changes;
    TRY(db_read_table_events(arena, db, table_id, EVENT_STATUS, contract->evaluated_at_ms, 0,
                             &changes));
    if (!access_allows(actor, PRIVILEGE_MONITOR, WHOLE_CATALOG)) {
        events_conceal_upstreams(arena, &changes);
    }
    const json_t *last = is_recorded && changes.count > 0 ? changes.items[0].details : NULL;
    for (int status = 0; status < STATUS_COUNT; status++) {
        if (status != (int)contract->status &&
            text_equal(field_string_or(last, "to", NULL), status_name((Status)status))) {
            contract->status = (Status)status;
            contract->warning = field_string_or(last, "warning", NULL);
            return field_strings(arena, last, "reasons", &contract->reasons);
        }
    }
    return NULL;
}

Error *past_check_time(Arena *arena, const Services *services, int64_t at_ms, int64_t now_ms)
{
    if (at_ms > now_ms + CLIENT_CLOCK_TOLERANCE_MS) {
        return BAD_REQUEST(arena, "%s is in the future: the catalog's time is %s",
                           timestamp_format(arena, at_ms), timestamp_format(arena, now_ms));
    }
    return at_ms < now_ms - services->history_retention_ms
               ? error_new(arena, ERROR_NO_SUCH_OBJECT,
                           "nothing is recorded for %s: history is kept for %s",
                           timestamp_format(arena, at_ms),
                           duration_format(arena, services->history_retention_ms))
               : NULL;
}

static Error *evaluate_past(Arena *arena, const Services *services, Db *db, const Actor *actor,
                            const Relation *relation, int64_t at_ms, Evaluation *out)
{
    TRY(past_check_time(arena, services, at_ms, relation->now_ms));
    at_ms = MIN(at_ms, relation->now_ms);
    TRY(recall(arena, db, relation->id, at_ms, &out->evidence));
    TRY(evaluate_upstreams(arena, services, db, actor, &out->evidence->policy, &out->upstreams));
    EvidenceList upstreams = {0};
    TRY(recall_upstreams(arena, db, at_ms, &out->upstreams, &upstreams));
    out->contract = contract_evaluate(arena, out->evidence, &upstreams, at_ms);
    if (out->evidence->policy.upstreams.count > 0) {
        TRY(recall_status(arena, db, actor, relation->id, &out->contract));
    }
    Events changes;
    TRY(db_read_table_events(arena, db, relation->id, EVENT_HEALTH, at_ms, 0, &changes));
    out->contract.health = findings_read(
        arena, changes.count > 0 ? field_get(changes.items[0].details, "findings") : NULL);
    return NULL;
}

Error *evaluate_from(Arena *arena, const Services *services, Db *db, const Actor *actor,
                     Relation *relation, const Viewpoint *viewpoint, Evaluation *out)
{
    if (viewpoint->at_ms != NO_TIME) {
        TRY(evaluate_when_read(arena, services, db, actor, relation, viewpoint->deadline_ms, out));
        return evaluate_past(arena, services, db, actor, relation, viewpoint->at_ms, out);
    }
    /* A table with no snapshot has no ref at all, and `main` still means the table. */
    if (viewpoint->has_snapshot || (viewpoint->ref && !text_equal(viewpoint->ref, "main"))) {
        return evaluate_other_head(arena, services, db, actor, relation, viewpoint, out);
    }
    return evaluate_when_read(arena, services, db, actor, relation, viewpoint->deadline_ms, out);
}
