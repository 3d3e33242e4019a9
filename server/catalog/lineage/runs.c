#include "catalog/lineage/runs.h"

#include "catalog/lineage/datasets.h"
#include "catalog/lineage/record.h"
#include "db/catalog/successions.h"
#include "db/freshness/ledger.h"
#include "db/freshness/lineage.h"
#include "freshness/contract/successor.h"

typedef struct {
    Relation row;
    const Dataset *dataset;
} Output;

typedef LIST_OF(Output) Outputs;

static Error *match_outputs(Arena *arena, Matcher *matcher, const Datasets *datasets,
                            RunOutcome *outcome, Outputs *out)
{
    IdentifierList seen = {0};
    LIST_EACH (dataset, datasets) {
        Relations rows = {0};
        TRY(dataset->is_output ? dataset_match(arena, matcher, dataset, &rows) : NULL);
        if (dataset->is_output && (rows.count == 0 || rows.items[0].is_dropped)) {
            LIST_PUSH(arena, &outcome->unmatched, dataset->id);
        }
        LIST_EACH (row, &rows) {
            if (!row->is_dropped && !identifiers_contain(&seen, row->identifier)) {
                TRY(access_require(arena, matcher->actor, PRIVILEGE_WRITE, target_relation(row)));
                LIST_PUSH(arena, &seen, row->identifier);
                LIST_PUSH(arena, out, (Output){*row, dataset});
            }
        }
    }
    return NULL;
}

/* The snapshot may be one of the table that had the name before. */
static Error *note_read(Arena *arena, Db *db, const Relation *row, int64_t snapshot_id,
                        SnapshotReads *reads)
{
    NameHolders holders;
    TRY(db_read_name_holders(arena, db, row->id, row->now_ms - SUCCESSION_WINDOW_MS, &holders));
    LIST_EACH (holder, &holders) {
        CommitTimeList times;
        TRY(db_read_commit_times(arena, db, holder->table_id,
                                 &(IdList){.items = &snapshot_id, .count = 1}, &times));
        if (times.count > 0) {
            int64_t at_ms = MAX(times.items[0].at_ms, holder->since_ms);
            LIST_PUSH(arena, reads, (SnapshotRead){row->identifier, snapshot_id, at_ms});
            break;
        }
    }
    return NULL;
}

static Error *match_inputs(Arena *arena, Matcher *matcher, const Datasets *datasets,
                           RunOutcome *outcome, RunFacts *facts)
{
    LIST_EACH (dataset, datasets) {
        if (dataset->is_output) {
            continue;
        }
        Relations rows;
        TRY(dataset_match(arena, matcher, dataset, &rows));
        if (rows.count == 0) {
            facts->job.outside_count++;
            LIST_PUSH(arena, &outcome->unmatched, dataset->id);
            continue;
        }
        identifiers_add(arena, &facts->job.upstreams,
                        name_once_built(arena, rows.items[0].identifier));
        if (facts->job.upstreams.count > LEARNED_MAX_UPSTREAMS) {
            return error_new(arena, ERROR_TOO_LARGE,
                             "the run reads more than the limit of %d tables of this catalog",
                             LEARNED_MAX_UPSTREAMS);
        }
        TRY(dataset->has_snapshot && facts->is_complete
                ? note_read(arena, matcher->db, rows.items, dataset->snapshot_id, &facts->reads)
                : NULL);
    }
    return NULL;
}

static Error *learn(Arena *arena, Matcher *matcher, const RunEvent *event, const LineageRun *run,
                    RunOutcome *out)
{
    Datasets datasets;
    TRY(run_datasets(arena, run->datasets, &datasets));
    Outputs outputs = {0};
    TRY(match_outputs(arena, matcher, &datasets, out, &outputs));
    if (outputs.count == 0) {
        return NULL;
    }
    RunFacts facts = {.job = {event->origin, event->job, .at_ms = event->at_ms},
                      .is_declared = event->kind == RUN_EVENT_DECLARATION,
                      .is_complete = event->kind == RUN_EVENT_COMPLETE,
                      .started_at_ms =
                          run->started_at_ms < event->at_ms ? run->started_at_ms : NO_TIME};
    TRY(match_inputs(arena, matcher, &datasets, out, &facts));
    LIST_EACH (output, &outputs) {
        RunOutput done = {output->row.identifier, .is_view = output->row.is_view};
        RunFacts own = facts;
        own.has_snapshot = output->dataset->has_snapshot;
        own.snapshot_id = output->dataset->snapshot_id;
        own.job.upstreams = (IdentifierList){0};
        LIST_EACH (input, &facts.job.upstreams) {
            if (!done.is_view && !identifier_equal(*input, name_once_built(arena, done.table))) {
                LIST_PUSH(arena, &own.job.upstreams, *input);
            }
        }
        done.upstreams = own.job.upstreams;
        Error *error = done.is_view
                           ? NULL
                           : lineage_record_run(arena, matcher->services, matcher->db,
                                                matcher->actor, done.table, &own, &done.is_typed);
        /* A build moves its tables about, and may have just done so. */
        if (!error_is(error, ERROR_NO_SUCH_TABLE)) {
            TRY(error);
            LIST_PUSH(arena, &out->outputs, done);
        }
    }
    return NULL;
}

static Error *check_is_writer(Arena *arena, const Actor *actor)
{
    const Visibility *writable = access_visibility(arena, actor, PRIVILEGE_WRITE);
    return !writable || writable->namespaces.count > 0 || writable->relation_ids.count > 0
               ? NULL
               : error_new(arena, ERROR_FORBIDDEN,
                           "sending lineage takes the write privilege on a run's outputs");
}

Error *catalog_take_run_event(Arena *arena, const Services *services, Db *db, const Actor *actor,
                              const RunEvent *event, const char *host, const char *warehouse,
                              RunOutcome *out)
{
    *out = (RunOutcome){0};
    TRY(check_is_writer(arena, actor));
    Matcher matcher = {services, db,        actor,
                       host,     warehouse, .catalogs = engine_catalogs_of(arena, services)};
    LineageRun run = {actor->principal, event->run_id, event->at_ms, event->datasets};
    switch (event->kind) {
    case RUN_EVENT_IGNORED:
        return NULL;
    case RUN_EVENT_DECLARATION:
        return learn(arena, &matcher, event, &run, out);
    case RUN_EVENT_PROGRESS:
        return db_add_to_run(arena, db, &run);
    case RUN_EVENT_STREAMING:
        TRY(db_add_to_run(arena, db, &run));
        return learn(arena, &matcher, event, &run, out);
    case RUN_EVENT_COMPLETE:
        TRY(db_read_run_so_far(arena, db, &run));
        TRY(learn(arena, &matcher, event, &run, out));
        break;
    case RUN_EVENT_FAILED:
        break;
    }
    return db_delete_lineage_run(arena, db, &run);
}
