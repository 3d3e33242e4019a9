#include "lineage/dbt_manifest.h"

#include "base/text.h"
#include "base/time/timestamp.h"
#include "iceberg/id_map.h"
#include "iceberg/json_split.h"
#include "iceberg/name_map.h"
#include "lineage/run_event.h"

typedef struct {
    const char *id;
    const char *relation; /* NULL if it is ephemeral, or no relation at all. */
    bool is_built;
    TextList parents;
} Node;

typedef struct {
    Arena *arena;
    LIST_OF(Node) nodes;
    NameMap positions;
} Graph;

static Error *read_relation(Arena *arena, const json_t *node, bool is_source, const char **out)
{
    const char *database = field_string_or(node, "database", "");
    const char *schema;
    const char *name;
    TRY(field_string(arena, node, "schema", &schema));
    TRY(field_string(arena, node, "name", &name));
    name = field_string_or(node, is_source ? "identifier" : "alias", name);
    TextList parts = {0};
    /* dbt-spark has no databases, and gives none or the schema again. */
    if (*database && !text_equal(database, schema)) {
        LIST_PUSH(arena, &parts, database);
    }
    /* With dots in it, the schema names a catalog or a nested namespace. */
    TextList levels = text_split(arena, schema, '.');
    LIST_EACH (level, &levels) {
        LIST_PUSH(arena, &parts, *level);
    }
    LIST_PUSH(arena, &parts, name);
    *out = dotted_name_format(arena, text_join(arena, &parts, NAMESPACE_SEPARATOR));
    return NULL;
}

/* Keeps little, since a node holds all its SQL and its documentation. */
static Error *add_node(Arena *scratch, Graph *graph, const JsonMember *member)
{
    Arena *arena = graph->arena;
    json_t *fields;
    TRY(json_parse_object(scratch, member->text, &fields));
    const char *type = field_string_or(fields, "resource_type", "");
    const char *materialized = field_string_or(field_get(fields, "config"), "materialized", "");
    bool is_source = text_equal(type, "source");
    bool is_model = text_equal(type, "model") || text_equal(type, "snapshot");
    Node node = {arena_strdup(arena, member->key),
                 .is_built = is_model && !text_equal(materialized, "ephemeral")};
    if (node.is_built || is_source || text_equal(type, "seed")) {
        const char *relation;
        TRY(read_relation(scratch, fields, is_source, &relation));
        node.relation = arena_strdup(arena, relation);
    }
    TextList parents = {0};
    TRY(OPTIONAL(field_strings, scratch, field_get(fields, "depends_on"), "nodes", &parents));
    LIST_EACH (parent, &parents) {
        LIST_PUSH(arena, &node.parents, arena_strdup(arena, *parent));
    }
    name_map_add(arena, &graph->positions, (Identifier){"", node.id}, graph->nodes.count);
    LIST_PUSH(arena, &graph->nodes, node);
    return NULL;
}

static Error *add_nodes(Graph *graph, const JsonMember *section)
{
    Arena *arena = graph->arena;
    JsonSplit split;
    if (!json_split_start(section->text, &split) || !split.is_object) {
        return BAD_REQUEST(arena, "field \"%s\" must be an object", section->key);
    }
    while (split.has_more) {
        SCRATCH_ARENA(scratch);
        JsonMember member;
        TRY(error_copy(arena, json_split_next(scratch, &split, &member)));
        TRY_IN(arena, add_node(scratch, graph, &member), "node \"%s\"",
               text_shorten(scratch, member.key, 200));
    }
    return NULL;
}

static Error *find_inputs(const Graph *graph, const Node *model, TextList *out)
{
    SCRATCH_ARENA(scratch);
    IdMap seen = {0};
    LIST_OF(const Node *) open = {0};
    LIST_PUSH(scratch, &open, model);
    for (size_t i = 0; i < open.count; i++) {
        const Node *child = open.items[i];
        LIST_EACH (id, &child->parents) {
            size_t position = name_map_get(&graph->positions, (Identifier){"", *id});
            /* A model of another project is among the nodes, so only a function or a metric is
             * not. */
            bool is_relation = text_after(*id, "model.") || text_after(*id, "source.") ||
                               text_after(*id, "seed.") || text_after(*id, "snapshot.");
            if (position >= graph->nodes.count && is_relation) {
                return BAD_REQUEST(graph->arena, "\"%s\" depends on \"%s\", which it lacks",
                                   text_shorten(scratch, child->id, 200),
                                   text_shorten(scratch, *id, 200));
            }
            if (position >= graph->nodes.count ||
                id_map_put(scratch, &seen, (int64_t)position, 0) != ID_MAP_ABSENT) {
                continue;
            }
            const Node *parent = &graph->nodes.items[position];
            if (parent->relation) {
                LIST_PUSH(graph->arena, out, parent->relation);
            } else {
                LIST_PUSH(scratch, &open, parent);
            }
        }
    }
    return NULL;
}

/* A manifest may have hundreds of megabytes, so only one node is parsed at a time. */
static Error *read_sections(Graph *graph, Bytes text, json_t **out_metadata)
{
    Arena *arena = graph->arena;
    JsonSplit split;
    if (text_after(text.data, "\xff\xfe") || text_after(text.data, "\xfe\xff")) {
        return BAD_REQUEST(arena, "it is in UTF-16; save it as UTF-8");
    }
    if (!json_split_start(json_without_byte_order_mark(text), &split) || !split.is_object) {
        return BAD_REQUEST(arena, "it is not a whole JSON object");
    }
    bool has_nodes = false;
    while (split.has_more) {
        JsonMember member;
        TRY(json_split_next(arena, &split, &member));
        has_nodes |= text_equal(member.key, "nodes");
        if (text_equal(member.key, "metadata")) {
            TRY(json_parse_object(arena, member.text, out_metadata));
        } else if (text_equal(member.key, "nodes") || text_equal(member.key, "sources")) {
            TRY(add_nodes(graph, &member));
        }
        const char *schema = field_string_or(*out_metadata, "dbt_schema_version", "/manifest/");
        if (!strstr(schema, "/manifest/")) {
            return BAD_REQUEST(arena, "it is another of dbt's files (%s); give it manifest.json",
                               text_shorten(arena, schema, 200));
        }
    }
    return has_nodes ? NULL
                     : BAD_REQUEST(arena, "it has no \"nodes\", as dbt's manifest.json does");
}

Error *dbt_manifest_read(Arena *arena, Bytes text, DbtManifest *out)
{
    Graph graph = {.arena = arena};
    json_t *metadata = NULL;
    TRY(read_sections(&graph, text, &metadata));
    *out = (DbtManifest){.adapter = field_string_or(metadata, "adapter_type", NULL)};
    if (!out->adapter) {
        return BAD_REQUEST(arena, "its \"metadata\" has no \"adapter_type\"");
    }
    LIST_EACH (node, &graph.nodes) {
        if (node->is_built) {
            DbtModel model = {node->id, .relation = node->relation};
            TRY(find_inputs(&graph, node, &model.inputs));
            LIST_PUSH(arena, &out->models, model);
        }
    }
    return NULL;
}

static json_t *named(Arena *arena, const char *namespace_name, const char *name)
{
    json_t *object = JSON_OBJECT_IN(arena);
    json_put_string(object, "namespace", namespace_name);
    json_put_string(object, "name", name);
    return object;
}

json_t *dbt_model_event(Arena *arena, const DbtManifest *manifest, const DbtModel *model,
                        int64_t now_ms)
{
    const char *engine = arena_printf(arena, "%s://dbt", manifest->adapter);
    json_t *inputs = JSON_ARRAY_IN(arena);
    LIST_EACH (input, &model->inputs) {
        json_push(inputs, named(arena, engine, *input));
    }
    json_t *outputs = JSON_ARRAY_IN(arena);
    json_push(outputs, named(arena, engine, model->relation));
    json_t *event = JSON_OBJECT_IN(arena);
    json_put_string(event, "eventTime", timestamp_format(arena, now_ms));
    json_put_string(event, "producer", DBT_PRODUCER);
    json_put(event, "job", named(arena, "dbt", model->id));
    json_put(event, "inputs", inputs);
    json_put(event, "outputs", outputs);
    return event;
}
