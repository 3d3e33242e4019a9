#include "catalog/lineage/graph.h"

#include "catalog/read/shared_upstreams.h"
#include "db/freshness/lineage.h"
#include "iceberg/name_map.h"

/* One that has been reached, and that the walk may go on from. */
typedef struct {
    Linked linked;
    const Evidence *evidence;
    bool is_visible;
} Step;

typedef LIST_OF(Step) Steps;

const char *linked_kind_name(LinkedKind kind)
{
    static const char *const names[] = {"table", "view", "missing", "hidden"};
    return names[kind];
}

static void describe_edge(const Evidence *reader, Identifier upstream, Linked *linked)
{
    linked->job = policy_lists_upstreams(&reader->policy)
                      ? NULL
                      : learned_job_reading(&reader->state.learned, upstream);
    linked->origin = linked->job ? linked->job->origin : ORIGIN_TYPED;
}

static void add_link(Arena *arena, const LinkQuery *query, const Step *step,
                     const EvidenceList *known, Links *links)
{
    Linked linked = step->linked;
    if (step->evidence && evidence_has_contract(step->evidence)) {
        SCRATCH_ARENA(scratch);
        Contract contract =
            contract_evaluate(scratch, step->evidence, known, relation_now_ms(query->start));
        JsonWriter writer = json_writer(scratch);
        query->render(&writer, &contract);
        linked.contract = arena_text(arena, json_written(&writer));
    }
    LIST_PUSH(arena, &links->items, linked);
}

static Step step_up(const Actor *actor, const Step *reader, Identifier name, const Evidence *found)
{
    Step step = {
        {name, LINKED_HIDDEN, reader->linked.depth + 1, .through = reader->linked.identifier},
        .evidence = NULL};
    describe_edge(reader->evidence, name, &step.linked);
    if (found && !found->is_concealed) {
        step.evidence = found;
        step.linked.kind = found->is_view ? LINKED_VIEW : LINKED_TABLE;
    } else if (access_allows(actor, PRIVILEGE_MONITOR, target_named(name))) {
        step.linked.kind = LINKED_MISSING;
    }
    /* A typed name is in a policy that the caller may read. */
    step.is_visible = step.linked.kind != LINKED_HIDDEN || !step.linked.job;
    return step;
}

static Steps walk_up(Arena *arena, const Actor *actor, const Evidence *start,
                     const EvidenceList *known)
{
    NameMap positions = {0};
    for (size_t i = 0; i < known->count; i++) {
        name_map_add(arena, &positions, known->items[i]->identifier, i);
    }
    NameMap seen = {0};
    name_map_add(arena, &seen, start->identifier, 0);
    Steps steps = {0};
    LIST_PUSH(arena, &steps, (Step){{.identifier = start->identifier}, .evidence = start});
    for (size_t i = 0; i < steps.count && steps.count <= LINEAGE_MAX_TABLES + 1; i++) {
        Step reader = steps.items[i];
        if (!reader.evidence) {
            continue;
        }
        LIST_EACH (name, &reader.evidence->policy.upstreams) {
            size_t position = name_map_get(&positions, *name);
            if (name_map_add(arena, &seen, *name, 0)) {
                LIST_PUSH(arena, &steps,
                          step_up(actor, &reader, *name,
                                  position < known->count ? known->items[position] : NULL));
            }
        }
    }
    return steps;
}

static void note_inputs(Arena *arena, Identifier start, const Steps *shown)
{
    NameMap listed = {0};
    name_map_add(arena, &listed, start, 0);
    LIST_EACH (step, shown) {
        if (step->linked.kind != LINKED_HIDDEN) {
            name_map_add(arena, &listed, step->linked.identifier, 0);
        }
    }
    LIST_EACH (step, shown) {
        LIST_EACH (name,
                   step->evidence ? &step->evidence->policy.upstreams : &(IdentifierList){0}) {
            if (name_map_get(&listed, *name) == 0) {
                LIST_PUSH(arena, &step->linked.inputs, *name);
            }
        }
    }
}

/* The steps to show, of all but the first. */
static Steps choose(Arena *arena, const Steps *steps, size_t limit, Links *links)
{
    Steps shown = {0};
    links->is_truncated |= steps->count > LINEAGE_MAX_TABLES + 1;
    for (size_t i = 1; i < steps->count; i++) {
        if (!steps->items[i].is_visible) {
            links->hidden_count++;
        } else if (shown.count < limit) {
            LIST_PUSH(arena, &shown, steps->items[i]);
        } else {
            links->is_truncated = true;
        }
    }
    if (steps->count > 0) {
        note_inputs(arena, steps->items[0].linked.identifier, &shown);
    }
    return shown;
}

Error *catalog_list_upstreams(Arena *arena, const Services *services, Db *db, const Actor *actor,
                              const LinkQuery *query, Links *out)
{
    const Evidence *evidence;
    TRY(evaluate_evidence(arena, services, db, query->start, &evidence));
    Upstreams upstreams;
    TRY(evaluate_upstreams(arena, services, db, actor, &evidence->policy, &upstreams));
    *out = (Links){.is_truncated = upstreams.rows.count > LINEAGE_MAX_TABLES};
    Steps steps = walk_up(arena, actor, evidence, &upstreams.evidence);
    Steps shown = choose(arena, &steps, query->limit, out);
    LIST_EACH (step, &shown) {
        add_link(arena, query, step, &upstreams.evidence, out);
    }
    return NULL;
}

/* `level` holds the positions of the steps whose readers were asked for. */
static void step_down(Arena *arena, const Evidence *reader, const NameMap *level, Steps *steps)
{
    const Step *from = NULL;
    LIST_EACH (name, &reader->policy.upstreams) {
        size_t position = name_map_get(level, *name);
        if (position < steps->count && !(from && from->is_visible)) {
            from = &steps->items[position];
        }
    }
    if (from) {
        Step step = {{reader->identifier, reader->is_view ? LINKED_VIEW : LINKED_TABLE,
                      from->linked.depth + 1,
                      .through = from->is_visible ? from->linked.identifier : (Identifier){0}},
                     reader,
                     !reader->is_concealed};
        describe_edge(reader, from->linked.identifier, &step.linked);
        LIST_PUSH(arena, steps, step);
    }
}

static Error *walk_down(Arena *arena, const Services *services, Db *db, const Actor *actor,
                        Identifier start, Steps *steps)
{
    NameMap seen = {0};
    name_map_add(arena, &seen, start, 0);
    LIST_PUSH(arena, steps, (Step){{.identifier = start}, .is_visible = true});
    for (size_t next = 0; next < steps->count && steps->count <= LINEAGE_MAX_TABLES + 1;) {
        IdentifierList names = {0};
        NameMap level = {0};
        for (; next < steps->count; next++) {
            LIST_PUSH(arena, &names, steps->items[next].linked.identifier);
            name_map_add(arena, &level, steps->items[next].linked.identifier, next);
        }
        Relations readers;
        TRY(db_read_readers(arena, db, &names, LINEAGE_MAX_TABLES + 2, &readers));
        LIST_EACH (row, &readers) {
            if (name_map_add(arena, &seen, row->identifier, 0)) {
                const Evidence *reader;
                TRY(evaluate_upstream(arena, services, db, actor, row, &reader));
                step_down(arena, reader, &level, steps);
            }
        }
    }
    return NULL;
}

Error *catalog_list_downstream(Arena *arena, const Services *services, Db *db, const Actor *actor,
                               const LinkQuery *query, Links *out)
{
    *out = (Links){0};
    Steps steps = {0};
    TRY(walk_down(arena, services, db, actor, query->start->identifier, &steps));
    Steps shown = choose(arena, &steps, query->limit, out);
    IdentifierList *names = ARENA_ARRAY(arena, IdentifierList, shown.count);
    for (size_t i = 0; i < shown.count; i++) {
        names[i] = shown.items[i].evidence->policy.upstreams;
    }
    SharedUpstreams *shared = shared_upstreams_new(arena, services, db, actor, names, shown.count);
    for (size_t i = 0; i < shown.count; i++) {
        SCRATCH_ARENA(scratch);
        Upstreams upstreams;
        TRY(error_copy(arena, shared_upstreams_of(scratch, shared, i, &upstreams)));
        add_link(arena, query, &shown.items[i], &upstreams.evidence, out);
    }
    return NULL;
}
