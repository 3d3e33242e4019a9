/* The life cycle of tables and views. */
#include "api/handlers.h"
#include "api/loaded.h"
#include "api/query.h"
#include "api/rest/reserved.h"
#include "base/system/clock.h"
#include "base/text.h"
#include "base/url.h"
#include "catalog/follow/poll.h"
#include "catalog/lineage/suggestions.h"
#include "catalog/operations/register.h"
#include "catalog/operations/warehouses.h"
#include "catalog/read/manifest_waits.h"

#define POLL_PATIENCE_MS (10 * SECOND_MS)

static Error *read_poll_header(Arena *arena, const Call *call, bool *out_is_demanded)
{
    const char *header = http_header(call->request, "Freshberg-Poll");
    *out_is_demanded = false;
    TRY_IN(arena, header ? text_to_bool(arena, header, out_is_demanded) : NULL,
           "header Freshberg-Poll");
    return NULL;
}

Error *list_relations(Arena *arena, Call *call)
{
    const char *namespace_name = call->identifier.namespace_name;
    Page page;
    TRY(query_page(arena, call, &page));
    bool is_demanded;
    TRY(read_poll_header(arena, call, &is_demanded));
    TRY(is_demanded && !page.after
            ? catalog_poll_imported(arena, call->services, call->db, &call->actor, namespace_name,
                                    call_is_for_view(call))
            : NULL);
    TextList names;
    TRY(catalog_list_relations(arena, call->db, &call->actor, namespace_name,
                               call_is_for_view(call), &page, &names));
    size_t count = page_count(&page, names.count);
    JsonWriter writer = page_writer(arena, "identifiers");
    for (size_t i = 0; i < count; i++) {
        write_identifier(
            &writer, NULL,
            (Identifier){warehouse_local_name(call->warehouse, namespace_name), names.items[i]});
    }
    reply_page(arena, call, &writer, count < names.count ? names.items[count - 1] : NULL);
    return NULL;
}

/* PyIceberg escapes a new view's name as if for a path, and then looks for the plain one. */
static Error *read_new_name(Arena *arena, const Call *call, const char **out)
{
    TRY(field_string(arena, call->body, "name", out));
    const char *plain;
    if (call_is_for_view(call) && call_is_from_pyiceberg(call) &&
        !url_decode(arena, *out, &plain) && text_equal(url_encode(arena, plain, ""), *out)) {
        *out = plain;
    }
    return NULL;
}

Error *create_relation(Arena *arena, Call *call)
{
    Identifier identifier = call->identifier;
    TRY(read_new_name(arena, call, &identifier.name));
    call->subject = identifier_display(arena, identifier);
    bool is_view = call_is_for_view(call);
    bool is_staged = false;
    TRY(is_view ? NULL : OPTIONAL(field_bool, arena, call->body, "stage-create", &is_staged));
    Loaded created;
    TRY(is_staged ? catalog_stage_create(arena, call->services, call->db, &call->actor, identifier,
                                         call->body, &created)
                  : catalog_create(arena, call->services, call->db, &call->actor, identifier,
                                   is_view, call->body, &created));
    return reply_loaded(arena, call, &created);
}

Error *register_relation(Arena *arena, Call *call)
{
    Registration registration = {.identifier = call->identifier, .is_view = call_is_for_view(call)};
    TRY(read_new_name(arena, call, &registration.identifier.name));
    TRY(field_string(arena, call->body, "metadata-location", &registration.file));
    call->subject = arena_printf(
        arena, "%s from %s", identifier_display(arena, registration.identifier), registration.file);
    TRY(OPTIONAL(field_bool, arena, call->body, "overwrite", &registration.may_overwrite));
    Loaded registered;
    TRY(catalog_register(arena, call->services, call->db, &call->actor, &registration,
                         &registered));
    return reply_loaded(arena, call, &registered);
}

static Error *load_and_evaluate(Arena *arena, Call *call, const Gate *gate, Loaded *out,
                                Evaluation *out_evaluation)
{
    TRY(catalog_load(arena, call->services, call->db, &call->actor, call->identifier,
                     call_is_for_view(call), out));
    return gate_is_open(gate)
               ? evaluate(arena, call->services, call->db, &call->actor, &out->relation,
                          out_evaluation)
               : evaluate_when_read(arena, call->services, call->db, &call->actor, &out->relation,
                                    reader_deadline_ms(), out_evaluation);
}

/* Polls a followed table first if the client asks for that, or if its gate depends on it. */
static Error *poll_if_wanted(Arena *arena, Call *call, const Gate *gate, Loaded *loaded,
                             Evaluation *evaluation)
{
    bool is_demanded = false;
    TRY(evaluation->evidence->is_followed ? read_poll_header(arena, call, &is_demanded) : NULL);
    if (!is_demanded && (gate_is_open(gate) || !evaluation->contract.awaits_poll)) {
        return NULL;
    }
    Evaluation alone = {.evidence = evaluation->evidence};
    bool is_seen;
    TRY(follow_await_polls(
        arena, call->db, &loaded->relation, is_demanded ? &alone : evaluation,
        loaded->relation.now_ms,
        is_demanded ? clock_monotonic_ms() + POLL_PATIENCE_MS : reader_deadline_ms(), &is_seen));
    if (is_demanded && !is_seen) {
        return error_new(arena, ERROR_UNAVAILABLE,
                         "could not poll the source of %s; GET /v1/warehouses says how it is doing",
                         evaluation->evidence->name);
    }
    return load_and_evaluate(arena, call, gate, loaded, evaluation);
}

Error *load_relation(Arena *arena, Call *call)
{
    Gate gate = GATE_OPEN;
    TRY(read_required_statuses(arena, call, &gate));
    Loaded loaded;
    Evaluation evaluation;
    TRY(load_and_evaluate(arena, call, &gate, &loaded, &evaluation));
    TRY(poll_if_wanted(arena, call, &gate, &loaded, &evaluation));
    /* An engine goes on to load a view's tables, and is stopped there. It can read a view whose SQL
     * tells us too little. */
    const Evidence *evidence = evaluation.evidence;
    bool is_left_to_tables = evidence->is_view && !policy_lists_upstreams(&evidence->policy) &&
                             evaluation.contract.status == STATUS_UNKNOWN;
    if (evaluation_has_contract(&evaluation) && !is_left_to_tables) {
        TRY(reply_if_refused(arena, call, &gate, &evaluation.contract));
    }
    return reply_load(arena, call, &loaded, &evaluation);
}

Error *check_relation(Arena *arena, Call *call)
{
    Relation relation;
    TRY(catalog_find(arena, call->services, call->db, &call->actor, call->identifier,
                     call_is_for_view(call), &relation));
    Evaluation evaluation;
    TRY(evaluate(arena, call->services, call->db, &call->actor, &relation, &evaluation));
    if (evaluation_has_contract(&evaluation)) {
        reply_contract_headers(arena, call, &evaluation.contract);
    }
    return NULL;
}

Error *drop_relation(Arena *arena, Call *call)
{
    bool is_view = call_is_for_view(call);
    bool purges = false;
    TRY(is_view ? NULL : query_bool(arena, call, "purgeRequested", &purges));
    return catalog_drop(arena, call->services, call->db, &call->actor, call->identifier, is_view,
                        purges);
}

Error *rename_relation(Arena *arena, Call *call)
{
    Identifier source;
    Identifier destination;
    TRY(call_read_identifier(arena, call, call->body, "source", &source));
    TRY(call_read_identifier(arena, call, call->body, "destination", &destination));
    call->subject = arena_printf(arena, "%s to %s", identifier_display(arena, source),
                                 identifier_display(arena, destination));
    TRY(reserved_refuse_change(arena, source));
    TRY(reserved_refuse_change(arena, destination));
    return catalog_rename(arena, call->services, call->db, &call->actor, source, destination,
                          call_is_for_view(call));
}

Error *unregister_table(Arena *arena, Call *call)
{
    Loaded last;
    TRY(catalog_unregister(arena, call->services, call->db, &call->actor, call->identifier, &last));
    return reply_loaded(arena, call, &last);
}

/* A report may precede its commit, so it proves nothing about freshness. */
Error *report_metrics(Arena *arena, Call *call)
{
    const char *type;
    TRY(field_string(arena, call->body, "report-type", &type));
    /* Java reports the commit of a staged create before the table exists, and logs a refusal. */
    if (!text_equal(type, "commit-report")) {
        Relation table;
        TRY(catalog_find(arena, call->services, call->db, &call->actor, call->identifier, false,
                         &table));
    }
    catalog_note_report(arena, call->db, &call->actor, call->identifier, call->body);
    return NULL;
}
