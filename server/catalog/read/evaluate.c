#include "catalog/read/evaluate.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/system/tzdata.h"
#include "db/catalog/namespaces.h"
#include "db/freshness/clock_steps.h"
#include "db/freshness/policies.h"
#include "db/freshness/table_policies.h"
#include "freshness/policy/named_policy.h"

enum {
    /* About what one takes in its bucket. */
    TABLE_POLICY_BYTES = 400
};

/* A cached value may be newer than its version, which was read first, but is never older. */

static Error *read_named_policies(Arena *arena, Db *db, NamedPolicies *out)
{
    json_t *metadata_cache;
    TRY(db_read_named_policies(arena, db, &metadata_cache));
    size_t index;
    json_t *metadata_file;
    json_array_foreach (metadata_cache, index, metadata_file) {
        NamedPolicy policy;
        if (!named_policy_read(arena, field_string_or(metadata_file, "name", ""), metadata_file,
                               &policy)) {
            LIST_PUSH(arena, out, policy);
        }
    }
    return NULL;
}

static Error *find_named_policies(Arena *arena, const Services *services, Db *db, Bytes version,
                                  const NamedPolicies **out)
{
    *out = cache_get(arena, services->evidence_cache, "policies", version);
    if (!*out) {
        Arena *memory = arena_new_child(arena);
        NamedPolicies *policies = ARENA_NEW(memory, NamedPolicies);
        TRY(read_named_policies(memory, db, policies));
        cache_put(services->evidence_cache, "policies", version, policies, memory);
        *out = policies;
    }
    return NULL;
}

typedef struct {
    PolicyLayers ours;
    PolicyLayers sources; /* What a followed warehouse's source has set. */
} NamespaceLayers;

static void add_layer(Arena *memory, const char *kind, const char *name, json_t *properties,
                      PolicyLayers *layers)
{
    json_t *relevant = policy_properties(memory, properties);
    if (relevant) {
        LIST_PUSH(memory, layers,
                  (PolicyLayer){arena_printf(memory, "%s:%s", kind, name), relevant});
    }
}

static Error *find_namespace_layers(Arena *arena, const Services *services, Db *db,
                                    const char *name, Bytes version, const NamespaceLayers **out)
{
    const char *key = arena_printf(arena, "namespace %s", name);
    *out = cache_get(arena, services->evidence_cache, key, version);
    if (*out) {
        return NULL;
    }
    Namespaces ancestry;
    TRY(db_read_ancestry(arena, db, name, &ancestry));
    Arena *memory = arena_new_child(arena);
    NamespaceLayers *layers = ARENA_NEW(memory, NamespaceLayers);
    LIST_EACH (ancestor, &ancestry) {
        const char *shown = namespace_display(arena, ancestor->name);
        add_layer(memory, "namespace", shown, ancestor->properties, &layers->ours);
        add_layer(memory, POLICY_FROM_SOURCE, shown, ancestor->source_properties, &layers->sources);
    }
    cache_put(services->evidence_cache, key, version, layers, memory);
    *out = layers;
    return NULL;
}

static Error *count_table_policies(Arena *arena, const Services *services, Db *db, Bytes version,
                                   int64_t *out)
{
    const int64_t *count = cache_get(arena, services->evidence_cache, "table policies", version);
    if (count) {
        *out = *count;
        return NULL;
    }
    TRY(db_count_table_policies(arena, db, out));
    Arena *memory = arena_new_child(arena);
    int64_t *kept = ARENA_NEW(memory, int64_t);
    *kept = *out;
    cache_put(services->evidence_cache, "table policies", version, kept, memory);
    return NULL;
}

/* The text of the properties that a policy file gives this name, or NULL. Reading them by the
 * bucket bounds both the queries after a change of policy and the size of what is cached. */
static Error *find_table_policy(Arena *arena, const Services *services, Db *db, Identifier table,
                                Bytes version, const char **out)
{
    *out = NULL;
    int64_t count;
    TRY(count_table_policies(arena, services, db, version, &count));
    if (count == 0) {
        return NULL;
    }
    int bucket = table_policy_bucket(arena, table);
    const char *key = arena_printf(arena, "table policies %d", bucket);
    const json_t *entries = cache_get(arena, services->evidence_cache, key, version);
    if (!entries) {
        Arena *memory = arena_new_child(arena);
        json_t *read;
        TRY(db_read_policy_bucket(memory, db, bucket, &read));
        arena_charge(memory, json_object_size(read) * TABLE_POLICY_BYTES);
        cache_put(services->evidence_cache, key, version, read, memory);
        entries = read;
    }
    *out = field_string_or(entries, identifier_key(arena, table), NULL);
    return NULL;
}

static Error *add_file_layer(Arena *arena, const Services *services, Db *db,
                             const Relation *relation, PolicyLayers *layers)
{
    /* Or the table's evidence would keep the whole bucket in memory. */
    SCRATCH_ARENA(scratch);
    const char *text;
    TRY(error_copy(arena, find_table_policy(scratch, services, db, relation->identifier,
                                            bytes_of(relation->policy_version), &text)));
    json_t *properties;
    if (text) {
        TRY(json_parse(arena, bytes_of(text), &properties));
        policy_add_file_layer(arena, properties, layers);
    }
    return NULL;
}

static Policy resolve(Arena *arena, const PolicyLayers *layers, const TableState *state,
                      Identifier name)
{
    Policy policy = policy_resolve(arena, tzdata_source(), layers);
    policy_add_learned(arena, &policy, &state->learned, name);
    return policy;
}

Error *evaluate_policy(Arena *arena, const Services *services, Db *db, const Relation *relation,
                       const TableState *state, Policy *out)
{
    Bytes version = bytes_of(relation->policy_version);
    const NamespaceLayers *inherited;
    TRY(find_namespace_layers(arena, services, db, relation->identifier.namespace_name, version,
                              &inherited));
    const NamedPolicies *named;
    TRY(find_named_policies(arena, services, db, version, &named));
    PolicyLayers layers =
        policy_own_layers(arena, state->properties, state->predecessor_properties);
    LIST_EACH (layer, &inherited->ours) {
        LIST_PUSH(arena, &layers, *layer);
    }
    named_policies_add_layers(arena, named, relation->identifier, &layers);
    if (state->source_properties) {
        LIST_PUSH(arena, &layers, (PolicyLayer){POLICY_FROM_SOURCE, state->source_properties});
    }
    LIST_EACH (layer, &inherited->sources) {
        LIST_PUSH(arena, &layers, *layer);
    }
    PolicyLayers all = layers;
    TRY(add_file_layer(arena, services, db, relation, &all));
    *out = resolve(arena, &all, state, relation->identifier);
    out->own_upstreams =
        field_get(policy_layer_properties(out, POLICY_FROM_FILE), POLICY_PREFIX "upstreams")
            ? resolve(arena, &layers, state, relation->identifier).upstreams
            : out->upstreams;
    if (relation->last_poll && out->maintenance_mode == MAINTENANCE_RUN) {
        out->maintenance_mode = MAINTENANCE_ADVISE;
    }
    return NULL;
}

static Error *find_clock_steps(Arena *arena, const Services *services, Db *db, Bytes version,
                               ClockSteps *out)
{
    const ClockSteps *steps = cache_get(arena, services->evidence_cache, "clock", version);
    if (!steps) {
        Arena *memory = arena_new_child(arena);
        ClockSteps *read = ARENA_NEW(memory, ClockSteps);
        TRY(db_read_clock_steps(memory, db, read));
        cache_put(services->evidence_cache, "clock", version, read, memory);
        steps = read;
    }
    *out = *steps;
    return NULL;
}

Doubt evaluate_doubt(Arena *arena, const Relation *relation)
{
    json_t *hold;
    if (relation->hold && !json_parse(arena, bytes_of(relation->hold), &hold)) {
        return (Doubt){"recovery-needed",
                       arena_printf(arena,
                                    "the database may have lost commits to it, and %s; an "
                                    "administrator settles that with \"freshberg recover\"",
                                    field_string_or(hold, "cause", "?"))};
    }
    return relation->pointer >= POINTER_SUSPECT
               ? (Doubt){REASON_RECOVERY_PENDING, "the database may have gone back, and it has yet "
                                                  "to be checked against storage"}
               : (Doubt){0};
}

Error *evaluate_evidence_uncached(Arena *arena, const Services *services, Db *db,
                                  const Relation *relation, Evidence *out)
{
    *out = (Evidence){0};
    out->identifier = (Identifier){arena_strdup(arena, relation->identifier.namespace_name),
                                   arena_strdup(arena, relation->identifier.name)};
    out->is_view = relation->is_view;
    out->doubt = evaluate_doubt(arena, relation);
    out->is_followed = relation->last_poll != NULL;
    TRY(record_parse(arena, relation->last_poll, last_poll_fields, &out->last_poll));
    TRY(record_parse(arena, relation->state, table_state_fields, &out->state));
    TRY(record_parse(arena, relation->head_stats, head_stats_fields, &out->head_stats));
    if (relation->conflict_count > 0) {
        TRY(json_parse(arena, bytes_of(relation->conflict_counts), &out->conflict_counts));
    }
    TRY(evaluate_policy(arena, services, db, relation, &out->state, &out->policy));
    TRY(find_clock_steps(arena, services, db, bytes_of(relation->policy_version),
                         &out->clock_steps));
    evidence_complete(arena, out);
    return NULL;
}

/* The state itself and not its revision, which a database restored from a backup would repeat. */
static Bytes stamp_of(Arena *arena, const Relation *relation)
{
    const char *parts[] = {relation->identifier.namespace_name,
                           relation->identifier.name,
                           relation->policy_version,
                           relation->state,
                           relation->head_stats,
                           relation->hold,
                           relation->last_poll,
                           relation->pointer >= POINTER_SUSPECT ? "?" : NULL};
    Buffer stamp = {.arena = arena};
    buffer_reserve(&stamp, 2 * KIB);
    buffer_add_int(&stamp, relation->conflict_count);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        buffer_add_char(&stamp, '\0');
        buffer_add_text(&stamp, parts[i] ? parts[i] : "");
    }
    return buffer_bytes(&stamp);
}

Error *evaluate_evidence(Arena *arena, const Services *services, Db *db, const Relation *relation,
                         const Evidence **out)
{
    Relation row = *relation;
    TRY(clock_watch_check(arena, services->clock, db, relation, &row.policy_version));
    const char *key = arena_printf(arena, "%" PRId64, row.id);
    Bytes stamp = stamp_of(arena, &row);
    *out = cache_get(arena, services->evidence_cache, key, stamp);
    if (!*out) {
        Arena *memory = arena_new_child(arena);
        Evidence *evidence = ARENA_NEW(memory, Evidence);
        TRY(evaluate_evidence_uncached(memory, services, db, &row, evidence));
        /* The zone's file may be readable next time. */
        if (!evidence->policy.zone_problem) {
            cache_put(services->evidence_cache, key, stamp, evidence, memory);
        }
        *out = evidence;
    }
    return NULL;
}

/* Whoever may read a view can see the names in its SQL anyway. */
static void conceal_names(Arena *arena, const Actor *actor, const Relation *row,
                          const Evidence **evidence)
{
    if (!row->is_view || policy_lists_upstreams(&(*evidence)->policy) ||
        access_allows(actor, PRIVILEGE_READ, target_relation(row))) {
        return;
    }
    Evidence *copy = ARENA_NEW(arena, Evidence);
    *copy = **evidence;
    LIST_EACH (name, &copy->policy.upstreams) {
        copy->conceals_names |= !access_allows(actor, PRIVILEGE_MONITOR, target_named(*name));
    }
    *evidence = copy;
}

Error *evaluate_upstream(Arena *arena, const Services *services, Db *db, const Actor *actor,
                         const Relation *row, const Evidence **out)
{
    TRY(evaluate_evidence(arena, services, db, row, out));
    if (!access_allows(actor, PRIVILEGE_MONITOR, target_relation(row))) {
        *out = evidence_concealed(arena, *out);
    }
    conceal_names(arena, actor, row, out);
    return NULL;
}

Error *evaluate_upstreams(Arena *arena, const Services *services, Db *db, const Actor *actor,
                          const Policy *policy, Upstreams *out)
{
    *out = (Upstreams){0};
    if (policy->upstreams.count == 0) {
        return NULL;
    }
    TRY(db_read_lineage(arena, db, &policy->upstreams, LINEAGE_MAX_TABLES + 1, &out->rows));
    LIST_EACH (row, &out->rows) {
        const Evidence *evidence;
        TRY(evaluate_upstream(arena, services, db, actor, row, &evidence));
        LIST_PUSH(arena, &out->evidence, evidence);
    }
    return NULL;
}

Error *evaluate_lineage(Arena *arena, const Services *services, Db *db, const Actor *actor,
                        Identifier name, const Policy *policy, Lineage *out)
{
    Upstreams upstreams;
    TRY(evaluate_upstreams(arena, services, db, actor, policy, &upstreams));
    Evidence root = {.identifier = name, .policy = *policy};
    *out = lineage_trace(arena, &root, &upstreams.evidence);
    return NULL;
}

Error *evaluate(Arena *arena, const Services *services, Db *db, const Actor *actor,
                const Relation *relation, Evaluation *out)
{
    TRY(evaluate_evidence(arena, services, db, relation, &out->evidence));
    conceal_names(arena, actor, relation, &out->evidence);
    TRY(evaluate_upstreams(arena, services, db, actor, &out->evidence->policy, &out->upstreams));
    out->contract = contract_evaluate(arena, out->evidence, &out->upstreams.evidence,
                                      relation_now_ms(relation));
    return NULL;
}

Error *evaluate_damaged(Arena *arena, const Services *services, Db *db, const Relation *relation,
                        const Error *damage, Contract *out)
{
    Relation blank = {.identifier = relation->identifier,
                      .policy_version = relation->policy_version};
    Evidence *evidence = ARENA_NEW(arena, Evidence);
    TRY(evaluate_evidence_uncached(arena, services, db, &blank, evidence));
    evidence->doubt = (Doubt){"evaluation-failed", damage->message};
    evidence->state = state_start(relation_now_ms(relation));
    *out = contract_by_own_limits(arena, evidence, relation_now_ms(relation));
    return NULL;
}
