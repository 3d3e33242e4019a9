#include "catalog/relations.h"

#include "base/text.h"
#include "catalog/draft.h"
#include "catalog/judge.h"
#include "catalog/rights.h"
#include "store/locations.h"
#include "store/namespaces.h"

/* Long enough for a large CREATE TABLE AS SELECT. */
#define RESERVATION_MS DAY_MS

static Error *find(Arena *arena, const Catalog *catalog, Identifier identifier, bool is_view,
                   bool with_gaps, Relation *out)
{
    TRY(access_require(arena, catalog->access, catalog->needs, target_named(identifier)));
    Error *error = store_read_relation(arena, catalog->store, identifier, with_gaps, out);
    if (error_is(error, ERROR_NO_SUCH_TABLE) || (!error && out->is_view != is_view)) {
        return no_such_relation(arena, identifier, is_view);
    }
    TRY(error);
    return access_require(arena, catalog->access, catalog->needs, target_relation(out));
}

Error *catalog_scan_tables(Arena *arena, const Catalog *catalog, const char *namespace_name,
                           int64_t after_id, int64_t limit, Relations *out)
{
    const Sight *sight = access_sight(arena, catalog->access, PRIVILEGE_MONITOR);
    return store_scan_tables(arena, catalog->store, sight, namespace_name, after_id, limit, out);
}

Error *catalog_find(Arena *arena, const Catalog *catalog, Identifier identifier, bool is_view,
                    Relation *out)
{
    return find(arena, catalog, identifier, is_view, false, out);
}

static Error *load(Arena *arena, const Catalog *catalog, Identifier identifier, bool is_view,
                   bool with_gaps, Loaded *out)
{
    TRY(find(arena, catalog, identifier, is_view, with_gaps, &out->relation));
    for (;;) {
        const char *file = out->relation.metadata_location;
        Error *error = document_load(arena, catalog, &out->relation, &out->document);
        if (!error_is(error, ERROR_NO_SUCH_OBJECT)) {
            return error;
        }
        /* Later commits may have deleted the file since the pointer was read. */
        TRY(find(arena, catalog, identifier, is_view, with_gaps, &out->relation));
        if (text_equal(file, out->relation.metadata_location)) {
            return error;
        }
    }
}

Error *catalog_load(Arena *arena, const Catalog *catalog, Identifier identifier, bool is_view,
                    Loaded *out)
{
    return load(arena, catalog, identifier, is_view, false, out);
}

Error *catalog_load_for_change(Arena *arena, const Catalog *catalog, Identifier identifier,
                               bool is_view, Loaded *out)
{
    return load(arena, catalog, identifier, is_view, true, out);
}

Error *catalog_load_by_id(Arena *arena, const Catalog *catalog, int64_t id, Loaded *out)
{
    TRY(store_read_relation_by_id(arena, catalog->store, id, &out->relation));
    if (!access_allows(catalog->access, PRIVILEGE_READ, target_relation(&out->relation))) {
        return error_new(arena, ERROR_FORBIDDEN, "you may no longer read the table");
    }
    return document_load(arena, catalog, &out->relation, &out->document);
}

typedef struct {
    Identifier identifier;
    bool is_view;
    const json_t *request;
    Loaded *out;
} Operation;

static Error *draft_creation(Arena *arena, const Catalog *catalog, const Operation *creation,
                             Draft *out)
{
    NewRelation fresh;
    TRY(draft_new(arena, catalog, creation->identifier, creation->is_view, out, &fresh));
    if (creation->is_view) {
        const ViewMetadata *view;
        TRY(view_create(arena, creation->request, &fresh, &view));
        out->after = document_of_view(view);
    } else {
        TRY(metadata_create(arena, creation->request, &fresh, &out->change.metadata));
        out->after = document_of_table(out->change.metadata);
    }
    return NULL;
}

static Error *attempt_create(Arena *arena, const Catalog *catalog, Caller *caller, void *context)
{
    const Operation *creation = context;
    Draft draft;
    TRY(draft_creation(arena, catalog, creation, &draft));
    TRY(drafts_publish(arena, catalog, caller, &draft, 1, NULL));
    *creation->out = (Loaded){draft.relation, draft.after};
    return NULL;
}

Error *catalog_create(Arena *arena, const Catalog *catalog, Caller *caller, Identifier identifier,
                      bool is_view, const json_t *request, Loaded *out)
{
    return draft_with_retries(arena, catalog, caller, &identifier, 1, attempt_create,
                              &(Operation){identifier, is_view, request, out});
}

static Error *reserve(Arena *arena, const Catalog *catalog, const Draft *draft)
{
    TRANSACTION(transaction);
    TRY(store_begin(arena, catalog->store, &transaction));
    TRY(rights_guard_overlap(catalog, draft) ? store_lock_locations(arena, transaction) : NULL);
    TRY(rights_check_overlap(arena, catalog, transaction, draft));
    TRY(store_reserve_prefixes(arena, transaction, &draft->relation,
                               catalog->access ? catalog->access->principal : NULL,
                               &draft->prefixes, RESERVATION_MS));
    return store_commit(arena, transaction);
}

Error *catalog_stage_create(Arena *arena, const Catalog *catalog, Identifier identifier,
                            const json_t *request, Loaded *out)
{
    Draft draft;
    TRY(draft_creation(arena, catalog, &(Operation){identifier, false, request, out}, &draft));
    TRY(draft_check(arena, catalog, &draft));
    TRY(reserve(arena, catalog, &draft));
    draft.state.properties = policy_properties(arena, draft.after.properties);
    draft.state.shape = state_measure(arena, draft.after.table, NULL);
    draft.relation.state = record_to_text(arena, table_state_fields, &draft.state);
    *out = (Loaded){draft.relation, draft.after};
    return NULL;
}

static Error *rename_row(Arena *arena, const Catalog *catalog, Caller *caller,
                         const Relation *relation, Identifier destination)
{
    TRANSACTION(transaction);
    TRY(store_begin(arena, catalog->store, &transaction));
    TRY(store_rename_relation(arena, transaction, relation, destination));
    return caller_commit(arena, caller, transaction, 0, NULL);
}

Error *catalog_rename(Arena *arena, const Catalog *catalog, Caller *caller, Identifier source,
                      Identifier destination, bool is_view)
{
    Relation relation;
    TRY(catalog_find(arena, catalog, source, is_view, &relation));
    TRY(name_check(arena, is_view ? "view" : "table", destination.name));
    if (identifier_equal(source, destination)) {
        return NULL;
    }
    TRY(rights_check_move(arena, catalog, &relation, destination.namespace_name));
    /* The foreign key would say so too, but not of a name that is too long for the index. */
    json_t *unused;
    TRY(store_read_namespace(arena, catalog->store, destination.namespace_name, &unused));
    Error *error = rename_row(arena, catalog, caller, &relation, destination);
    if (!error_is(error, ERROR_ALREADY_EXISTS)) {
        return error;
    }
    Relation holder;
    bool is_held_by_view =
        !store_read_relation(arena, catalog->store, destination, false, &holder) && holder.is_view;
    return error_new(arena, ERROR_ALREADY_EXISTS, "Cannot rename %s to %s. %s already exists",
                     identifier_display(arena, source), identifier_display(arena, destination),
                     is_held_by_view ? "View" : "Table");
}

Error *catalog_drop(Arena *arena, const Catalog *catalog, Caller *caller, Identifier identifier,
                    bool is_view, bool purges)
{
    Relation relation;
    TRY(catalog_find(arena, catalog, identifier, is_view, &relation));
    const Evidence *evidence;
    TRY(judge_evidence(arena, catalog, &relation, &evidence));
    /* Decided now, because the namespace that sets the policy may be gone by the time of the purge.
     */
    purges = purges && evidence->policy.maintenance != MAINTENANCE_OBSERVE;
    TRANSACTION(transaction);
    TRY(store_begin(arena, catalog->store, &transaction));
    const char *last_file;
    TRY(store_drop_relation(arena, transaction, &relation, purges ? DROP_PURGE : DROP_KEEP_FILES,
                            &last_file));
    return caller_commit(arena, caller, transaction, 0, NULL);
}

static Error *attempt_unregister(Arena *arena, const Catalog *catalog, Caller *caller,
                                 void *context)
{
    const Operation *operation = context;
    Relation *relation = &operation->out->relation;
    /* The file is read first, so that a table is never given up without an answer. */
    TRY(catalog_load(arena, catalog, operation->identifier, false, operation->out));
    TRANSACTION(transaction);
    TRY(store_begin(arena, catalog->store, &transaction));
    const char *last_file;
    TRY(store_drop_relation(arena, transaction, relation, DROP_UNREGISTER, &last_file));
    if (!text_equal(last_file, relation->metadata_location)) {
        return error_new(arena, ERROR_LOST_SWAP, "another commit came first");
    }
    relation->is_dropped = true;
    return caller_commit(arena, caller, transaction, relation->id, NULL);
}

Error *catalog_unregister(Arena *arena, const Catalog *catalog, Caller *caller,
                          Identifier identifier, Loaded *out)
{
    return draft_with_retries(arena, catalog, caller, &identifier, 1, attempt_unregister,
                              &(Operation){.identifier = identifier, .out = out});
}
