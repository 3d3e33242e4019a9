#include "catalog/policy/policy_trial.h"

#include "base/system/clock.h"
#include "base/system/tzdata.h"
#include "base/text.h"
#include "catalog/operations/scan.h"
#include "catalog/read/evaluate.h"
#include "catalog/read/metadata_file.h"
#include "freshness/ledger/event_time.h"
#include "freshness/manifests/tracked_fields.h"
#include "iceberg/id_map.h"

#define COLUMN_KEY POLICY_PREFIX "event-time-column"
#define FIELD_KEY POLICY_PREFIX "partition-by"
#define TRIAL_CACHE_BYTES (8 * MIB)
/* Each schema is a read from storage. A mistake in one that is left out raises `invalid-policy`. */
#define SCHEMA_CHECKS_MS (20 * SECOND_MS)

typedef struct {
    Status before;
    bool was_pending;
    bool has_moved; /* By itself, since the trial began. */
} Seen;

struct Trial {
    Arena *arena;
    const Services *services;
    const Actor *actor;
    ApplyResult *result;
    LIST_OF(Seen) seen;
    IdMap positions;
};

Trial *trial_new(Arena *arena, const Services *services, const Actor *actor, ApplyResult *result)
{
    Trial *trial = ARENA_NEW(arena, Trial);
    *trial = (Trial){arena, services, actor, .result = result};
    return trial;
}

/* What the transaction sees must not reach the cache that answers everybody else. */
static Services services_apart(Arena *arena, const Services *services)
{
    Services apart = *services;
    apart.evidence_cache = cache_new(arena, TRIAL_CACHE_BYTES);
    apart.clock = clock_watch_new(arena);
    return apart;
}

static Seen *find_seen(const Trial *trial, Identifier table)
{
    size_t position = id_map_get(&trial->positions, identifier_digest(table));
    return position < trial->seen.count ? &trial->seen.items[position] : NULL;
}

static void visit_before(Arena *arena, void *context, Identifier table, const Contract *contract)
{
    (void)arena;
    Trial *trial = context;
    id_map_put(trial->arena, &trial->positions, identifier_digest(table), trial->seen.count);
    LIST_PUSH(trial->arena, &trial->seen, (Seen){contract->status, contract->is_pending, false});
}

Error *trial_note_before(Arena *arena, Trial *trial, Db *transaction)
{
    SCRATCH_ARENA(scratch);
    Services apart = services_apart(scratch, trial->services);
    return error_copy(arena, scan_contracts(scratch, &apart, transaction, trial->actor, NULL,
                                            visit_before, trial));
}

static void visit_after(Arena *arena, void *context, Identifier table, const Contract *contract)
{
    (void)arena;
    Trial *trial = context;
    Arena *memory = trial->arena;
    const Seen *seen = find_seen(trial, table);
    trial->result->reread_count += seen && contract->is_pending && !seen->was_pending;
    if (seen && seen->before != contract->status) {
        Identifier name = {arena_strdup(memory, table.namespace_name),
                           arena_strdup(memory, table.name)};
        LIST_PUSH(
            memory, &trial->result->statuses,
            (StatusChange){name, seen->before, contract->status,
                           contract->warning ? arena_strdup(memory, contract->warning) : NULL});
    }
}

static Error *check_cycle(Arena *arena, const Services *services, Db *db, const Actor *actor,
                          const FileEntry *entry, Error **out_problem)
{
    Identifier table;
    identifier_from_key(arena, entry->key, &table);
    Policy policy = policy_of_table_alone(arena, tzdata_source(), entry->properties);
    Lineage lineage;
    TRY(evaluate_lineage(arena, services, db, actor, table, &policy, &lineage));
    *out_problem =
        lineage.leads_back ? BAD_REQUEST(arena, "it would form a cycle (%s)", lineage.cycle) : NULL;
    return NULL;
}

Error *trial_note_after(Arena *arena, Trial *trial, Db *transaction)
{
    SCRATCH_ARENA(memory);
    Services apart = services_apart(memory, trial->services);
    LIST_EACH (change, &trial->result->changes) {
        SCRATCH_ARENA(scratch);
        Error *problem = NULL;
        if (entry_change_sets(change, POLICY_PREFIX "upstreams")) {
            TRY(error_copy(arena, check_cycle(scratch, &apart, transaction, trial->actor,
                                              change->entry, &problem)));
        }
        file_problems_add(arena, &trial->result->problems, change->entry, "upstreams", problem);
    }
    return error_copy(
        arena, scan_contracts(memory, &apart, transaction, trial->actor, NULL, visit_after, trial));
}

static void visit_again(Arena *arena, void *context, Identifier table, const Contract *contract)
{
    (void)arena;
    Seen *seen = find_seen(context, table);
    if (seen) {
        seen->has_moved = seen->before != contract->status;
    }
}

/* A commit or a limit may have changed a status meanwhile, which is not the file's doing. */
static Error *drop_own_moves(Arena *arena, Trial *trial, Db *db)
{
    StatusChanges *statuses = &trial->result->statuses;
    TRY(scan_contracts(arena, trial->services, db, trial->actor, NULL, visit_again, trial));
    size_t kept = 0;
    LIST_EACH (change, statuses) {
        if (!find_seen(trial, change->table)->has_moved) {
            statuses->items[kept++] = *change;
        }
    }
    statuses->count = kept;
    return NULL;
}

/* A table that cannot be read says so in its contract, and keeps nobody from setting its limits. */
static void check_schema(Arena *arena, const Trial *trial, Db *db, const EntryChange *change)
{
    const FileEntry *entry = change->entry;
    FileProblems *problems = &trial->result->problems;
    Identifier table;
    identifier_from_key(arena, entry->key, &table);
    Relation row;
    MetadataFile file;
    const Evidence *evidence;
    if (db_read_relation(arena, db, table, false, &row) || row.is_view ||
        metadata_file_load(arena, trial->services, &row, &file) ||
        evaluate_evidence(arena, trial->services, db, &row, &evidence)) {
        trial->result->unchecked_count++;
        return;
    }
    PolicyLayers layers = evidence->policy.layers;
    PolicyLayers next = policy_own_layers(arena, entry->properties, NULL);
    LIST_EACH (layer, &layers) {
        LIST_PUSH(arena, &next, *layer);
    }
    Policy policy = policy_resolve(arena, tzdata_source(), &next);
    if (entry_change_sets(change, COLUMN_KEY)) {
        file_problems_add(
            trial->arena, problems, entry, COLUMN_KEY,
            event_time_column(arena, file.table, &evidence->state, &policy, &(EventTimeColumn){0}));
    }
    if (entry_change_sets(change, FIELD_KEY) && policy.partition_by) {
        file_problems_add(
            trial->arena, problems, entry, FIELD_KEY,
            tracked_field_find(arena, file.table, policy.partition_by, &(PartitionField){0}));
    }
}

Error *trial_finish(Arena *arena, Trial *trial, Db *db)
{
    ApplyResult *result = trial->result;
    TRY(result->statuses.count > 0 ? drop_own_moves(arena, trial, db) : NULL);
    int64_t deadline_ms = clock_monotonic_ms() + SCHEMA_CHECKS_MS;
    LIST_EACH (change, &result->changes) {
        if (!(entry_change_sets(change, COLUMN_KEY) || entry_change_sets(change, FIELD_KEY)) ||
            !file_entries_find(&result->tables, change->entry->section, change->entry->key)) {
            continue;
        }
        SCRATCH_ARENA(scratch);
        if (clock_monotonic_ms() < deadline_ms) {
            check_schema(scratch, trial, db, change);
        } else {
            result->unchecked_count++;
        }
    }
    return NULL;
}
