#include "lineage/run_event.h"

#include "base/text.h"
#include "base/time/timestamp.h"
#include "lineage/learned.h"
#include "lineage/sql_tables.h"

/* A stored key is one of these, and then the dataset's side, namespace and name. */
#define KEY_DATASET 'd'
#define KEY_DESCRIPTION 'f'
#define KEY_VERSION 'v'
#define KEY_SCAN 's'

#define DBT_EPHEMERAL "__dbt__cte__"

enum {
    MAX_SYMLINKS = 4,
    JOB_MAX_BYTES = 200,
};

static const struct {
    const char *type;
    RunEventKind kind;
} event_types[] = {
    {"START", RUN_EVENT_PROGRESS}, {"RUNNING", RUN_EVENT_PROGRESS},
    {"OTHER", RUN_EVENT_PROGRESS}, {"COMPLETE", RUN_EVENT_COMPLETE},
    {"FAIL", RUN_EVENT_FAILED},    {"ABORT", RUN_EVENT_FAILED},
};

static Error *field_short_string(Arena *arena, const json_t *object, const char *key,
                                 const char **out)
{
    TRY(field_string(arena, object, key, out));
    return strlen(*out) <= RUN_MAX_TEXT_BYTES
               ? NULL
               : BAD_REQUEST(arena, "field \"%s\" is longer than the limit of %d bytes", key,
                             RUN_MAX_TEXT_BYTES);
}

static Error *read_name(Arena *arena, const json_t *object, json_t **out)
{
    DatasetName id;
    TRY(field_short_string(arena, object, "namespace", &id.namespace_name));
    TRY(field_short_string(arena, object, "name", &id.name));
    *out = JSON_OBJECT_IN(arena);
    json_put_string(*out, "namespace", id.namespace_name);
    json_put_string(*out, "name", id.name);
    return NULL;
}

static DatasetName name_in(const json_t *object)
{
    return (DatasetName){field_string_or(object, "namespace", ""),
                         field_string_or(object, "name", "")};
}

static const char *key_of(Arena *arena, char kind, bool is_output, DatasetName id)
{
    return arena_printf(arena, "%c%c%zu %s%s", kind, is_output ? 'o' : 'i',
                        strlen(id.namespace_name), id.namespace_name, id.name);
}

/* NULL if the facets say nothing of where it is. */
static Error *read_description(Arena *arena, const json_t *facets, json_t **out)
{
    const json_t *identifiers = field_get(field_get(facets, "symlinks"), "identifiers");
    json_t *symlinks = JSON_ARRAY_IN(arena);
    for (size_t i = 0; i < MIN(json_array_size(identifiers), MAX_SYMLINKS); i++) {
        json_t *symlink;
        TRY_IN(arena, read_name(arena, json_array_get(identifiers, i), &symlink), "symlink %zu", i);
        json_push(symlinks, symlink);
    }
    const char *warehouse = field_string_or(field_get(facets, "catalog"), "warehouseUri", NULL);
    *out = json_array_size(symlinks) > 0 ? JSON_OBJECT_IN(arena) : NULL;
    if (*out) {
        json_put(*out, "symlinks", symlinks);
        json_put_string(*out, "warehouse",
                        warehouse ? text_shorten(arena, warehouse, RUN_MAX_TEXT_BYTES) : NULL);
    }
    return NULL;
}

/* Other formats have versions of other kinds. */
static void put_snapshot(json_t *datasets, const char *key, const json_t *value)
{
    int64_t id = json_integer_value(value);
    if (json_is_integer(value) ||
        (json_is_string(value) && text_to_int64(json_string_value(value), &id))) {
        json_put_int(datasets, key, id);
    }
}

static Error *add_dataset(Arena *arena, const json_t *dataset, bool is_output, RunEvent *event)
{
    json_t *name;
    TRY(read_name(arena, dataset, &name));
    DatasetName id = name_in(name);
    json_put_bool(name, "output", is_output);
    json_put(event->datasets, key_of(arena, KEY_DATASET, is_output, id), name);
    const json_t *facets = field_get(dataset, "facets");
    json_t *description;
    TRY(read_description(arena, facets, &description));
    if (description) {
        json_put(event->datasets, key_of(arena, KEY_DESCRIPTION, is_output, id), description);
    }
    /* Until the run is complete, an output's version is still the one before. */
    if (!is_output || event->kind == RUN_EVENT_COMPLETE) {
        put_snapshot(event->datasets, key_of(arena, KEY_VERSION, is_output, id),
                     field_get(field_get(facets, "version"), "datasetVersion"));
    }
    const json_t *scan = field_get(field_get(dataset, "inputFacets"), "icebergScanReport");
    put_snapshot(event->datasets, key_of(arena, KEY_SCAN, is_output, id),
                 field_get(scan, "snapshotId"));
    return NULL;
}

static Error *too_many_datasets(Arena *arena)
{
    return error_new(arena, ERROR_TOO_LARGE, "the run has more than the limit of %d datasets",
                     RUN_MAX_DATASETS);
}

static Error *add_datasets(Arena *arena, const json_t *body, bool is_output, RunEvent *event)
{
    const char *key = is_output ? "outputs" : "inputs";
    json_t *list = NULL;
    TRY(OPTIONAL(field_array, arena, body, key, &list));
    TRY(json_array_size(list) > RUN_MAX_DATASETS ? too_many_datasets(arena) : NULL);
    for (size_t i = 0; i < json_array_size(list); i++) {
        TRY_IN(arena, add_dataset(arena, json_array_get(list, i), is_output, event), "%s[%zu]", key,
               i);
    }
    return NULL;
}

static void drop_ephemeral_inputs(Arena *arena, const json_t *inputs, const char *sql,
                                  RunEvent *event)
{
    json_t *ephemeral = JSON_OBJECT_IN(arena);
    for (const char *at = strstr(sql, DBT_EPHEMERAL); at; at = strstr(at, DBT_EPHEMERAL)) {
        at += strlen(DBT_EPHEMERAL);
        size_t size = 0;
        while (size < NAME_MAX_BYTES &&
               (is_letter(at[size]) || is_digit(at[size]) || at[size] == '_')) {
            size++;
        }
        json_put_bool(ephemeral, arena_text(arena, (Bytes){at, size}), true);
    }
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        DatasetName id = name_in(json_array_get(inputs, i));
        const char *dot = strrchr(id.name, '.');
        if (dot && field_get(ephemeral, dot + 1)) {
            json_object_del(event->datasets, key_of(arena, KEY_DATASET, false, id));
        }
    }
}

/* dbt names an ephemeral model as an input, though it is no table. What that model reads shows only
 * in the SQL, into which dbt has copied it. */
static Error *look_through_ephemeral_models(Arena *arena, const json_t *body, const json_t *job,
                                            RunEvent *event)
{
    const json_t *facet = field_get(field_get(job, "facets"), "sql");
    const char *sql = field_string_or(facet, "query", "");
    const json_t *inputs = field_get(body, "inputs");
    const char *engine = name_in(json_array_get(inputs, 0)).namespace_name;
    SqlNames names;
    if (json_array_size(inputs) == 0 || !strstr(sql, DBT_EPHEMERAL) ||
        sql_tables(arena, sql, text_after(engine, "spark") ? DIALECT_SPARK : DIALECT_TRINO,
                   &names)) {
        return NULL;
    }
    drop_ephemeral_inputs(arena, inputs, sql, event);
    LIST_EACH (parts, &names) {
        json_t *dataset = JSON_OBJECT_IN(arena);
        json_put_string(dataset, "namespace", engine);
        json_put_string(dataset, "name",
                        dotted_name_format(arena, text_join(arena, parts, NAMESPACE_SEPARATOR)));
        TRY_IN(arena, add_dataset(arena, dataset, false, event), "a table in the job's SQL");
    }
    return NULL;
}

static Error *read_kind(Arena *arena, const json_t *body, const json_t *job, RunEventKind *out)
{
    const char *type = "OTHER";
    TRY(OPTIONAL(field_string, arena, body, "eventType", &type));
    const json_t *job_type = field_get(field_get(job, "facets"), "jobType");
    bool is_stream =
        text_equal_ignoring_case(field_string_or(job_type, "processingType", ""), "STREAMING");
    for (size_t i = 0; i < COUNT_OF(event_types); i++) {
        if (text_equal_ignoring_case(type, event_types[i].type)) {
            RunEventKind kind = event_types[i].kind;
            *out = kind == RUN_EVENT_PROGRESS && is_stream ? RUN_EVENT_STREAMING : kind;
            return NULL;
        }
    }
    return BAD_REQUEST(arena,
                       "field \"eventType\" must be START, RUNNING, COMPLETE, ABORT, FAIL or "
                       "OTHER, not \"%s\"",
                       text_shorten(arena, type, 40));
}

Error *run_event_read(Arena *arena, const json_t *body, RunEvent *out)
{
    bool is_from_dbt = text_equal(field_string_or(body, "producer", NULL), DBT_PRODUCER);
    *out = (RunEvent){.origin = is_from_dbt ? ORIGIN_DBT : ORIGIN_OPENLINEAGE,
                      .datasets = JSON_OBJECT_IN(arena)};
    if (field_get(body, "dataset") && !field_get(body, "job")) {
        return NULL;
    }
    const char *time;
    TRY(field_string(arena, body, "eventTime", &time));
    TRY_IN(arena, timestamp_parse(arena, time, &out->at_ms), "field \"eventTime\"");
    json_t *job;
    TRY(field_object(arena, body, "job", &job));
    TRY_IN(arena, field_string(arena, job, "name", &out->job), "field \"job\"");
    out->job = text_shorten(arena, out->job, JOB_MAX_BYTES);
    out->kind = RUN_EVENT_DECLARATION;
    if (field_get(body, "run") || field_get(body, "eventType")) {
        json_t *run;
        TRY(field_object(arena, body, "run", &run));
        TRY_IN(arena, field_short_string(arena, run, "runId", &out->run_id), "field \"run\"");
        TRY(read_kind(arena, body, job, &out->kind));
    }
    TRY(add_datasets(arena, body, false, out));
    TRY(look_through_ephemeral_models(arena, body, job, out));
    return add_datasets(arena, body, true, out);
}

static Dataset dataset_of(Arena *arena, const json_t *stored, const json_t *name)
{
    Dataset dataset = {json_is_true(field_get(name, "output")), .id = name_in(name)};
    bool is_output = dataset.is_output;
    const json_t *description =
        field_get(stored, key_of(arena, KEY_DESCRIPTION, is_output, dataset.id));
    const json_t *symlinks = field_get(description, "symlinks");
    for (size_t i = 0; i < json_array_size(symlinks); i++) {
        LIST_PUSH(arena, &dataset.symlinks, name_in(json_array_get(symlinks, i)));
    }
    dataset.warehouse = field_string_or(description, "warehouse", NULL);
    /* Spark's version is the table's head when the event was made. A scan's is what was read. */
    const json_t *snapshot = field_get(stored, key_of(arena, KEY_SCAN, is_output, dataset.id));
    snapshot =
        snapshot ? snapshot : field_get(stored, key_of(arena, KEY_VERSION, is_output, dataset.id));
    dataset.has_snapshot = snapshot != NULL;
    dataset.snapshot_id = json_integer_value(snapshot);
    return dataset;
}

Error *run_datasets(Arena *arena, json_t *stored, Datasets *out)
{
    *out = (Datasets){0};
    const char *key;
    json_t *value;
    json_object_foreach (stored, key, value) {
        if (*key == KEY_DATASET) {
            LIST_PUSH(arena, out, dataset_of(arena, stored, value));
        }
    }
    return out->count > RUN_MAX_DATASETS ? too_many_datasets(arena) : NULL;
}
