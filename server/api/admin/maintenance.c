/* Maintenance plans and runs, and the leases of workers. */
#include <inttypes.h>

#include "api/handlers.h"
#include "api/query.h"
#include "base/text.h"
#include "catalog/operations/maintenance.h"
#include "catalog/operations/runs.h"
#include "catalog/operations/selection.h"
#include "catalog/read/manifests.h"
#include "maintenance/render.h"

enum {
    /* Each plan reads its table's metadata. */
    MOST_PLANS = 100,
    MOST_RUNS = 200,
};

static void reply_plan(Arena *arena, Call *call, const Plan *plan)
{
    JsonWriter writer = json_writer(arena);
    plan_write(&writer, NULL, plan);
    reply_header(arena, call, "Cache-Control", "no-cache");
    reply_written(arena, call, &writer);
}

Error *get_plan(Arena *arena, Call *call)
{
    Relation table;
    TRY(catalog_find(arena, call->services, call->db, &call->actor, call->identifier, false,
                     &table));
    Planned planned;
    TRY(catalog_plan(arena, call->services, call->db, &table, &planned));
    reply_plan(arena, call, &planned.plan);
    return NULL;
}

static Bytes key_of(Arena *arena, Identifier table, const Contract *contract)
{
    (void)contract;
    return bytes_of(identifier_key(arena, table));
}

static Error *write_listed_plan(Arena *arena, const Services *services, Db *db, const Actor *actor,
                                const char *key, JsonWriter *writer)
{
    Identifier identifier = {0};
    identifier_from_key(arena, key, &identifier);
    Relation table;
    Planned planned;
    Error *error = catalog_find(arena, services, db, actor, identifier, false, &table);
    error = error ? error : catalog_plan(arena, services, db, &table, &planned);
    if (error) {
        /* It has just been dropped, or its file is damaged, as its own plan would say. */
        return error->kind == ERROR_NO_SUCH_TABLE || is_fault_of_file(error) ? NULL : error;
    }
    if (plan_has_work(&planned.plan)) {
        write_object_start(writer, NULL);
        write_identifier(writer, "identifier", identifier);
        plan_write_brief(writer, "maintenance", &planned.plan);
        write_object_end(writer);
    }
    return NULL;
}

Error *list_plans(Arena *arena, Call *call)
{
    Selection selection = SELECTION_OF_ALL;
    selection.healths = 1U << SEVERITY_WARNING | 1U << SEVERITY_CRITICAL;
    selection.takes_orphans = true;
    TRY(query_namespace(arena, call, "namespace", &selection.namespace_name));
    TRY(query_page(arena, call, &selection.page));
    selection.page.size = MIN(selection.page.size, MOST_PLANS);
    Selected selected;
    TRY(selection_run(arena, call->services, call->db, &call->actor, &selection, key_of,
                      &selected));
    JsonWriter writer = page_writer(arena, "tables");
    LIST_EACH (table, &selected.tables) {
        SCRATCH_ARENA(scratch);
        TRY(error_copy(arena, write_listed_plan(scratch, call->services, call->db, &call->actor,
                                                table->value.data, &writer)));
    }
    reply_page(arena, call, &writer, selected.next_after);
    return NULL;
}

Error *request_runs(Arena *arena, Call *call)
{
    static const char *const fields[] = {"operation", "dry-run"};
    RunRequest request = {0};
    if (call->request->body.size > 0) {
        TRY(call_read_body(arena, call));
        TRY(fields_check_known(arena, call->body, fields, COUNT_OF(fields)));
    }
    TRY(OPTIONAL(field_bool, arena, call->body, "dry-run", &request.is_dry_run));
    TRY(OPTIONAL(field_string, arena, call->body, "operation", &call->subject));
    request.has_operation = call->subject != NULL;
    TRY_IN(arena, call->subject ? operation_parse(arena, call->subject, &request.operation) : NULL,
           "field \"operation\"");
    Plan plan;
    TRY(catalog_request_runs(arena, call->services, call->db, &call->actor, call->identifier,
                             &request, &plan));
    reply_plan(arena, call, &plan);
    return NULL;
}

Error *list_runs(Arena *arena, Call *call)
{
    Page page;
    TRY(query_page(arena, call, &page));
    page.size = MIN(page.size, MOST_RUNS);
    RunFilter filter = {.before_id = INT64_MAX, .limit = page.size + 1};
    TRY(page_numbers(arena, &page, &filter.before_id, 1));
    if (call->identifier.name) {
        Relation table;
        TRY(catalog_find(arena, call->services, call->db, &call->actor, call->identifier, false,
                         &table));
        filter.table_id = table.id;
    }
    Runs runs;
    TRY(catalog_list_runs(arena, call->db, &call->actor, filter, &runs));
    size_t count = page_count(&page, runs.count);
    JsonWriter writer = page_writer(arena, "runs");
    for (size_t i = 0; i < count; i++) {
        run_write(&writer, NULL, &runs.items[i]);
    }
    reply_page(arena, call, &writer,
               count < runs.count ? arena_printf(arena, "%" PRId64, runs.items[count - 1].id)
                                  : NULL);
    return NULL;
}

static Error *find_run(Arena *arena, const Call *call, Run *out)
{
    int64_t id = 0;
    text_to_int64(call->item, &id);
    return catalog_find_run(arena, call->db, &call->actor, id, out);
}

static Error *find_own_run(Arena *arena, const Call *call, Run *out)
{
    TRY(find_run(arena, call, out));
    return text_equal(out->holder, call->actor.principal)
               ? NULL
               : error_new(arena, ERROR_FORBIDDEN, "the run is not leased to you");
}

static void reply_run(Arena *arena, Call *call, const Run *run)
{
    JsonWriter writer = json_writer(arena);
    run_write(&writer, NULL, run);
    reply_written(arena, call, &writer);
}

Error *get_run(Arena *arena, Call *call)
{
    Run run;
    TRY(find_run(arena, call, &run));
    reply_run(arena, call, &run);
    return NULL;
}

static Error *read_engine(Arena *arena, const json_t *body, Dialect *out)
{
    const char *name;
    TRY(field_string(arena, body, "engine", &name));
    for (*out = 0; *out < DIALECT_COUNT; (*out)++) {
        if (text_equal_ignoring_case(text_trim(arena, name), dialect_name(*out))) {
            return NULL;
        }
    }
    return BAD_REQUEST(arena, "field \"engine\" must be \"spark\" or \"trino\"");
}

Error *lease_run(Arena *arena, Call *call)
{
    static const char *const fields[] = {"engine", "catalog"};
    TRY(fields_check_known(arena, call->body, fields, COUNT_OF(fields)));
    Dialect engine = DIALECT_SPARK;
    TRY(read_engine(arena, call->body, &engine));
    Services services = *call->services;
    const char **name = &services.default_warehouse.engine_catalogs[engine];
    TRY(OPTIONAL(field_string, arena, call->body, "catalog", name));
    TRY(name_check(arena, "catalog", *name));
    Lease lease;
    TRY(catalog_lease_run(arena, &services, call->db, &call->actor, engine, &lease));
    bool has_more = true;
    TRY(lease.run.id != 0
            ? NULL
            : catalog_has_due_check(arena, call->db, &call->actor, engine, &has_more));
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    run_write(&writer, "run", lease.run.id != 0 ? &lease.run : NULL);
    write_bool(&writer, "has-more", has_more);
    write_int(&writer, "lease-ms", RUN_LEASE_MS);
    write_object_end(&writer);
    reply_written(arena, call, &writer);
    return NULL;
}

Error *renew_run(Arena *arena, Call *call)
{
    Run run;
    TRY(find_own_run(arena, call, &run));
    return catalog_renew_run(arena, call->services, call->db, &run, NULL);
}

Error *finish_run(Arena *arena, Call *call)
{
    static const char *const fields[] = {"outcome", "message"};
    TRY(fields_check_known(arena, call->body, fields, COUNT_OF(fields)));
    const char *outcome;
    TRY(field_string(arena, call->body, "outcome", &outcome));
    if (!text_equal(outcome, RUN_SUCCEEDED) && !text_equal(outcome, RUN_FAILED) &&
        !text_equal(outcome, RUN_CANCELLED)) {
        return BAD_REQUEST(arena, "field \"outcome\" must be \"" RUN_SUCCEEDED "\", \"" RUN_FAILED
                                  "\" or \"" RUN_CANCELLED "\"");
    }
    const char *message = NULL;
    TRY(OPTIONAL(field_string, arena, call->body, "message", &message));
    Run run;
    TRY(find_own_run(arena, call, &run));
    /* A worker that lost the answer says the same again. */
    if (!text_equal(run.state, outcome)) {
        TRY(catalog_finish_run(arena, call->services, call->db, &run, outcome, message));
    }
    reply_run(arena, call, &run);
    return NULL;
}
