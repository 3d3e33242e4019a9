#include "catalog/alerts/silences.h"

#include <inttypes.h>

#include "db/alerts/silences.h"
#include "db/catalog/namespaces.h"
#include "db/freshness/evaluations.h"
#include "db/freshness/outbox.h"

static Error *check_target(Arena *arena, Db *db, const Actor *actor, Identifier target)
{
    TRY(access_require(arena, actor, PRIVILEGE_WRITE, target_named(target)));
    if (!target.name) {
        json_t *properties;
        return db_read_namespace(arena, db, target.namespace_name, &properties);
    }
    Relation table;
    TRY(db_read_relation(arena, db, target, false, &table));
    TRY(access_require(arena, actor, PRIVILEGE_WRITE, target_relation(&table)));
    return table.is_view
               ? BAD_REQUEST(arena, "%s is a view, and raises no alert; silence its tables",
                             identifier_display(arena, target))
               : NULL;
}

Error *catalog_add_silence(Arena *arena, Db *transaction, const Actor *actor, int64_t duration_ms,
                           Silence *silence)
{
    TRY(check_target(arena, transaction, actor, silence->target));
    TRY(db_await_evaluator_lock(arena, transaction));
    Silences others;
    TRY(db_list_silences(arena, transaction, false, &others));
    if (others.count >= MAX_SILENCES) {
        return BAD_REQUEST(arena, "there may be at most %d silences; silence a namespace instead",
                           MAX_SILENCES);
    }
    silence->principal = actor->principal;
    TRY(db_add_silence(arena, transaction, duration_ms, silence));
    return db_withdraw_silenced(arena, transaction, silence);
}

static bool may_see(const Actor *actor, Identifier target)
{
    return target.name ? access_allows(actor, PRIVILEGE_MONITOR, target_named(target))
                       : access_leads_through(actor, target.namespace_name);
}

Error *catalog_list_silences(Arena *arena, Db *db, const Actor *actor, Silences *out)
{
    Silences all;
    TRY(db_list_silences(arena, db, false, &all));
    *out = (Silences){0};
    LIST_EACH (silence, &all) {
        if (may_see(actor, silence->target)) {
            LIST_PUSH(arena, out, *silence);
        }
    }
    return NULL;
}

Error *catalog_end_silence(Arena *arena, Db *transaction, const Actor *actor, int64_t id,
                           Silence *out)
{
    Silences visible;
    TRY(catalog_list_silences(arena, transaction, actor, &visible));
    LIST_EACH (silence, &visible) {
        if (silence->id == id) {
            *out = *silence;
            TRY(access_require(arena, actor, PRIVILEGE_WRITE, target_named(silence->target)));
            TRY(db_await_evaluator_lock(arena, transaction));
            return db_end_silence(arena, transaction, id);
        }
    }
    return error_new(arena, ERROR_NO_SUCH_OBJECT,
                     "there is no silence %" PRId64 "; it may have ended already", id);
}

Error *catalog_clear_silences(Arena *arena, Db *db)
{
    bool has_lapsed;
    TRY(db_has_lapsed_silence(arena, db, &has_lapsed));
    if (!has_lapsed) {
        return NULL;
    }
    TRANSACTION(transaction);
    TRY(db_begin(arena, db, &transaction));
    TRY(db_await_evaluator_lock(arena, transaction));
    Silences ended;
    TRY(db_delete_lapsed_silences(arena, transaction, &ended));
    LIST_EACH (silence, &ended) {
        TRY(db_queue_unsilenced(arena, transaction, silence));
    }
    return db_commit(arena, transaction);
}
