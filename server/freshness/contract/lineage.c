#include "freshness/contract/lineage.h"

#include "base/text.h"
#include "iceberg/name_map.h"

typedef struct {
    Arena *arena;
    const EvidenceList *known;
    NameMap known_positions;
    NameMap traced_positions;
    EvidenceList path;
    bool returns_to_root; /* In a cycle that is no fault. */
    size_t visited;
    Lineage lineage;
} Walk;

bool lineage_is_observed(const Evidence *evidence)
{
    return !evidence->is_view && !policy_lists_upstreams(&evidence->policy);
}

bool lineage_view_hides_tables(const Evidence *view)
{
    return view->policy.upstreams.count == 0 &&
           (policy_lists_upstreams(&view->policy) || evidence_view_problem(view));
}

static const Evidence *find_known(const Walk *walk, Identifier identifier)
{
    size_t position = name_map_get(&walk->known_positions, identifier);
    return position < walk->known->count ? walk->known->items[position] : NULL;
}

/* A table that does not exist is as secret as the one that names it. */
static const char *name_of(const Walk *walk, Identifier identifier, bool is_named_in_secret)
{
    const Evidence *evidence = find_known(walk, identifier);
    if (evidence) {
        return evidence->name;
    }
    return is_named_in_secret ? CONCEALED_NAME : identifier_display(walk->arena, identifier);
}

static Upstream *find_traced(const Walk *walk, Identifier identifier)
{
    size_t position = name_map_get(&walk->traced_positions, identifier);
    return position < walk->lineage.upstreams.count ? &walk->lineage.upstreams.items[position]
                                                    : NULL;
}

static bool closes_cycle(Walk *walk, Identifier identifier)
{
    size_t start = 0;
    while (start < walk->path.count &&
           !identifier_equal(walk->path.items[start]->identifier, identifier)) {
        start++;
    }
    if (start == walk->path.count) {
        return false;
    }
    for (size_t i = start; i < walk->path.count; i++) {
        if (lineage_is_observed(walk->path.items[i])) {
            walk->returns_to_root |= start == 0;
            return true;
        }
    }
    if (!walk->lineage.leads_back) {
        TextList names = {0};
        for (size_t i = start; i < walk->path.count; i++) {
            LIST_PUSH(walk->arena, &names, name_of(walk, walk->path.items[i]->identifier, false));
        }
        LIST_PUSH(walk->arena, &names, name_of(walk, identifier, false));
        walk->lineage.cycle = text_join(walk->arena, &names, " -> ");
        walk->lineage.leads_back = start == 0;
    }
    return true;
}

static void visit_upstreams(Walk *walk, const Evidence *table)
{
    LIST_PUSH(walk->arena, &walk->path, table);
    LIST_EACH (identifier, &table->policy.upstreams) {
        if (closes_cycle(walk, *identifier) || find_traced(walk, *identifier)) {
            continue;
        }
        if (walk->visited == LINEAGE_MAX_TABLES) {
            walk->lineage.is_too_large = true;
            break;
        }
        walk->visited++;
        const Evidence *evidence = find_known(walk, *identifier);
        if (evidence) {
            visit_upstreams(walk, evidence);
        }
        name_map_add(walk->arena, &walk->traced_positions, *identifier,
                     walk->lineage.upstreams.count);
        LIST_PUSH(walk->arena, &walk->lineage.upstreams,
                  (Upstream){*identifier,
                             evidence ? evidence->name
                                      : name_of(walk, *identifier,
                                                table->is_concealed || table->conceals_names),
                             .evidence = evidence});
    }
    walk->path.count--;
}

static void mark_direct(const Walk *walk, const Evidence *reader)
{
    LIST_EACH (identifier, &reader->policy.upstreams) {
        Upstream *upstream = find_traced(walk, *identifier);
        if (upstream && !upstream->is_direct) {
            upstream->is_direct = true;
            if (upstream->evidence && upstream->evidence->is_view) {
                mark_direct(walk, upstream->evidence);
            }
        }
    }
}

static void mark_needed(const Walk *walk, const Evidence *reader)
{
    LIST_EACH (identifier, &reader->policy.upstreams) {
        Upstream *upstream = find_traced(walk, *identifier);
        if (upstream && !upstream->needed_by) {
            upstream->needed_by = reader;
        }
    }
}

/* Each table comes after its own upstreams, so going backwards meets a view after its readers. */
static void mark_all_needed(const Walk *walk, const Evidence *root)
{
    if (!lineage_is_observed(root)) {
        mark_needed(walk, root);
    }
    for (size_t i = walk->lineage.upstreams.count; i > 0; i--) {
        const Upstream *upstream = &walk->lineage.upstreams.items[i - 1];
        const Evidence *reader = upstream->evidence;
        if (reader &&
            (reader->is_view ? upstream->needed_by != NULL : !lineage_is_observed(reader))) {
            mark_needed(walk, reader);
        }
    }
}

static bool names_way_back(const Walk *walk, const Evidence *reader, Identifier root)
{
    LIST_EACH (identifier, &reader->policy.upstreams) {
        const Upstream *next = find_traced(walk, *identifier);
        if (next ? next->leads_back : identifier_equal(*identifier, root)) {
            return true;
        }
    }
    return false;
}

static void mark_ways_back(const Walk *walk, Identifier root)
{
    for (bool has_marked = walk->returns_to_root; has_marked;) {
        has_marked = false;
        LIST_EACH (upstream, &walk->lineage.upstreams) {
            if (upstream->evidence && !upstream->leads_back &&
                names_way_back(walk, upstream->evidence, root)) {
                upstream->leads_back = true;
                has_marked = true;
            }
        }
    }
}

Lineage lineage_trace(Arena *arena, const Evidence *root, const EvidenceList *known)
{
    Walk walk = {.arena = arena, .known = known};
    if (root->policy.upstreams.count > 0) {
        for (size_t i = 0; i < known->count; i++) {
            name_map_add(arena, &walk.known_positions, known->items[i]->identifier, i);
        }
        visit_upstreams(&walk, root);
        mark_direct(&walk, root);
        mark_all_needed(&walk, root);
        mark_ways_back(&walk, root->identifier);
    }
    return walk.lineage;
}

static int64_t source_as_of_ms(const Upstream *upstream)
{
    const Evidence *evidence = upstream->evidence;
    if (!evidence) {
        return NO_TIME;
    }
    /* Its tables count in its place, and one that reads none never ages. */
    if (evidence->is_view) {
        return lineage_view_hides_tables(evidence) ? NO_TIME : SOURCE_IS_STATIC;
    }
    int64_t source_ms = evidence_source_as_of_ms(evidence);
    /* Handed round a cycle, a time would never advance. */
    return upstream->leads_back && source_ms != SOURCE_IS_STATIC ? evidence_as_of(evidence).at_ms
                                                                 : source_ms;
}

int64_t lineage_source_as_of_ms(const Lineage *lineage)
{
    bool has_source = false;
    int64_t oldest_ms = SOURCE_IS_STATIC;
    LIST_EACH (upstream, &lineage->upstreams) {
        const Evidence *evidence = upstream->evidence;
        if (upstream->is_direct && (evidence || upstream->needed_by)) {
            has_source |= !evidence || !evidence->is_view || evidence->policy.upstreams.count == 0;
            oldest_ms = MIN(oldest_ms, source_as_of_ms(upstream));
        }
    }
    return has_source && !lineage->cycle && !lineage->is_too_large ? oldest_ms : NO_TIME;
}
