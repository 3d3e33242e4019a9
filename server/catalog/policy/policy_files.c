/* A file is first tried in a transaction that is rolled back, which shows cycles and the statuses
 * that would change. That takes a while, and holds up no commit. It is then applied in a short one.
 */
#include "catalog/policy/policy_files.h"

#include "base/system/tzdata.h"
#include "base/text.h"
#include "catalog/operations/scan.h"
#include "catalog/policy/policies.h"
#include "catalog/policy/policy_trial.h"
#include "catalog/write/permissions.h"
#include "db/catalog/namespaces.h"
#include "db/freshness/policies.h"
#include "db/freshness/table_policies.h"
#include "freshness/policy/named_policy.h"

enum {
    MAX_TABLE_POLICIES = 100000
};

/* A table's entry outlives the table, and so is the business of its namespace. */
static Target target_of(Arena *arena, const FileEntry *entry)
{
    return entry->section == SECTION_POLICIES ? WHOLE_CATALOG
           : entry->section == SECTION_NAMESPACES
               ? target_namespace(entry->key)
               : target_namespace(namespace_parent(arena, entry->key));
}

static Privilege privilege_to_change(const FileEntry *entry)
{
    return entry->section == SECTION_POLICIES ? PRIVILEGE_ADMIN : PRIVILEGE_WRITE;
}

static bool may_read(Arena *arena, const Actor *actor, const FileEntry *entry)
{
    static const Privilege needs[] = {PRIVILEGE_ADMIN, PRIVILEGE_READ, PRIVILEGE_MONITOR};
    return access_allows(actor, needs[entry->section], target_of(arena, entry));
}

static Error *read_present(Arena *arena, Db *db, const char *namespace_name, FileEntries *out)
{
    *out = (FileEntries){0};
    json_t *documents = NULL;
    TRY(namespace_name ? NULL : db_read_named_policies(arena, db, &documents));
    for (size_t i = 0; i < json_array_size(documents); i++) {
        json_t *document = json_array_get(documents, i);
        FileEntry entry = {SECTION_POLICIES, field_string_or(document, "name", ""),
                           .document = document};
        TRY(policy_read_request(arena, field_get(document, "settings"), &entry.properties,
                                &(TextList){0}));
        LIST_PUSH(arena, out, entry);
    }
    TRY(db_read_namespace_policies(arena, db, namespace_name, out));
    TRY(db_read_table_policies(arena, db, namespace_name, out));
    file_entries_sort(out);
    return NULL;
}

/* Without the settings that are ignored, which would keep the file from being applied. */
static void add_in_force(Arena *arena, const FileEntry *entry, json_t *beneath, FileEntries *out)
{
    SCRATCH_ARENA(scratch);
    const char *from = entry->section == SECTION_TABLES ? POLICY_FROM_TABLE : "";
    PolicyLayers layers = {0};
    LIST_PUSH(scratch, &layers, (PolicyLayer){from, entry->properties});
    LIST_PUSH(scratch, &layers, (PolicyLayer){from, beneath});
    Policy policy = policy_resolve(scratch, tzdata_source(), &layers);
    if (policy.settings.count == 0 && !entry->document) {
        return;
    }
    FileEntry kept = *entry;
    kept.properties = JSON_OBJECT_IN(arena);
    LIST_EACH (setting, &policy.settings) {
        json_put_string(kept.properties, setting->key, setting->value);
    }
    if (policy.stale_after_ms != NO_TIME && policy.warn_after_ms > policy.stale_after_ms) {
        json_put_string(kept.properties, "warn-after", "off");
    }
    LIST_PUSH(arena, out, kept);
}

Error *catalog_export_policies(Arena *arena, Db *db, const Actor *actor, const char *namespace_name,
                               json_t **out)
{
    FileEntries present;
    TRY(read_present(arena, db, namespace_name, &present));
    FileEntries tables = {0};
    TRY(db_read_own_policies(arena, db, namespace_name, &tables));
    file_entries_sort(&tables);
    FileEntries entries = {0};
    LIST_EACH (entry, &present) {
        const FileEntry *own = file_entries_find(&tables, entry->section, entry->key);
        if (may_read(arena, actor, entry)) {
            add_in_force(arena, entry, own ? own->properties : NULL, &entries);
        }
    }
    LIST_EACH (own, &tables) {
        if (may_read(arena, actor, own) && !file_entries_find(&present, own->section, own->key)) {
            add_in_force(arena, own, NULL, &entries);
        }
    }
    *out = policy_file_write(arena, &entries);
    return NULL;
}

static Error *check_place(Arena *arena, const Actor *actor, const ApplyRequest *request,
                          const FileEntries *present, const FileEntry *entry)
{
    Target target = target_of(arena, entry);
    const char *scope = request->namespace_name;
    if (scope && (entry->section == SECTION_POLICIES ||
                  !namespace_contains(scope, target.identifier.namespace_name))) {
        return BAD_REQUEST(arena, "it is not within namespace %s, to which this file is confined",
                           namespace_display(arena, scope));
    }
    /* Also if it changes nothing, or the answer would tell what is set there. */
    TRY(access_require(arena, actor, privilege_to_change(entry), target));
    if (identifier_is_reserved(target.identifier)) {
        return BAD_REQUEST(arena, "\"" RESERVED_NAMESPACE "\" is reserved for the catalog itself");
    }
    return entry->section == SECTION_NAMESPACES &&
                   !file_entries_find(present, entry->section, entry->key)
               ? BAD_REQUEST(
                     arena,
                     "there is no such namespace; create it first, or cover it with a named policy")
               : NULL;
}

static Error *check_permissions(Arena *arena, const Actor *actor, const EntryChange *change)
{
    json_t *before = change->before ? change->before->properties : NULL;
    json_t *after = change->entry->properties;
    TRY(permissions_check_maintenance(arena, actor, target_of(arena, change->entry), before,
                                      after));
    Policy policy = policy_of_table_alone(arena, tzdata_source(), after);
    return permissions_check_upstreams(arena, actor, before, &policy.upstreams);
}

static Error *first_problem(Arena *arena, const FileProblems *problems)
{
    if (problems->count == 0) {
        return NULL;
    }
    const FileProblem *first = &problems->first.items[0];
    return error_new(
        arena, error_is(first->error, ERROR_FORBIDDEN) ? ERROR_FORBIDDEN : ERROR_BAD_REQUEST,
        "cannot apply the policies: %s: %s%s",
        text_shorten(arena, text_join(arena, &first->path, " > "), 300), first->error->message,
        problems->count > 1 ? ", and there are more problems" : "");
}

static Error *plan(Arena *arena, Db *transaction, const Actor *actor, const ApplyRequest *request,
                   ApplyResult *result)
{
    TRY(db_lock_policy_files(arena, transaction));
    FileEntries *present = ARENA_NEW(arena, FileEntries);
    TRY(read_present(arena, transaction, request->namespace_name, present));
    LIST_EACH (entry, &result->wanted) {
        SCRATCH_ARENA(scratch);
        file_problems_add(arena, &result->problems, entry, NULL,
                          check_place(scratch, actor, request, present, entry));
    }
    TRY(first_problem(arena, &result->problems));
    EntryChanges unlisted;
    result->changes = policy_file_compare(arena, present, &result->wanted, &unlisted);
    result->unlisted = (EntryChanges){0};
    LIST_EACH (removal, &unlisted) {
        EntryChanges *list = request->prunes ? &result->changes : &result->unlisted;
        if (access_allows(actor, privilege_to_change(removal->entry),
                          target_of(arena, removal->entry))) {
            LIST_PUSH(arena, list, *removal);
        }
    }
    LIST_EACH (change, &result->changes) {
        SCRATCH_ARENA(scratch);
        file_problems_add(arena, &result->problems, change->entry, NULL,
                          check_permissions(scratch, actor, change));
    }
    return first_problem(arena, &result->problems);
}

static Error *write_namespace_policy(Arena *arena, Db *transaction, const FileEntry *entry)
{
    json_t *before;
    TRY(db_lock_namespace(arena, transaction, entry->key, &before));
    json_t *after = JSON_OBJECT_IN(arena);
    const char *key;
    json_t *value;
    json_object_foreach (before, key, value) {
        if (!text_after(key, POLICY_PREFIX)) {
            json_put(after, key, value);
        }
    }
    json_object_update(after, entry->properties);
    return db_update_namespace(arena, transaction, &(Namespace){entry->key, after, NULL});
}

static Error *write_named_policies(Arena *arena, Db *transaction, const EntryChanges *changes)
{
    LIST_EACH (change, changes) {
        const FileEntry *entry = change->entry;
        if (entry->section == SECTION_POLICIES) {
            TRY(change->is_removal
                    ? db_delete_named_policy(arena, transaction, entry->key, &(bool){false})
                    : db_put_named_policy(arena, transaction, entry->key, entry->document, true));
        }
    }
    return named_policies_check_count(arena, transaction);
}

static TablePolicy table_policy_of(Arena *arena, const FileEntry *entry)
{
    TablePolicy row = {.properties = entry->properties};
    identifier_from_key(arena, entry->key, &row.table);
    if (field_get(entry->properties, POLICY_PREFIX "upstreams")) {
        IdentifierList *upstreams = ARENA_NEW(arena, IdentifierList);
        *upstreams = policy_of_table_alone(arena, tzdata_source(), entry->properties).upstreams;
        row.upstreams = upstreams;
    }
    return row;
}

/* Locks are taken in the order of the other changes: namespaces, the version, named policies. */
static Error *write_changes(Arena *arena, Db *transaction, const EntryChanges *changes,
                            bool is_trial)
{
    TablePolicies tables = {0};
    TextList keys = {0};
    bool has_named = false;
    LIST_EACH (change, changes) {
        const FileEntry *entry = change->entry;
        has_named |= entry->section == SECTION_POLICIES;
        LIST_PUSH(arena, &keys, entry->key);
        TRY(entry->section == SECTION_NAMESPACES ? write_namespace_policy(arena, transaction, entry)
                                                 : NULL);
        if (entry->section == SECTION_TABLES) {
            LIST_PUSH(arena, &tables, table_policy_of(arena, entry));
        }
    }
    TRY(is_trial    ? NULL
        : has_named ? db_note_policy_change(arena, transaction, NULL)
                    : db_note_policy_changes(arena, transaction, &keys));
    TRY(has_named ? write_named_policies(arena, transaction, changes) : NULL);
    TRY(tables.count > 0 ? db_put_table_policies(arena, transaction, &tables) : NULL);
    int64_t count;
    TRY(db_count_table_policies(arena, transaction, &count));
    return count > MAX_TABLE_POLICIES
               ? BAD_REQUEST(
                     arena, "at most %s tables may have an entry; give them a named policy instead",
                     text_from_count(arena, MAX_TABLE_POLICIES))
               : NULL;
}

static Error *try_changes(Arena *arena, Db *db, const Actor *actor, const ApplyRequest *request,
                          Trial *trial, ApplyResult *result)
{
    TRANSACTION(transaction);
    TRY(db_begin(arena, db, &transaction));
    TRY(plan(arena, transaction, actor, request, result));
    if (result->changes.count == 0) {
        return NULL;
    }
    TRY(trial_note_before(arena, trial, transaction));
    TRY(write_changes(arena, transaction, &result->changes, true));
    return trial_note_after(arena, trial, transaction);
}

Error *catalog_apply_policies(Arena *arena, const Services *services, Db *db, const Actor *actor,
                              const ApplyRequest *request, ApplyResult *out)
{
    *out = (ApplyResult){0};
    out->wanted = policy_file_read(arena, tzdata_source(), request->file, &out->problems);
    TRY(first_problem(arena, &out->problems));
    AUTO(share_release) Share place = {0};
    TRY(scan_take_place(arena, services, &place));
    TRY(db_read_own_policies(arena, db, request->namespace_name, &out->tables));
    file_entries_sort(&out->tables);
    Trial *trial = trial_new(arena, services, actor, out);
    TRY(try_changes(arena, db, actor, request, trial, out));
    TRY(trial_finish(arena, trial, db));
    TRY(first_problem(arena, &out->problems));
    if (request->is_dry_run || out->changes.count == 0) {
        return NULL;
    }
    TRANSACTION(transaction);
    TRY(db_begin(arena, db, &transaction));
    TRY(plan(arena, transaction, actor, request, out));
    TRY(write_changes(arena, transaction, &out->changes, false));
    return request_commit(arena, actor, transaction, 0, NULL);
}
