/* The catalog's part of lake.h: what server/catalog and server/db do, in memory. */
#include "base/system/tzdata.h"
#include "base/text.h"
#include "freshness/contract/ledger_begin.h"
#include "freshness/contract/successor.h"
#include "freshness/ledger/writers.h"
#include "lake.h"

static void pass_through_text(const Lake *lake, const RecordField *fields, void *record)
{
    if (lake->options.is_stored_as_text) {
        lake_require(
            record_parse(lake->arena, record_to_text(lake->arena, fields, record), fields, record));
    }
}

static Policy policy_of(const Lake *lake, json_t *properties, json_t *taken_over)
{
    PolicyLayers layers = policy_own_layers(lake->arena, properties, taken_over);
    return policy_resolve(lake->arena, tzdata_source(), &layers);
}

Evidence lake_evidence(const Lake *lake)
{
    Evidence evidence = {.identifier = {"sales", "orders"},
                         .state = lake->state,
                         .head_stats = lake->head_stats,
                         .clock_steps = lake->clock_steps};
    if (lake->revision == 0) {
        evidence.state = state_start(lake->now_ms);
    }
    if (!lake->head_stats.inputs_key) {
        record_read(lake->arena, NULL, head_stats_fields, &evidence.head_stats);
    }
    evidence.policy =
        policy_of(lake, evidence.state.properties, evidence.state.predecessor_properties);
    evidence_complete(lake->arena, &evidence);
    return evidence;
}

Contract lake_contract(const Lake *lake)
{
    Evidence *evidence = ARENA_NEW(lake->arena, Evidence);
    *evidence = lake_evidence(lake);
    return contract_evaluate(lake->arena, evidence, &(EvidenceList){0}, lake->now_ms);
}

static LakeEntry *entry_of(const Lake *lake, int64_t snapshot_id)
{
    LIST_EACH (entry, &lake->ledger) {
        if (entry->entry.adds_snapshot && entry->entry.snapshot_id == snapshot_id) {
            return entry;
        }
    }
    return NULL;
}

static Error *find_snapshots(Arena *arena, void *lake, const IdList *ids, KnownSnapshots *out)
{
    *out = (KnownSnapshots){0};
    LIST_EACH (id, ids) {
        const LakeEntry *found = entry_of(lake, *id);
        if (found) {
            LIST_PUSH(arena, out,
                      (KnownSnapshot){*id, found->entry.at_ms, found->progress,
                                      found->entry.evidence, true});
        }
    }
    return NULL;
}

static LedgerRecord begin_record(Lake *lake, const Evidence *before, json_t *properties)
{
    Policy *policy = ARENA_NEW(lake->arena, Policy);
    *policy = policy_of(lake, properties, before->state.predecessor_properties);
    lake->intervals = lake->intervals ? lake->intervals : JSON_OBJECT_IN(lake->arena);
    return ledger_begin(lake->arena, before, lake->intervals, policy,
                        (ChangeOrigin){lake->now_ms, lake->revision + 1, .caller = "loader"});
}

static void append_entry(Lake *lake, const LedgerEntry *entry, int64_t position,
                         const TableState *head)
{
    bool is_own_head = head && head->has_head && head->head_id == entry->snapshot_id;
    Progress progress = entry->progress && !is_own_head ? *entry->progress : lake->state.progress;
    pass_through_text(lake, progress_fields, &progress);
    if (text_equal(entry->kind, "heartbeat")) {
        if (entry->has_snapshot) {
            entry_of(lake, entry->snapshot_id)->progress = progress;
        }
        return;
    }
    bool adds_snapshot = !text_equal(entry->kind, "metadata");
    bool is_on_main = text_equal(field_string_or(entry->details, "ref", NULL), "main") ||
                      field_get(entry->details, "was-main");
    LIST_PUSH(
        lake->arena, &lake->ledger,
        (LakeEntry){{lake->revision, position, entry->at_ms, adds_snapshot, entry->snapshot_id,
                     entry->has_parent, entry->parent_id, adds_snapshot && is_on_main,
                     entry->needs_manifests, progress, head, entry->evidence},
                    entry->kind,
                    json_object_get(field_get(entry->details, "refs-moved"), "main") != NULL,
                    progress});
}

static void swap(Lake *lake, const LedgerRecord *record)
{
    lake->revision++;
    lake->state = record->state;
    lake->awaited_manifests = record->awaits_manifests;
    pass_through_text(lake, table_state_fields, &lake->state);
    TableState *head = ARENA_NEW(lake->arena, TableState);
    *head = lake->state;
    for (size_t i = 0; i < record->entries.count; i++) {
        append_entry(lake, &record->entries.items[i], (int64_t)i,
                     i + 1 == record->entries.count ? head : NULL);
    }
}

static void record_change(Lake *lake, const Metadata *before, const MetadataChange *change,
                          bool is_registration)
{
    Evidence evidence = lake_evidence(lake);
    TableChange facts = {before, change, .source_as_of_ms = NO_TIME,
                         .is_registration = is_registration};
    IdList needed = ledger_snapshots_needed(lake->arena, &evidence.state, change);
    lake_require(find_snapshots(lake->arena, lake, &needed, &facts.known));
    LedgerRecord record =
        begin_record(lake, &evidence, policy_properties(lake->arena, change->metadata->properties));
    ledger_record_commit(lake->arena, &record, &facts);
    lake->metadata = change->metadata;
    swap(lake, &record);
}

void lake_commit(Lake *lake)
{
    if (lake->revision == 0) {
        record_change(lake, NULL, &(MetadataChange){.metadata = lake->metadata}, false);
    }
    MetadataChange change;
    lake_require(updates_apply(lake->arena, lake->updates, lake->metadata,
                               "s3://lake/t/metadata.json", lake->now_ms, &change));
    lake->updates = JSON_ARRAY_IN(lake->arena);
    if (change.metadata != lake->metadata) {
        record_change(lake, lake->metadata, &change, false);
    }
}

void lake_heartbeat(Lake *lake, const char *writer, int64_t watermark_ms)
{
    Evidence evidence = lake_evidence(lake);
    LedgerRecord record = begin_record(lake, &evidence, evidence.state.properties);
    writers_record_heartbeat(lake->arena, &record, writer, watermark_ms);
    swap(lake, &record);
}

Lake *lake_register(const Lake *lake)
{
    Lake *copy = ARENA_NEW(lake->arena, Lake);
    *copy = (Lake){lake->arena, lake->options, lake->now_ms, lake->serial,
                   .updates = JSON_ARRAY_IN(lake->arena)};
    copy->snapshots = lake->snapshots;
    copy->manifests = lake->manifests;
    MetadataChange change = {.metadata = lake->metadata};
    for (size_t i = 0; i < lake->metadata->snapshot_count; i++) {
        LIST_PUSH(lake->arena, &change.added_snapshots, lake->metadata->snapshots[i]);
    }
    record_change(copy, NULL, &change, true);
    return copy;
}

void lake_succeed(Lake *successor, const Lake *predecessor)
{
    Arena *arena = successor->arena;
    Evidence last = lake_evidence(predecessor);
    Evidence before = lake_evidence(successor);
    before.state.predecessor_properties = successor_settings_without(
        arena, successor_settings(arena, &last), before.state.properties, &(TextList){0});
    LedgerRecord record = begin_record(successor, &before, before.state.properties);
    successor_record(arena, &record, &last, last.state.succession_id + 1, NO_TIME);
    ledger_add_head_entry(arena, &record, "metadata", "rename", "loader");
    swap(successor, &record);
    SnapshotEvidence *inherited = ARENA_NEW(arena, SnapshotEvidence);
    *inherited = successor_evidence(&last, predecessor->inherited);
    successor->inherited = inherited;
    successor->history = predecessor->history;
    successor->values = predecessor->values;
}

static Error *list_manifests(Arena *arena, void *lake, const Snapshot *snapshot, ManifestList *out)
{
    const LakeSnapshot *found = lake_snapshot(lake, snapshot->id);
    if (found->manifest_fault) {
        return error_new(arena,
                         text_equal(found->manifest_fault, "closed") ? ERROR_FORBIDDEN
                                                                     : ERROR_NO_SUCH_OBJECT,
                         "its manifest list is %s", found->manifest_fault);
    }
    *out = (ManifestList){0};
    LIST_EACH (manifest, &found->manifests) {
        LIST_PUSH(arena, out, (*manifest)->listed);
    }
    return NULL;
}

static const Manifest *manifest_at(const Lake *lake, const ManifestFile *listed)
{
    int64_t index = 0;
    return text_to_int64(listed->path, &index) ? lake->manifests.items[index] : NULL;
}

static Error *fetch_manifest(Arena *arena, void *self, const ManifestFile *listed, Bytes *out)
{
    Lake *lake = self;
    lake->fetch_count++;
    *out = (Bytes){0};
    return manifest_at(lake, listed)->is_missing
               ? error_new(arena, ERROR_NO_SUCH_OBJECT, "there is no such file")
               : NULL;
}

static Error *visit_manifest(Arena *arena, void *self, Bytes file, const ManifestFile *listed,
                             ManifestVisitor *visit, void *context)
{
    (void)file;
    const Lake *lake = self;
    return manifest_visit(arena, manifest_at(lake, listed), lake->options.layout, visit, context);
}

static Error *find_stats(Arena *arena, void *self, const IdList *keys, StoredStatsList *out)
{
    const Lake *lake = self;
    *out = (StoredStatsList){0};
    LIST_EACH (key, keys) {
        LIST_EACH (stored, &lake->stats) {
            if (stored->key == *key) {
                LIST_PUSH(arena, out, *stored);
            }
        }
    }
    return NULL;
}

static Error *find_commit_times(Arena *arena, void *lake, const IdList *ids, CommitTimeList *out)
{
    *out = (CommitTimeList){0};
    LIST_EACH (id, ids) {
        const LakeEntry *found = entry_of(lake, *id);
        if (found) {
            LIST_PUSH(arena, out, (CommitTime){*id, found->entry.at_ms, found->entry.revision});
        }
    }
    return NULL;
}

static Error *keep_stats(Arena *arena, void *self, int64_t key, const ScanResult *scanned)
{
    (void)arena;
    Lake *lake = self;
    StoredStats stored = {key, scanned->stats};
    stored.stats.future_bounds = (FutureBounds){0};
    LIST_EACH (bound, &scanned->stats.future_bounds) {
        LIST_PUSH(lake->arena, &stored.stats.future_bounds, *bound);
    }
    pass_through_text(lake, manifest_stats_fields, &stored.stats);
    LIST_PUSH(lake->arena, &lake->stats, stored);
    return NULL;
}

static void list_unread_entries(const Lake *lake, ReadingPlan *plan)
{
    LIST_EACH (entry, &lake->ledger) {
        if (entry->entry.revision > plan->after_revision &&
            (entry->entry.adds_snapshot || entry->moves_main)) {
            LIST_PUSH(lake->arena, &plan->entries, entry->entry);
        }
    }
    if (plan->entries.count > plan->entry_limit) {
        plan->entries.items += plan->entries.count - plan->entry_limit;
        plan->entries.count = plan->entry_limit;
    }
}

static void update_entry(const Lake *lake, const EntryUpdate *update)
{
    LIST_EACH (entry, &lake->ledger) {
        if (entry->entry.revision != update->revision ||
            entry->entry.position != update->position) {
            continue;
        }
        entry->kind = update->kind ? update->kind : entry->kind;
        if (update->evidence) {
            SnapshotEvidence *stored = ARENA_NEW(lake->arena, SnapshotEvidence);
            *stored = *update->evidence;
            pass_through_text(lake, snapshot_evidence_fields, stored);
            entry->entry.evidence = stored;
        }
    }
}

static bool is_asked_for(const ValueQuery *query, const ValueState *value)
{
    LIST_EACH (key, &query->manifest_keys) {
        if (value->is_promised && *key == value->manifest_key) {
            return true;
        }
    }
    return query->wants_all || text_list_contains(&query->labels, value->label);
}

static Error *find_values(Arena *arena, void *self, const ValueQuery *query, ValueStates *out,
                          ValueStates *out_others)
{
    Lake *lake = self;
    *out = (ValueStates){0};
    *out_others = (ValueStates){0};
    LIST_EACH (stored, &lake->values) {
        ValueState value = *stored;
        lake_require(record_parse(arena, record_to_text(arena, value_state_fields, stored),
                                  value_state_fields, &value));
        ValueStates *list = is_asked_for(query, stored) ? out : out_others;
        LIST_PUSH(arena, list, value);
    }
    lake->values_read = out->count;
    return NULL;
}

static void write_values(Lake *lake, const ReadingResult *result)
{
    ValueStates values = result->value_changes.values;
    TextList written = {0};
    LIST_EACH (value, &values) {
        LIST_PUSH(lake->arena, &written, value->label);
    }
    LIST_EACH (old, result->value_changes.replaces_all ? &(ValueStates){0} : &lake->values) {
        if (!text_list_contains(&written, old->label)) {
            LIST_PUSH(lake->arena, &values, *old);
        }
    }
    lake->values = values;
    lake->counted = (StoredStatsList){0};
    LIST_EACH (key, &result->snapshot_stats.keys) {
        LIST_PUSH(lake->arena, &lake->counted, (StoredStats){.key = *key});
    }
}

void lake_read(Lake *lake)
{
    Arena *arena = lake->arena;
    Evidence evidence = lake_evidence(lake);
    ManifestSource source = {lake,       list_manifests,    fetch_manifest, visit_manifest,
                             find_stats, find_commit_times, find_snapshots, keep_stats};
    ManifestReader reader = manifest_reader_new(arena, source, lake->metadata, &evidence.state,
                                                &evidence.policy, lake->now_ms);
    if (!lake->head_stats.inputs_key && !lake->inherited) {
        record_read(arena, NULL, event_history_fields, &lake->history);
    }
    ReadingPlan plan = reading_plan(
        &reader, (TableToRead){&evidence.state, &evidence.policy, &evidence.head_stats},
        lake->revision, lake->inherited, &lake->history);
    list_unread_entries(lake, &plan);
    plan.values = (ValueSource){lake, find_values, 1, &lake->counted};
    ReadingResult result;
    lake_require(evidence_read(&reader, &plan, &lake->history, &result));
    if (result.head_stats.unreadable_count == 0) {
        write_values(lake, &result);
    }
    lake->head_stats = result.head_stats;
    lake->inherited = NULL;
    pass_through_text(lake, head_stats_fields, &lake->head_stats);
    pass_through_text(lake, event_history_fields, &lake->history);
    LIST_EACH (update, &result.updates) {
        update_entry(lake, update);
    }
}
