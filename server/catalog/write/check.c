/* What is checked of new metadata before anything is written. */
#include "catalog/write/kinds.h"

#include "base/system/tzdata.h"
#include "base/text.h"
#include "catalog/read/evaluate.h"
#include "catalog/read/owned_locations.h"
#include "catalog/read/past.h"
#include "catalog/write/permissions.h"
#include "db/freshness/ledger.h"
#include "freshness/contract/successor.h"
#include "freshness/ledger/event_time.h"
#include "freshness/manifests/tracked_fields.h"
#include "iceberg/metadata/metadata_name.h"

/* What a registered file brings along blocks nothing: it raises a finding instead. */
static bool sets_anew(const PendingChange *pending, const char *key)
{
    const char *value = field_string_or(pending->properties, key, NULL);
    const json_t *before = pending->before ? pending->evidence.state.properties : NULL;
    return !pending->registered_file && value &&
           !text_equal(value, field_string_or(before, key, NULL));
}

static Error *read_evidence(Arena *arena, const Services *services, Db *db, PendingChange *pending)
{
    Relation *relation = &pending->relation;
    if (pending->row == ROW_IS_NEW) {
        TRY(clock_watch_check(arena, services->clock, db, relation, &relation->policy_version));
        TRY(evaluate_evidence_uncached(arena, services, db, relation, &pending->evidence));
        pending->evidence.state = state_start(relation->now_ms);
    } else {
        const Evidence *evidence;
        TRY(evaluate_evidence(arena, services, db, relation, &evidence));
        pending->evidence = *evidence;
    }
    /* A recovered table may have got its name from the journal. */
    bool may_be_successor =
        pending->row != ROW_EXISTS || (pending->kind == CHANGE_RECOVERY && !relation->is_dropped);
    return may_be_successor ? takeover_find(arena, services, db, relation, &pending->evidence.state,
                                            &pending->takeover)
                            : NULL;
}

static bool are_equal(const json_t *a, const json_t *b)
{
    return a ? json_equal(a, b) : !b;
}

/* NULL if none is left. */
static json_t *next_overrides(Arena *arena, const PendingChange *pending)
{
    json_t *before = pending->evidence.state.overrides;
    if (!before && !pending->new_overrides) {
        return NULL;
    }
    json_t *after = before ? json_own(arena, json_copy(before)) : JSON_OBJECT_IN(arena);
    LIST_EACH (key, &pending->named_properties) {
        json_object_del(after, *key);
    }
    if (pending->new_overrides) {
        json_object_update(after, pending->new_overrides);
    }
    return json_object_size(after) > 0 ? after : NULL;
}

static Error *resolve_policy(Arena *arena, const Services *services, Db *db, const Actor *actor,
                             PendingChange *pending)
{
    TRY(read_evidence(arena, services, db, pending));
    TableState *before = &pending->evidence.state;
    const Relation *row = &pending->relation;
    if (row->is_view) {
        change_read_view(arena, services, actor, row, pending->after.view, &before->learned);
    }
    TableState after = {.learned = before->learned,
                        .overrides = next_overrides(arena, pending),
                        .followed_in =
                            row->last_poll
                                ? namespace_levels(arena, row->identifier.namespace_name).items[0]
                                : NULL};
    state_take_properties(arena, &after, pending->after.properties);
    pending->properties = after.properties;
    TRY(row->last_poll && !pending->registered_file && after.overrides
            ? policy_check_change(arena, tzdata_source(), before->overrides, after.overrides, false)
            : NULL);
    after.predecessor_properties = successor_settings_without(
        arena, before->predecessor_properties, after.properties, &pending->named_properties);
    bool is_same = pending->row == ROW_EXISTS && pending->kind != CHANGE_RECOVERY &&
                   !row->is_view && are_equal(after.properties, before->properties) &&
                   are_equal(after.source_properties, before->source_properties) &&
                   are_equal(after.predecessor_properties, before->predecessor_properties);
    before->predecessor_properties = after.predecessor_properties;
    before->overrides = after.overrides;
    before->followed_in = after.followed_in;
    if (is_same) {
        pending->policy = pending->evidence.policy;
        return NULL;
    }
    if (!pending->registered_file) {
        TRY(policy_check_change(arena, tzdata_source(),
                                pending->before ? pending->before->properties : NULL,
                                pending->after.properties, false));
    }
    return evaluate_policy(arena, services, db, &pending->relation, &after, &pending->policy);
}

static Error *trace_upstreams(Arena *arena, const Services *services, Db *db, const Actor *actor,
                              PendingChange *pending)
{
    Lineage lineage;
    TRY(evaluate_lineage(arena, services, db, actor, pending->relation.identifier, &pending->policy,
                         &lineage));
    if (lineage.leads_back && sets_anew(pending, POLICY_PREFIX "upstreams")) {
        return BAD_REQUEST(arena,
                           "cannot set " POLICY_PREFIX "upstreams: it would form a cycle (%s)",
                           lineage.cycle);
    }
    /* Nobody knows what the upstreams held when a registered snapshot was written. */
    pending->facts.source_as_of_ms =
        pending->registered_file ? NO_TIME : lineage_source_as_of_ms(&lineage);
    LIST_EACH (step, &pending->steps) {
        SCRATCH_ARENA(scratch);
        TRY(lineage.upstreams.count > 0
                ? error_copy(arena, recall_source_as_of(
                                        scratch, services, db, &pending->relation, &pending->policy,
                                        step->at_ms, &(SnapshotReads){0}, &step->source_as_of_ms))
                : NULL);
    }
    return NULL;
}

/* Also those that it adds, in case the source has had them before. */
static IdList snapshots_of_steps(Arena *arena, const PollSteps *steps)
{
    IdList ids = {0};
    LIST_EACH (step, steps) {
        IdList needed = ledger_snapshots_needed(arena, &(TableState){0}, &step->change);
        LIST_EACH (id, &needed) {
            LIST_PUSH(arena, &ids, *id);
        }
        LIST_EACH (snapshot, &step->change.added_snapshots) {
            LIST_PUSH(arena, &ids, snapshot->id);
        }
    }
    return ids;
}

static Error *read_known_snapshots(Arena *arena, Db *db, PendingChange *pending)
{
    IdList ids = {0};
    if (pending->steps.count > 0) {
        ids = snapshots_of_steps(arena, &pending->steps);
    } else if (pending->registered_file) {
        LIST_EACH (snapshot, &pending->change.added_snapshots) {
            LIST_PUSH(arena, &ids, snapshot->id);
            if (snapshot->has_parent &&
                !metadata_snapshot(pending->after.table, snapshot->parent_id)) {
                LIST_PUSH(arena, &ids, snapshot->parent_id);
            }
        }
    } else if (pending->row != ROW_IS_NEW) {
        ids = ledger_snapshots_needed(arena, &pending->evidence.state, &pending->change);
    }
    /* A source may give its table the UUID of one of ours. */
    return db_read_snapshots(arena, db, &pending->relation, &ids,
                             pending->registered_file && !pending->relation.last_poll,
                             &pending->facts.known);
}

Error *change_check(Arena *arena, const Services *services, Db *db, const Actor *actor,
                    PendingChange *pending)
{
    if (pending->row == ROW_IS_NEW && pending->after.uuid) {
        pending->relation.uuid = pending->after.uuid;
    }
    pending->facts =
        (TableChange){.before = pending->before ? pending->before->table : NULL,
                      .change = &pending->change,
                      .is_registration = kind_rules(pending->kind)->is_dated_by_writers,
                      .is_followed = pending->kind == CHANGE_FOLLOW,
                      .is_undrop = pending->kind == CHANGE_UNDROP,
                      .is_recovery = pending->kind == CHANGE_RECOVERY,
                      .written_by_ms = pending->kind == CHANGE_RECOVERY
                                           ? metadata_file_time_ms(pending->registered_file)
                                           : NO_TIME};
    const Relation *row = &pending->relation;
    if (!row->last_poll) {
        TRY(locations_claim(arena, services, storage_of(services, row), pending->before,
                            &pending->after, &pending->prefixes));
    } else if (pending->registered_file) {
        pending->prefixes = locations_of_followed(arena, services, row, &pending->after);
    }
    TRY(resolve_policy(arena, services, db, actor, pending));
    TRY(permissions_check_change(arena, services, db, actor, pending));
    TRY(trace_upstreams(arena, services, db, actor, pending));
    if (!pending->after.table) {
        return NULL;
    }
    if (sets_anew(pending, POLICY_PREFIX "event-time-column")) {
        EventTimeColumn column;
        TRY(event_time_column(arena, pending->after.table, &pending->evidence.state,
                              &pending->policy, &column));
    }
    if (sets_anew(pending, POLICY_PREFIX "partition-by") && pending->policy.partition_by) {
        PartitionField field;
        TRY_IN(
            arena,
            tracked_field_find(arena, pending->after.table, pending->policy.partition_by, &field),
            "cannot set " POLICY_PREFIX "partition-by");
    }
    return read_known_snapshots(arena, db, pending);
}
