/* The steps that change what has been learned of a table's or a view's upstreams. */
#include "catalog/write/kinds.h"

#include "base/text.h"
#include "catalog/read/evaluate.h"
#include "lineage/view_tables.h"

/* A contract tells the status and the times of its upstreams, so naming one is a way to watch it.
 */
static bool may_name_all(const Actor *actor, const IdentifierList *tables, const Learned *before)
{
    LIST_EACH (table, tables) {
        if (!access_allows(actor, PRIVILEGE_MONITOR, target_named(*table)) &&
            !learned_job_reading(before, *table)) {
            return false;
        }
    }
    return true;
}

/* The engines of another catalog know nothing of our other warehouses. */
static EngineCatalogs catalogs_of_source(Arena *arena, const EngineCatalogs *all, const char *home)
{
    EngineCatalogs own = {0};
    LIST_EACH (catalog, all) {
        if (text_equal(catalog->warehouse, home)) {
            LIST_PUSH(arena, &own, *catalog);
        }
    }
    return own;
}

void change_read_view(Arena *arena, const Services *services, const Actor *actor,
                      const Relation *row, const ViewMetadata *view, Learned *learned)
{
    SCRATCH_ARENA(scratch);
    EngineCatalogs catalogs = engine_catalogs_of(scratch, services);
    const char *home = warehouse_of(services, row->identifier.namespace_name)->name;
    IdentifierList tables;
    EngineCatalogs known = row->last_poll ? catalogs_of_source(scratch, &catalogs, home) : catalogs;
    Error *error = view_tables(scratch, view, &known, home, &tables);
    Learned next = {.view_key = view_tables_key(&catalogs)};
    /* The server may see everything, but does not stand in for the view's author. */
    next.is_denied = actor->kind == ACTOR_SERVER ? learned->is_denied
                                                 : !error && !may_name_all(actor, &tables, learned);
    if (next.is_denied) {
        next.view_problem =
            "whoever last changed it lacks the privilege \"monitor\" on one of them";
    } else if (error) {
        next.view_problem = arena_strdup(arena, error->message);
    } else if (tables.count > 0) {
        LearnedJob job = {ORIGIN_VIEW_SQL, .at_ms = NO_TIME};
        LIST_EACH (table, &tables) {
            LIST_PUSH(arena, &job.upstreams,
                      (Identifier){arena_strdup(arena, table->namespace_name),
                                   arena_strdup(arena, table->name)});
        }
        LIST_PUSH(arena, &next.jobs, job);
    }
    *learned = next;
}

Error *check_lineage(Arena *arena, const Services *services, Db *db, const Actor *actor,
                     PendingChange *pending)
{
    TRY(read_current_evidence(arena, services, db, actor, pending));
    TableState after = pending->evidence.state;
    after.learned = pending->learned;
    return evaluate_policy(arena, services, db, &pending->relation, &after, &pending->policy);
}

Error *record_lineage(Arena *arena, Db *db, PendingChange *pending, LedgerRecord *record)
{
    (void)db;
    record->state.learned = pending->learned;
    if (!pending->relation.is_view) {
        ledger_add_head_entry(arena, record, "metadata", "lineage", record->origin.caller);
    }
    return NULL;
}
