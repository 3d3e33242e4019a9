/* What a table is made from, and what is made from it, each with its own contract. */
#include "api/handlers.h"
#include "api/query.h"
#include "catalog/lineage/graph.h"
#include "catalog/lineage/suggestions.h"
#include "catalog/operations/relations.h"
#include "freshness/output/render.h"

enum {
    DEFAULT_LIMIT = 200
};

static void render_contract(JsonWriter *writer, const Contract *contract)
{
    contract_write(writer, NULL, contract);
}

static Error *read_query(Arena *arena, const Call *call, Relation *start, LinkQuery *out)
{
    int64_t limit = DEFAULT_LIMIT;
    TRY(query_int64(arena, call, "limit", &limit));
    if (limit < 1 || limit > LINEAGE_MAX_TABLES) {
        return BAD_REQUEST(arena, "parameter \"limit\" must be from 1 to %d", LINEAGE_MAX_TABLES);
    }
    *out = (LinkQuery){start, (size_t)limit, render_contract};
    return catalog_find(arena, call->services, call->db, &call->actor, call->identifier,
                        call_is_for_view(call), start);
}

static void write_links(JsonWriter *writer, const char *key, const char *other_end,
                        const Links *links)
{
    write_array_start(writer, key);
    LIST_EACH (linked, &links->items) {
        write_object_start(writer, NULL);
        write_identifier(writer, "identifier", linked->identifier);
        write_string(writer, "kind", linked_kind_name(linked->kind));
        write_int(writer, "depth", linked->depth);
        if (linked->through.name) {
            write_identifier(writer, other_end, linked->through);
        } else {
            write_null(writer, other_end);
        }
        write_array_start(writer, "made-from");
        LIST_EACH (input, &linked->inputs) {
            write_identifier(writer, NULL, *input);
        }
        write_array_end(writer);
        write_string(writer, "origin", linked->origin);
        write_string(writer, "job", linked->job ? linked->job->name : NULL);
        write_raw(writer, "freshness", bytes_of(linked->contract ? linked->contract : "null"));
        write_object_end(writer);
    }
    write_array_end(writer);
    write_int(writer, "hidden", links->hidden_count);
    write_bool(writer, "truncated", links->is_truncated);
}

static void write_suggestions(JsonWriter *writer, const Suggestion *suggestion)
{
    write_array_start(writer, "suggestions");
    LIST_EACH (upstream, &suggestion->upstreams) {
        write_object_start(writer, NULL);
        write_identifier(writer, "identifier", *upstream);
        write_string(writer, "application", suggestion->application);
        write_time(writer, "seen-at", suggestion->seen_at_ms);
        write_object_end(writer);
    }
    write_array_end(writer);
}

Error *list_upstreams(Arena *arena, Call *call)
{
    Relation start;
    LinkQuery query;
    TRY(read_query(arena, call, &start, &query));
    Links links;
    TRY(catalog_list_upstreams(arena, call->services, call->db, &call->actor, &query, &links));
    const Evidence *evidence;
    TRY(evaluate_evidence(arena, call->services, call->db, &start, &evidence));
    Suggestion suggestion = {0};
    TRY(start.is_view ? NULL
                      : catalog_suggest_upstreams(arena, call->db, &call->actor, start.identifier,
                                                  &evidence->policy.upstreams, &suggestion));
    int64_t outside_count = 0;
    LIST_EACH (job, &evidence->state.learned.jobs) {
        outside_count += job->outside_count;
    }
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_links(&writer, "upstreams", "read-by", &links);
    write_int(&writer, "outside", outside_count);
    write_string(&writer, "problem", evidence_view_problem(evidence));
    write_suggestions(&writer, &suggestion);
    write_object_end(&writer);
    reply_written(arena, call, &writer);
    return NULL;
}

Error *list_downstream(Arena *arena, Call *call)
{
    Relation start;
    LinkQuery query;
    TRY(read_query(arena, call, &start, &query));
    Links links;
    TRY(catalog_list_downstream(arena, call->services, call->db, &call->actor, &query, &links));
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_links(&writer, "downstream", "reads", &links);
    write_object_end(&writer);
    reply_written(arena, call, &writer);
    return NULL;
}
