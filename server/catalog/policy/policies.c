#include "catalog/policy/policies.h"

#include "base/system/tzdata.h"
#include "base/text.h"
#include "catalog/operations/commit.h"
#include "catalog/read/evaluate.h"
#include "catalog/write/change.h"
#include "db/freshness/policies.h"
#include "freshness/policy/named_policy.h"

/* Every table is matched against every one. */
enum {
    MAX_NAMED_POLICIES = 1000
};

static void add_update(Arena *arena, json_t *updates, const char *action, const char *key,
                       json_t *value)
{
    json_t *update = JSON_OBJECT_IN(arena);
    json_put_string(update, "action", action);
    json_put(update, key, value);
    json_push(updates, update);
}

typedef struct {
    Identifier table;
    json_t *properties;
    const TextList *removals;
    Relation *out;
} Overriding;

/* A followed table's metadata is its source's, so its policy is kept in its state. */
static Error *attempt_override(Arena *arena, const Services *services, Db *db, const Actor *actor,
                               void *context)
{
    const Overriding *overriding = context;
    Loaded table;
    TRY(catalog_load_for_change(arena, services, db, actor, overriding->table, false, &table));
    PendingChange pending = {CHANGE_POLL,
                             table.relation,
                             .before = &table.metadata_file,
                             .after = table.metadata_file,
                             .change.metadata = table.metadata_file.table,
                             .named_properties = *overriding->removals,
                             .new_overrides = overriding->properties};
    TRY(changes_apply(arena, services, db, actor, &pending, 1));
    *overriding->out = pending.relation;
    return NULL;
}

/* The table's own value would have no effect. */
static Error *check_not_in_file(Arena *arena, const Services *services, Db *db, const Actor *actor,
                                Identifier table, json_t *properties)
{
    Relation row;
    TRY(catalog_find(arena, services, db, actor, table, false, &row));
    const Evidence *evidence;
    TRY(evaluate_evidence(arena, services, db, &row, &evidence));
    const char *key;
    json_t *value;
    json_object_foreach (policy_layer_properties(&evidence->policy, POLICY_FROM_FILE), key, value) {
        if (field_get(properties, key) && !json_equal(field_get(properties, key), value)) {
            return BAD_REQUEST(arena,
                               "cannot set %s: a policy file sets it to \"%s\"; change it there, "
                               "and apply the file",
                               key, text_shorten(arena, json_string_value(value), 100));
        }
    }
    return NULL;
}

Error *catalog_set_policy(Arena *arena, const Services *services, Db *db, const Actor *actor,
                          Identifier table, json_t *settings, Relation *out)
{
    json_t *properties;
    TextList removals;
    TRY(policy_read_request(arena, settings, &properties, &removals));
    TRY(check_not_in_file(arena, services, db, actor, table, properties));
    if (warehouse_of(services, table.namespace_name)->is_followed) {
        return change_with_retries(arena, services, db, actor, &table, 1, attempt_override,
                                   &(Overriding){table, properties, &removals, out});
    }
    json_t *keys = JSON_ARRAY_IN(arena);
    LIST_EACH (key, &removals) {
        json_push_string(keys, *key);
    }
    TableCommit commit = {table, JSON_ARRAY_IN(arena), JSON_ARRAY_IN(arena), NULL};
    add_update(arena, commit.updates, "remove-properties", "removals", keys);
    add_update(arena, commit.updates, "set-properties", "updates", properties);
    Loaded committed;
    TRY(catalog_commit(arena, services, db, actor, &commit, 1, &committed));
    *out = committed.relation;
    return NULL;
}

Error *named_policies_check_count(Arena *arena, Db *transaction)
{
    json_t *all;
    TRY(db_read_named_policies(arena, transaction, &all));
    return json_array_size(all) > MAX_NAMED_POLICIES
               ? BAD_REQUEST(arena, "there may be at most %d named policies", MAX_NAMED_POLICIES)
               : NULL;
}

Error *catalog_put_named_policy(Arena *arena, Db *db, const Actor *actor, const char *name,
                                json_t *request, bool may_replace, json_t **out)
{
    TRY(access_require_admin(arena, actor));
    NamedPolicy policy;
    TRY(named_policy_read_new(arena, tzdata_source(), name, request, &policy));
    *out = policy.document;
    TRANSACTION(transaction);
    TRY(db_begin(arena, db, &transaction));
    TRY(db_note_policy_change(arena, transaction, NULL));
    TRY(db_put_named_policy(arena, transaction, name, policy.document, may_replace));
    TRY(named_policies_check_count(arena, transaction));
    return request_commit(arena, actor, transaction, 0, NULL);
}

static Error *no_such_policy(Arena *arena, const char *name)
{
    return error_new(arena, ERROR_NO_SUCH_OBJECT, "there is no policy \"%s\"",
                     text_shorten(arena, name, NAME_MAX_BYTES));
}

Error *catalog_read_named_policy(Arena *arena, Db *db, const Actor *actor, const char *name,
                                 json_t **out)
{
    TRY(access_require_admin(arena, actor));
    json_t *all;
    TRY(db_read_named_policies(arena, db, &all));
    size_t index;
    json_array_foreach (all, index, *out) {
        if (text_equal(field_string_or(*out, "name", NULL), name)) {
            return NULL;
        }
    }
    return no_such_policy(arena, name);
}

Error *catalog_delete_named_policy(Arena *arena, Db *db, const Actor *actor, const char *name)
{
    TRY(access_require_admin(arena, actor));
    TRANSACTION(transaction);
    TRY(db_begin(arena, db, &transaction));
    TRY(db_note_policy_change(arena, transaction, NULL));
    bool existed;
    TRY(db_delete_named_policy(arena, transaction, name, &existed));
    return existed ? request_commit(arena, actor, transaction, 0, NULL)
                   : no_such_policy(arena, name);
}

Error *catalog_list_named_policies(Arena *arena, Db *db, const Actor *actor, json_t **out)
{
    TRY(access_require_admin(arena, actor));
    return db_read_named_policies(arena, db, out);
}
