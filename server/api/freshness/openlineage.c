/* The route that OpenLineage's clients send their events to. */
#include "api/handlers.h"
#include "api/query.h"
#include "base/gzip.h"
#include "base/text.h"
#include "catalog/lineage/runs.h"
#include "iceberg/json_split.h"

/* Spark's events carry whole plans, and its listener may be set to compress them. */
#define EVENT_MAX_BYTES (16 * MIB)

static Error *read_event(Arena *arena, const Call *call, RunEvent *out)
{
    Bytes text = call->request->body;
    if (gzip_is_compressed(text)) {
        Error *error = gzip_decompress(arena, text, EVENT_MAX_BYTES, &text);
        if (error_is(error, ERROR_CORRUPT_FILE)) {
            error->kind = ERROR_BAD_REQUEST;
        }
        TRY(error);
    }
    json_t *body;
    TRY(json_parse_object(arena, json_without_byte_order_mark(text), &body));
    return run_event_read(arena, body, out);
}

static Error *read_warehouse(Arena *arena, const Call *call, const char **out)
{
    *out = query_text(call, "warehouse");
    return !*out || text_equal(warehouse_of(call->services, *out)->name, *out)
               ? NULL
               : error_new(arena, ERROR_NO_SUCH_WAREHOUSE, "there is no warehouse \"%s\"",
                           text_shorten(arena, *out, 100));
}

static void write_outcome(JsonWriter *writer, const RunOutcome *outcome)
{
    write_object_start(writer, NULL);
    write_array_start(writer, "outputs");
    LIST_EACH (output, &outcome->outputs) {
        write_object_start(writer, NULL);
        write_identifier(writer, "identifier", output->table);
        write_array_start(writer, "upstreams");
        LIST_EACH (upstream, &output->upstreams) {
            write_identifier(writer, NULL, *upstream);
        }
        write_array_end(writer);
        write_string(writer, "overruled-by",
                     output->is_view    ? ORIGIN_VIEW_SQL
                     : output->is_typed ? ORIGIN_TYPED
                                        : NULL);
        write_object_end(writer);
    }
    write_array_end(writer);
    write_array_start(writer, "unmatched");
    LIST_EACH (dataset, &outcome->unmatched) {
        write_object_start(writer, NULL);
        write_string(writer, "namespace", dataset->namespace_name);
        write_string(writer, "name", dataset->name);
        write_object_end(writer);
    }
    write_array_end(writer);
    write_object_end(writer);
}

Error *post_lineage(Arena *arena, Call *call)
{
    const char *warehouse;
    TRY(read_warehouse(arena, call, &warehouse));
    RunEvent event;
    TRY_IN(arena, read_event(arena, call, &event), "cannot read the OpenLineage event");
    RunOutcome outcome;
    TRY(catalog_take_run_event(arena, call->services, call->db, &call->actor, &event,
                               http_header(call->request, "Host"), warehouse, &outcome));
    JsonWriter writer = json_writer(arena);
    write_outcome(&writer, &outcome);
    reply_written(arena, call, &writer);
    return NULL;
}
