#include "catalog/alerts/webhooks.h"

#include "base/system/random.h"
#include "base/text.h"
#include "base/time/duration.h"
#include "db/catalog/namespaces.h"

enum {
    URL_MAX_BYTES = 2048,
    SECRET_MAX_BYTES = 1024,
    DEFAULT_BURST = 6,
    MAX_BURST = 10000,
};
#define DEFAULT_BURST_WINDOW_MS (5 * MINUTE_MS)

static Error *read_target(Arena *arena, const json_t *request, Webhook *out)
{
    TRY(field_string(arena, request, "url", &out->url));
    out->url = text_trim(arena, out->url);
    if (strlen(out->url) > URL_MAX_BYTES) {
        return BAD_REQUEST(arena, "field \"url\" is longer than the limit of %d bytes",
                           URL_MAX_BYTES);
    }
    HttpUrl url;
    TRY_IN(arena, http_url_parse(arena, out->url, &url), "field \"url\"");
    out->format = text_equal(url.host, "hooks.slack.com") ? "slack" : "cloudevents";
    TRY(OPTIONAL(field_string, arena, request, "format", &out->format));
    out->format = text_lower(arena, text_trim(arena, out->format));
    if (!text_equal(out->format, "cloudevents") && !text_equal(out->format, "slack")) {
        return BAD_REQUEST(arena, "field \"format\" must be \"cloudevents\" or \"slack\"");
    }
    TRY(OPTIONAL(field_string, arena, request, "secret", &out->secret));
    if (out->secret && (!*out->secret || strlen(out->secret) > SECRET_MAX_BYTES)) {
        return BAD_REQUEST(arena, "field \"secret\" must have from 1 to %d bytes",
                           SECRET_MAX_BYTES);
    }
    return NULL;
}

static Error *read_namespace(Arena *arena, const json_t *request, const char **out)
{
    const char *dotted = field_string_or(request, "namespace", NULL);
    if (!dotted) {
        return OPTIONAL(field_namespace, arena, request, "namespace", out);
    }
    TextList names;
    TRY_IN(arena, dotted_names_parse(arena, dotted, &names), "field \"namespace\"");
    if (names.count != 1) {
        return BAD_REQUEST(arena, "field \"namespace\" must name one namespace");
    }
    *out = names.items[0];
    return NULL;
}

static Error *read_filters(Arena *arena, const json_t *request, Webhook *out)
{
    const char *types = field_string_or(request, "types", EVENT_STATUS "," EVENT_HEALTH);
    if (field_get(request, "types") && !json_is_string(field_get(request, "types"))) {
        TextList listed;
        TRY(field_strings(arena, request, "types", &listed));
        types = text_join(arena, &listed, ",");
    }
    TRY_IN(arena, event_types_parse(arena, types, &out->types), "field \"types\"");
    TRY(read_namespace(arena, request, &out->namespace_name));
    return out->namespace_name ? namespace_check(arena, out->namespace_name) : NULL;
}

/* A webhook may come before its namespace. But one that waits for a namespace that nobody will
 * create stays silent for good, so what looks like a mistake is refused. */
static Error *check_namespace(Arena *arena, Db *db, const json_t *request, const char *name)
{
    json_t *properties;
    Error *absence = db_read_namespace(arena, db, name, &properties);
    if (!error_is(absence, ERROR_NO_SUCH_NAMESPACE)) {
        return absence;
    }
    const char *parent = namespace_parent(arena, name);
    const char *shown = dotted_name_format(arena, name);
    bool is_list = json_is_array(field_get(request, "namespace"));
    if (is_list && (parent || strchr(name, '.'))) {
        return BAD_REQUEST(arena,
                           "a list gives the levels of one namespace, and %s does not exist; make "
                           "a webhook for each namespace, or write one that is yet to be created "
                           "as a string with dots",
                           shown);
    }
    if (strpbrk(name, " *,|")) {
        return BAD_REQUEST(arena,
                           "%s does not exist, and a webhook takes neither several names nor a "
                           "pattern; make one for each namespace, or leave the field out",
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

Error *catalog_put_webhook(Arena *arena, Db *db, const Actor *actor, const char *name,
                           json_t *request, bool may_replace, const char **out_new_secret)
{
    TRY(access_require_admin(arena, actor));
    /* `delivery` is ignored, so that what GET gave can be sent back. */
    static const char *const fields[] = {"name",      "url",   "format",       "secret",  "types",
                                         "namespace", "burst", "burst-window", "delivery"};
    TRY(fields_check_known(arena, request, fields, COUNT_OF(fields)));
    TRY(name_check(arena, "webhook", name));
    Webhook webhook = {.name = name};
    TRY(read_target(arena, request, &webhook));
    TRY(read_filters(arena, request, &webhook));
    TRY(read_burst(arena, request, &webhook));
    Webhooks all;
    TRY(db_list_webhooks(arena, db, &(Page){0}, &all));
    size_t others = 0;
    bool has_new_namespace = webhook.namespace_name != NULL;
    LIST_EACH (other, &all) {
        bool is_same = text_equal(other->name, name);
        webhook.secret = is_same && !webhook.secret ? other->secret : webhook.secret;
        has_new_namespace &= !is_same || !text_equal(other->namespace_name, webhook.namespace_name);
        others += !is_same;
    }
    if (has_new_namespace) {
        TRY_IN(arena, check_namespace(arena, db, request, webhook.namespace_name),
               "field \"namespace\"");
    }
    if (others >= MAX_WEBHOOKS) {
        return BAD_REQUEST(arena, "there may be at most %d webhooks", MAX_WEBHOOKS);
    }
    *out_new_secret = NULL;
    if (!webhook.secret) {
        char bytes[32];
        random_fill(bytes, sizeof bytes);
        webhook.secret = text_hex(arena, (Bytes){bytes, sizeof bytes});
        *out_new_secret = webhook.secret;
    }
    return db_put_webhook(arena, db, &webhook, may_replace);
}

Error *catalog_list_webhooks(Arena *arena, Db *db, const Actor *actor, const Page *page,
                             Webhooks *out)
{
    TRY(access_require_admin(arena, actor));
    return db_list_webhooks(arena, db, page, out);
}

Error *catalog_read_webhook(Arena *arena, Db *db, const Actor *actor, const char *name,
                            Webhook *out)
{
    TRY(access_require_admin(arena, actor));
    return db_read_webhook(arena, db, name, out);
}

Error *catalog_delete_webhook(Arena *arena, Db *db, const Actor *actor, const char *name)
{
    TRY(access_require_admin(arena, actor));
    return db_delete_webhook(arena, db, name);
}

Error *catalog_list_deliveries(Arena *arena, Db *db, const Actor *actor, const char *name,
                               int64_t before_id, int64_t limit, Deliveries *out)
{
    Webhook webhook;
    TRY(catalog_read_webhook(arena, db, actor, name, &webhook));
    return db_list_deliveries(arena, db, webhook.id, before_id, limit, out);
}

Error *catalog_test_webhook(Arena *arena, Db *db, const Actor *actor, HttpClient *client,
                            const char *name, SendOutcome *out)
{
    Webhook webhook;
    TRY(catalog_read_webhook(arena, db, actor, name, &webhook));
    /* A message cannot be rolled back, so its audit entry comes first. */
    TRANSACTION(transaction);
    TRY(db_begin(arena, db, &transaction));
    TRY(request_commit_audited(arena, actor, transaction, 0));
    *out = webhook_send(arena, client, &webhook, NULL);
    return NULL;
}
