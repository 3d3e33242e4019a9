#include "jobs/view_reader.h"

#include "catalog/lineage/record.h"
#include "db/freshness/lineage.h"
#include "lineage/view_tables.h"

enum {
    VIEWS_PER_TURN = 100
};

Error *view_reader_turn(Arena *arena, Worker *worker, void *context, bool *has_more)
{
    ViewReader *reader = context;
    const Services *services = reader->job.services;
    EngineCatalogs catalogs = engine_catalogs_of(arena, services);
    Relations views;
    TRY(db_read_unread_views(arena, reader->job.db,
                             reader->has_passed ? 0 : view_tables_key(&catalogs), reader->after_id,
                             VIEWS_PER_TURN, &views));
    LIST_EACH (view, &views) {
        TRY(worker_check_running(arena, worker));
        reader->after_id = view->id;
        if (warehouse_of(services, view->identifier.namespace_name)->is_absent) {
            continue;
        }
        SCRATCH_ARENA(scratch);
        Error *error = lineage_reread_view(scratch, services, reader->job.db, view->identifier);
        if (error && error->kind != ERROR_NO_SUCH_VIEW) {
            reader->has_failed = true;
            worker_log_failure(worker,
                               error_prefixed(scratch, error, "could not read view %s",
                                              identifier_display(scratch, view->identifier)));
        }
    }
    *has_more = views.count == VIEWS_PER_TURN;
    if (!*has_more) {
        *reader =
            (ViewReader){reader->job, .has_passed = reader->has_passed || !reader->has_failed};
    }
    return NULL;
}
