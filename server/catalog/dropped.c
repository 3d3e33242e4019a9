#include "catalog/dropped.h"

#include "base/duration.h"
#include "base/text.h"
#include "catalog/draft.h"
#include "catalog/readings.h"
#include "catalog/rights.h"

typedef struct {
    const char *id_or_uuid;
    Identifier identifier;
    Loaded *out;
} Undrop;

static Error *find_dropped(Arena *arena, const Catalog *catalog, const char *id_or_uuid,
                           Relation *out)
{
    int64_t id;
    TRY(store_find_restorable(arena, catalog->store, id_or_uuid, &id));
    if (id != 0) {
        TRY(store_read_relation_by_id(arena, catalog->store, id, out));
        /* Asked again, since only a revision read while it was restorable makes the swap safe. */
        TRY(store_find_restorable(arena, catalog->store, id_or_uuid, &id));
    }
    if (id == 0 || id != out->id ||
        !rights_allow_revival(catalog, out, out->identifier.namespace_name)) {
        return error_new(arena, ERROR_NO_SUCH_OBJECT,
                         "no dropped table has the id \"%s\"; GET /v1/dropped lists those that can "
                         "be restored, each for %s",
                         text_shorten(arena, id_or_uuid, 60),
                         duration_format(arena, catalog->purge_after_ms));
    }
    return NULL;
}

static Error *attempt_undrop(Arena *arena, const Catalog *catalog, Caller *caller, void *context)
{
    const Undrop *undrop = context;
    Relation dropped;
    TRY(find_dropped(arena, catalog, undrop->id_or_uuid, &dropped));
    TRY(rights_check_move(arena, catalog, &dropped, undrop->identifier.namespace_name));
    Draft draft;
    NewRelation unused;
    Error *error = draft_new(arena, catalog, undrop->identifier, dropped.is_view, &draft, &unused);
    if (error_is(error, ERROR_ALREADY_EXISTS) || error_is(error, ERROR_NO_SUCH_NAMESPACE)) {
        return error_new(arena, error->kind, "%s; give another \"name\" or \"namespace\"",
                         error->message);
    }
    TRY(error);
    dropped.identifier = undrop->identifier;
    dropped.is_dropped = false;
    draft = (Draft){.relation = dropped, .row = ROW_IS_DROPPED, .is_undrop = true};
    TRY(document_read(arena, catalog, dropped.metadata_location, dropped.is_view, &draft.after));
    draft_adopt(arena, &draft, dropped.metadata_location);
    TRY(drafts_publish(arena, catalog, caller, &draft, 1, NULL));
    *undrop->out = (Loaded){draft.relation, draft.after};
    return NULL;
}

Error *catalog_undrop(Arena *arena, const Catalog *catalog, Caller *caller, const char *id_or_uuid,
                      Identifier identifier, Loaded *out)
{
    TRY(identifier.namespace_name ? namespace_check(arena, identifier.namespace_name) : NULL);
    Relation dropped;
    TRY(find_dropped(arena, catalog, id_or_uuid, &dropped));
    if (!identifier.namespace_name) {
        identifier.namespace_name = dropped.identifier.namespace_name;
    }
    if (!identifier.name) {
        identifier.name = dropped.identifier.name;
    }
    TRY(draft_with_retries(arena, catalog, caller, &identifier, 1, attempt_undrop,
                           &(Undrop){id_or_uuid, identifier, out}));
    readings_await_change(arena, catalog, out, 1);
    return NULL;
}
