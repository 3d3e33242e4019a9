#include "catalog/alerts/webhooks.h"

#include "base/system/random.h"
#include "base/time/duration.h"
#include "catalog/alerts/destination.h"
#include "db/catalog/namespaces.h"

enum {
    DEFAULT_BURST = 6,
    MAX_BURST = 10000,
};
#define DEFAULT_BURST_WINDOW_MS (5 * MINUTE_MS)

/* Those who administer no namespace are refused, and the others see what is theirs. */
static Error *require_some_namespace(Arena *arena, const Actor *actor)
{
    const Visibility *own = access_visibility(arena, actor, PRIVILEGE_ADMIN);
    if (!own || own->namespaces.count > 0) {
        return NULL;
    }
    return actor->kind == ACTOR_PRINCIPAL
               ? error_new(arena, ERROR_FORBIDDEN,
                           "principal \"%s\" needs the admin privilege on the catalog or on a "
                           "namespace; an administrator can grant it",
                           actor->principal)
               : access_require_admin(arena, actor);
}

static bool administers(const Actor *actor, const char *namespace_name)
{
    return access_allows(actor, PRIVILEGE_ADMIN, target_namespace(namespace_name));
}

static bool may_manage(const Actor *actor, const Webhook *webhook)
{
    bool is_own = webhook->receiver && webhook->filter.namespaces.count > 0;
    LIST_EACH (name, &webhook->filter.namespaces) {
        is_own &= administers(actor, *name);
    }
    return is_own || administers(actor, NULL);
}

/* False if the actor may not see it at all. Of a receiver it sees where it may use it. */
static bool trim_for(Arena *arena, const Actor *actor, Webhook *webhook)
{
    if (may_manage(actor, webhook) || !webhook->is_shared) {
        return may_manage(actor, webhook);
    }
    TextList usable = {0};
    const Visibility *own = access_visibility(arena, actor, PRIVILEGE_ADMIN);
    LIST_EACH (name, &own->namespaces) {
        if (filter_covers(&webhook->filter, *name)) {
            LIST_PUSH(arena, &usable, *name);
        }
    }
    LIST_EACH (name, &webhook->filter.namespaces) {
        if (administers(actor, *name) && !text_list_contains(&usable, *name)) {
            LIST_PUSH(arena, &usable, *name);
        }
    }
    webhook->filter = (Filter){.has_namespaces = true, .namespaces = usable};
    webhook->destination = (Destination){.format = webhook->destination.format};
    return usable.count > 0;
}

static Error *read_managed(Arena *arena, Db *db, const Actor *actor, const char *name, Webhook *out)
{
    TRY(require_some_namespace(arena, actor));
    TRY(db_read_webhook(arena, db, name, out));
    if (may_manage(actor, out)) {
        return NULL;
    }
    return trim_for(arena, actor, out) ? access_require_admin(arena, actor)
                                       : no_such_webhook(arena, name);
}

/* A webhook may come before its namespace. But one that waits for a namespace that nobody will
 * create stays silent for good, so what looks like a mistake is refused. */
static Error *check_namespace(Arena *arena, Db *db, const json_t *request, const char *name)
{
    json_t *properties;
    Error *absence = db_read_namespace(arena, db, name, &properties);
    /* One with a receiver ends with its namespace, and so cannot start before it. */
    if (!error_is(absence, ERROR_NO_SUCH_NAMESPACE) || field_get(request, "receiver")) {
        return absence;
    }
    const char *parent = namespace_parent(arena, name);
    const char *shown = dotted_name_format(arena, name);
    bool is_list = json_is_array(field_get(request, "namespace"));
    if (is_list && (parent || strchr(name, '.'))) {
        return BAD_REQUEST(
            arena,
            "a list gives the levels of one namespace, and %s does not exist; put "
            "several in field \"namespaces\", or write one that is yet to be created "
            "as a string with dots",
            shown);
    }
    if (strpbrk(name, " *,|")) {
        return BAD_REQUEST(arena,
                           "%s does not exist, and a name is neither several names nor a pattern; "
                           "list each in field \"namespaces\", or leave the field out",
                           shown);
    }
    TextList siblings = {0};
    Error *error = db_list_namespaces(arena, db, parent, NULL, &(Page){0}, &siblings);
    TRY(error_is(error, ERROR_NO_SUCH_NAMESPACE) ? NULL : error);
    TextList last_levels = {0};
    size_t skipped = parent ? strlen(parent) + 1 : 0;
    LIST_EACH (sibling, &siblings) {
        LIST_PUSH(arena, &last_levels, *sibling + skipped);
    }
    const char *nearest = text_nearest(name + skipped, &last_levels, true);
    return nearest ? BAD_REQUEST(arena,
                                 "%s does not exist; did you mean \"%s\"? If not, create it first",
                                 shown, nearest)
                   : NULL;
}

static Error *read_burst(Arena *arena, const json_t *request, Webhook *out)
{
    out->burst = DEFAULT_BURST;
    TRY(OPTIONAL(field_int64, arena, request, "burst", &out->burst));
    if (out->burst < 1 || out->burst > MAX_BURST) {
        return BAD_REQUEST(arena, "field \"burst\" must be from 1 to %d", MAX_BURST);
    }
    const char *window = NULL;
    TRY(OPTIONAL(field_string, arena, request, "burst-window", &window));
    out->burst_window_ms = DEFAULT_BURST_WINDOW_MS;
    TRY_IN(arena, window ? duration_parse(arena, window, &out->burst_window_ms) : NULL,
           "field \"burst-window\"");
    return out->burst_window_ms > DAY_MS
               ? BAD_REQUEST(arena, "field \"burst-window\" may be at most one day")
               : NULL;
}

static const Webhook *find_named(const Webhooks *all, const char *name)
{
    LIST_EACH (webhook, all) {
        if (text_equal(webhook->name, name)) {
            return webhook;
        }
    }
    return NULL;
}

/* `names` has spaces between. */
static Error *refuse_fields(Arena *arena, const json_t *request, const char *names, const char *why)
{
    TextList fields = text_split(arena, names, ' ');
    LIST_EACH (field, &fields) {
        if (field_get(request, *field)) {
            return BAD_REQUEST(arena, "field \"%s\" does not go with %s", *field, why);
        }
    }
    return NULL;
}

static Error *no_such_receiver(Arena *arena, const Actor *actor, const Webhooks *all,
                               const char *name)
{
    TextList usable = {0};
    LIST_EACH (other, all) {
        Webhook seen = *other;
        if (other->is_shared && trim_for(arena, actor, &seen)) {
            LIST_PUSH(arena, &usable, other->name);
        }
    }
    return BAD_REQUEST(arena, "field \"receiver\": there is no shared webhook \"%s\"; %s%s",
                       text_shorten(arena, name, NAME_MAX_BYTES),
                       usable.count > 0 ? "choose one of: "
                                        : "the catalog's administrator can add one",
                       text_join(arena, &usable, ", "));
}

static Error *read_receiver(Arena *arena, const Actor *actor, const json_t *request,
                            const Webhooks *all, Webhook *out)
{
    TRY(refuse_fields(arena, request, "url secret headers routing-key",
                      "a \"receiver\", which has its own"));
    if (out->is_shared || !out->filter.has_namespaces) {
        return BAD_REQUEST(arena, "a webhook with a \"receiver\" %s",
                           out->is_shared ? "cannot be shared" : "needs its \"namespaces\"");
    }
    TRY(field_string(arena, request, "receiver", &out->receiver));
    out->receiver = text_trim(arena, out->receiver);
    const Webhook *receiver = find_named(all, out->receiver);
    Webhook seen = receiver ? *receiver : (Webhook){0};
    if (!receiver || !receiver->is_shared || text_equal(receiver->name, out->name) ||
        !trim_for(arena, actor, &seen)) {
        return no_such_receiver(arena, actor, all, out->receiver);
    }
    LIST_EACH (name, &out->filter.namespaces) {
        if (!filter_covers(&receiver->filter, *name)) {
            return BAD_REQUEST(arena, "receiver \"%s\" is not shared with namespace %s",
                               receiver->name, namespace_display(arena, *name));
        }
    }
    out->receiver_id = receiver->id;
    out->destination = receiver->destination;
    const char *format = out->destination.format;
    TRY(OPTIONAL(field_string, arena, request, "format", &format));
    return text_equal_ignoring_case(text_trim(arena, format), out->destination.format)
               ? NULL
               : BAD_REQUEST(arena, "field \"format\": receiver \"%s\" has the format \"%s\"",
                             receiver->name, out->destination.format);
}

static Error *read_settings(Arena *arena, const Actor *actor, json_t *request, const Webhooks *all,
                            Webhook *out)
{
    /* `delivery` is ignored, so that what GET gave can be sent back. */
    static const char *const fields[] = {"name",       "url",         "format",       "secret",
                                         "headers",    "routing-key", "shared",       "types",
                                         "receiver",   "owner",       "status",       "namespace",
                                         "namespaces", "burst",       "burst-window", "delivery"};
    TRY(fields_check_known(arena, request, fields, COUNT_OF(fields)));
    TRY(name_check(arena, "webhook", out->name));
    TRY(filter_read_namespaces(arena, request, &out->filter));
    LIST_EACH (name, &out->filter.namespaces) {
        TRY(access_require(arena, actor, PRIVILEGE_ADMIN, target_namespace(*name)));
    }
    TRY(OPTIONAL(field_bool, arena, request, "shared", &out->is_shared));
    const Webhook *old = find_named(all, out->name);
    TRY(field_get(request, "receiver")
            ? read_receiver(arena, actor, request, all, out)
            : destination_read(arena, request, old && !old->receiver ? &old->destination : NULL,
                               &out->destination));
    TRY(read_burst(arena, request, out));
    return out->is_shared
               ? refuse_fields(arena, request, "types owner status",
                               "\"shared\": the webhooks that use it choose for themselves")
               : filter_read_choices(arena, request, format_pages(out->destination.format),
                                     &out->filter);
}

/* What the webhooks that have `old` as receiver need of `next`, which is NULL for a removal. */
static Error *check_users(Arena *arena, const Webhooks *all, const Webhook *old,
                          const Webhook *next)
{
    LIST_EACH (user, all) {
        if (user->receiver_id != old->id) {
            continue;
        }
        bool fits = next && next->is_shared &&
                    format_pages(next->destination.format) == format_pages(old->destination.format);
        LIST_EACH (name, &user->filter.namespaces) {
            fits = fits && filter_covers(&next->filter, *name);
        }
        if (!fits) {
            return BAD_REQUEST(arena,
                               "webhook \"%s\" has \"%s\" as its receiver%s; remove it first",
                               user->name, old->name, next ? ", and would no longer fit it" : "");
        }
    }
    return NULL;
}

static Error *check_room(Arena *arena, const Webhooks *all, const Webhook *webhook)
{
    int others = 0;
    LIST_EACH (other, all) {
        others += !other->receiver == !webhook->receiver && !text_equal(other->name, webhook->name);
    }
    int limit = webhook->receiver ? MAX_WEBHOOKS_WITH_RECEIVER : MAX_WEBHOOKS;
    return others < limit ? NULL
                          : BAD_REQUEST(arena, "there may be at most %d webhooks with a %s", limit,
                                        webhook->receiver ? "receiver" : "URL");
}

static Error *check_new_namespaces(Arena *arena, Db *db, const json_t *request, const Webhook *old,
                                   const Webhook *webhook)
{
    LIST_EACH (name, &webhook->filter.namespaces) {
        if (!old || webhook->receiver || !text_list_contains(&old->filter.namespaces, *name)) {
            TRY_IN(arena, check_namespace(arena, db, request, *name), "field \"%s\"",
                   webhook->filter.names_one_namespace ? "namespace" : "namespaces");
        }
    }
    return NULL;
}

Error *catalog_put_webhook(Arena *arena, Db *transaction, const Actor *actor, const char *name,
                           json_t *request, bool may_replace, const char **out_new_secret)
{
    /* Only the catalog's administrator may have the server call an address. */
    TRY(field_get(request, "receiver") ? require_some_namespace(arena, actor)
                                       : access_require_admin(arena, actor));
    TRY(db_lock_webhooks(arena, transaction));
    Webhooks all;
    TRY(db_list_webhooks(arena, transaction, &all));
    const Webhook *old = find_named(&all, name);
    if (old && (!may_replace || !may_manage(actor, old))) {
        return error_new(arena, ERROR_ALREADY_EXISTS, "webhook \"%s\" already exists; %s", name,
                         may_manage(actor, old) ? "PUT replaces it" : "choose another name");
    }
    Webhook webhook = {.name = name};
    TRY(read_settings(arena, actor, request, &all, &webhook));
    TRY(check_new_namespaces(arena, transaction, request, old, &webhook));
    TRY(check_room(arena, &all, &webhook));
    TRY(old ? check_users(arena, &all, old, &webhook) : NULL);
    *out_new_secret = NULL;
    if (!webhook.destination.secret) {
        char bytes[32];
        random_fill(bytes, sizeof bytes);
        webhook.destination.secret = text_hex(arena, (Bytes){bytes, sizeof bytes});
        *out_new_secret = webhook.destination.secret;
    }
    if (old && (!destination_equal(&old->destination, &webhook.destination) ||
                old->is_shared != webhook.is_shared)) {
        TRY(db_hand_over_alerts(arena, transaction, old->id));
    }
    return db_put_webhook(arena, transaction, &webhook);
}

Error *catalog_list_webhooks(Arena *arena, Db *db, const Actor *actor, Webhooks *out)
{
    TRY(require_some_namespace(arena, actor));
    Webhooks all;
    TRY(db_list_webhooks(arena, db, &all));
    *out = (Webhooks){0};
    LIST_EACH (webhook, &all) {
        if (trim_for(arena, actor, webhook)) {
            LIST_PUSH(arena, out, *webhook);
        }
    }
    return NULL;
}

Error *catalog_read_webhook(Arena *arena, Db *db, const Actor *actor, const char *name,
                            Webhook *out)
{
    TRY(require_some_namespace(arena, actor));
    TRY(db_read_webhook(arena, db, name, out));
    return trim_for(arena, actor, out) ? NULL : no_such_webhook(arena, name);
}

Error *catalog_delete_webhook(Arena *arena, Db *transaction, const Actor *actor, const char *name)
{
    TRY(db_lock_webhooks(arena, transaction));
    Webhook webhook;
    TRY(read_managed(arena, transaction, actor, name, &webhook));
    Webhooks all;
    TRY(db_list_webhooks(arena, transaction, &all));
    TRY(check_users(arena, &all, &webhook, NULL));
    TRY(db_hand_over_alerts(arena, transaction, webhook.id));
    return db_delete_webhook(arena, transaction, webhook.id);
}

Error *catalog_list_deliveries(Arena *arena, Db *db, const Actor *actor, const char *name,
                               int64_t before_id, int64_t limit, Deliveries *out)
{
    Webhook webhook;
    TRY(read_managed(arena, db, actor, name, &webhook));
    return db_list_deliveries(arena, db, &webhook, before_id, limit, out);
}

Error *catalog_test_webhook(Arena *arena, Db *db, const Actor *actor, const Messenger *messenger,
                            const char *name, SendOutcome *out)
{
    Webhook webhook;
    TRY(read_managed(arena, db, actor, name, &webhook));
    /* A message cannot be rolled back, so its audit entry comes first. */
    TRANSACTION(transaction);
    TRY(db_begin(arena, db, &transaction));
    TRY(request_commit_audited(arena, actor, transaction, 0));
    *out = webhook_send_test(arena, messenger, &webhook);
    return NULL;
}
