#include "db/alerts/webhooks.h"

#include "db/work_sql.h"

/* A webhook always has an item, which is due unless it is pausing. Whether there is anything to
 * send is for the outbox or the troubles to say, so an event requests nothing. */
#define KIND WORK_KIND(WORK_WEBHOOK)

/* `d` is the row that has the destination. */
#define FROM_WEBHOOKS                                                          \
    " FROM webhooks w JOIN webhooks d ON d.id = coalesce(w.receiver_id, w.id)" \
    " JOIN work ON " WORK_ITEM(KIND, "w.id")

#define WEBHOOK_COLUMNS                                                                        \
    "w.id, w.name, d.url, d.secret, d.format, d.headers, d.routing_key, w.is_shared,"          \
    " w.receiver_id, d.name AS receiver, array_to_string(w.types, ',') AS types,"              \
    " w.namespace, to_json(w.namespaces) AS namespaces, w.owner, w.statuses, w.burst,"         \
    " w.burst_window_ms, w.last_attempt_at_ms, w.last_success_at_ms, w.streak, w.open_alerts," \
    " w.alert_prefix, w.revision, w.removed_at_ms, due_at_ms, last_error, failures,"           \
    " (SELECT catalog_id FROM settings) AS catalog_id, now_ms() AS now_ms"

#define SELECT_UNCOUNTED "SELECT " WEBHOOK_COLUMNS ", 0 AS pending" FROM_WEBHOOKS
#define SELECT_WEBHOOKS                                                              \
    "SELECT " WEBHOOK_COLUMNS ", w.unsent_alerts + (SELECT count(*) FROM deliveries" \
    " WHERE webhook_id = w.id AND state = 'pending') AS pending" FROM_WEBHOOKS       \
    " WHERE w.removed_at_ms IS NULL"

#define PAGES "d.format IN ('" FORMAT_PAGERDUTY "', '" FORMAT_ALERTMANAGER "')"

/* A review is never further off than a minute, unless the clock has stepped back. */
#define HAS_WORK                                                                      \
    WORK_IS_READY " AND NOT w.is_shared AND CASE WHEN " PAGES                         \
                  " THEN w.review_at_ms - (SELECT now_ms()) NOT BETWEEN 1 AND 120000" \
                  "  OR w.seen_version <> (SELECT version FROM troubles_version)"     \
                  " ELSE EXISTS (SELECT FROM deliveries WHERE webhook_id = w.id"      \
                  "  AND state = 'pending' AND scheduled_at_ms <= (SELECT now_ms())) END"

static Error *filter_from_row(Arena *arena, Rows rows, int row, Filter *out)
{
    json_t *namespaces;
    TRY(row_json(arena, rows, row, "namespaces", &namespaces));
    *out = (Filter){.types = text_split(arena, row_text(rows, row, "types"), ','),
                    .has_namespaces = namespaces != NULL,
                    .names_one_namespace = row_text(rows, row, "namespace") != NULL,
                    .owner = row_text(rows, row, "owner"),
                    .statuses = (unsigned)row_int(rows, row, "statuses"),
                    .is_confined = row_int(rows, row, "receiver_id") != 0};
    for (size_t i = 0; i < json_array_size(namespaces); i++) {
        LIST_PUSH(arena, &out->namespaces, json_string_value(json_array_get(namespaces, i)));
    }
    return NULL;
}

static Error *webhook_from_row(Arena *arena, Rows rows, int row, Webhook *out)
{
    *out = (Webhook){
        .id = row_int(rows, row, "id"),
        .name = row_text(rows, row, "name"),
        .destination = {.url = row_text(rows, row, "url"),
                        .format = row_text(rows, row, "format"),
                        .secret = row_text(rows, row, "secret"),
                        .routing_key = row_text(rows, row, "routing_key")},
        .is_shared = row_bool(rows, row, "is_shared"),
        .receiver_id = row_int(rows, row, "receiver_id"),
        .burst = row_int(rows, row, "burst"),
        .burst_window_ms = row_int(rows, row, "burst_window_ms"),
        .pending = row_int(rows, row, "pending"),
        .failures = row_int(rows, row, "failures"),
        .last_attempt_ms = row_ms(rows, row, "last_attempt_at_ms"),
        .last_success_ms = row_ms(rows, row, "last_success_at_ms"),
        .paused_until_ms = row_int(rows, row, "due_at_ms"),
        .last_error = row_text(rows, row, "last_error"),
        .streak = row_int(rows, row, "streak"),
        .open_alerts = row_int(rows, row, "open_alerts"),
        .alert_prefix = row_text(rows, row, "alert_prefix"),
        .revision = row_int(rows, row, "revision"),
        .removed_ms = row_ms(rows, row, "removed_at_ms"),
        .catalog_id = row_text(rows, row, "catalog_id"),
        .now_ms = row_int(rows, row, "now_ms"),
    };
    out->receiver = out->receiver_id ? row_text(rows, row, "receiver") : NULL;
    TRY(row_json(arena, rows, row, "headers", &out->destination.headers));
    return filter_from_row(arena, rows, row, &out->filter);
}

static Error *read_webhooks(Arena *arena, Db *db, const char *sql, Webhooks *out)
{
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql));
    *out = (Webhooks){0};
    for (int row = 0; row < rows.count; row++) {
        Webhook webhook;
        TRY(webhook_from_row(arena, rows, row, &webhook));
        LIST_PUSH(arena, out, webhook);
    }
    return NULL;
}

Error *db_list_webhooks(Arena *arena, Db *db, Webhooks *out)
{
    return read_webhooks(arena, db, SELECT_WEBHOOKS " ORDER BY w.name", out);
}

Error *db_list_event_webhooks(Arena *arena, Db *db, Webhooks *out)
{
    static const char sql[] =
        SELECT_UNCOUNTED " WHERE NOT w.is_shared AND NOT " PAGES " FOR KEY SHARE OF w";
    return read_webhooks(arena, db, sql, out);
}

Error *no_such_webhook(Arena *arena, const char *name)
{
    return error_new(arena, ERROR_NO_SUCH_OBJECT, "there is no webhook \"%s\"",
                     text_shorten(arena, name, NAME_MAX_BYTES));
}

Error *db_read_webhook(Arena *arena, Db *db, const char *name, Webhook *out)
{
    static const char sql[] = SELECT_WEBHOOKS " AND w.name = $1";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, name));
    return rows.count > 0 ? webhook_from_row(arena, rows, 0, out) : no_such_webhook(arena, name);
}

Error *db_lock_webhooks(Arena *arena, Db *transaction)
{
    static const char sql[] = "SELECT pg_advisory_xact_lock('webhooks'::regclass::oid::bigint)";
    return SQL_READ(arena, transaction, NULL, sql);
}

static Error *write_settings(Arena *arena, Db *db, const Webhook *webhook, Rows *out)
{
    static const char sql[] =
        "WITH old AS (SELECT url, receiver_id FROM webhooks"
        "  WHERE name = $1 AND removed_at_ms IS NULL)"
        "INSERT INTO webhooks AS w (name, url, secret, format, headers, routing_key, is_shared,"
        "  receiver_id, types, namespace, namespaces, owner, statuses, burst, burst_window_ms)"
        " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)"
        " ON CONFLICT (name) WHERE removed_at_ms IS NULL DO UPDATE SET url = $2, secret = $3,"
        "  format = $4, headers = $5, routing_key = $6, is_shared = $7, receiver_id = $8,"
        "  types = $9, namespace = $10, namespaces = $11, owner = $12, statuses = $13, burst = $14,"
        "  burst_window_ms = $15"
        " RETURNING id, EXISTS (SELECT FROM old"
        "  WHERE old.url = w.url OR old.receiver_id = w.receiver_id) AS has_same_url";
    const Filter *filter = &webhook->filter;
    Destination own = webhook->receiver ? (Destination){0} : webhook->destination;
    return SQL_CHANGE(arena, db, out, sql, webhook->name, own.url, own.secret, own.format,
                      sql_json(arena, own.headers), own.routing_key, sql_bool(webhook->is_shared),
                      webhook->receiver ? sql_int(arena, webhook->receiver_id) : NULL,
                      sql_texts(arena, &filter->types),
                      filter->names_one_namespace ? filter->namespaces.items[0] : NULL,
                      filter->has_namespaces ? sql_texts(arena, &filter->namespaces) : NULL,
                      filter->owner, sql_int(arena, filter->statuses),
                      sql_int(arena, webhook->burst), sql_int(arena, webhook->burst_window_ms));
}

Error *db_put_webhook(Arena *arena, Db *transaction, const Webhook *webhook)
{
    /* The failures of one URL say nothing about another. And what waits in the outbox can be sent
     * only by a webhook that passes events on, and that may still tell of it. */
    /* clang-format off */
    static const char sql[] =
        "WITH changed AS (UPDATE webhooks SET revision = revision + 1, review_at_ms = 0,"
        "  last_success_at_ms = CASE WHEN $2 THEN last_success_at_ms END"
        "  WHERE $1 IN (id, receiver_id) RETURNING id, is_shared, receiver_id, namespaces),"
        " dropped AS (DELETE FROM deliveries USING changed, events e WHERE state = 'pending'"
        "  AND webhook_id = changed.id AND e.id = event_id AND ($3 OR is_shared"
        "   OR receiver_id IS NOT NULL AND e.table_id > 0"
        "   AND NOT " SQL_IS_VISIBLE("e.namespace", "0", "changed.namespaces", "'{}'") ")),"
        " resumed AS (" WORK_REQUEST_SQL("SELECT " KIND ", id, now_ms(), NULL FROM changed"
        "  WHERE $2 ORDER BY id") "),"
        " restarted AS (" WORK_RESTART_SQL("SELECT " KIND ", id, 0 FROM changed"
        "  WHERE NOT $2 ORDER BY id") ")"
        "SELECT";
    /* clang-format on */
    Rows rows;
    TRY(write_settings(arena, transaction, webhook, &rows));
    return SQL_CHANGE(arena, transaction, NULL, sql, row_text(rows, 0, "id"),
                      sql_bool(row_bool(rows, 0, "has_same_url")),
                      sql_bool(format_pages(webhook->destination.format)));
}

Error *db_delete_webhook(Arena *arena, Db *db, int64_t id)
{
    static const char sql[] = "DELETE FROM webhooks WHERE id = $1";
    return SQL_CHANGE(arena, db, NULL, sql, sql_int(arena, id));
}

Error *db_hand_over_alerts(Arena *arena, Db *transaction, int64_t id)
{
    /* Locked first, so that the second statement sees what a sender has just stored. */
    static const char lock_sql[] =
        "SELECT FROM webhooks WHERE $1 IN (id, receiver_id) ORDER BY id FOR NO KEY UPDATE";
    /* A copy waits out the lease, so that its resolve comes after a trigger that is under way. */
    /* clang-format off */
    static const char sql[] =
        "WITH old AS (SELECT w.name, d.url, d.secret, d.format, d.headers, d.routing_key, w.alerts,"
        "  w.alert_prefix, lease_until_ms" FROM_WEBHOOKS
        "  WHERE $1 IN (w.id, w.receiver_id) AND w.open_alerts + w.unsent_alerts > 0),"
        " copies AS (INSERT INTO webhooks (name, url, secret, format, headers, routing_key, alerts,"
        "   alert_prefix, types, burst, burst_window_ms, removed_at_ms)"
        "  SELECT name, url, secret, format, headers, routing_key, alerts, alert_prefix, '{}', 1, 0,"
        "   now_ms() FROM old RETURNING id, name),"
        " requested AS (" WORK_RESTART_SQL("SELECT " KIND ", id, lease_until_ms"
        "  FROM copies JOIN old USING (name)") ")"
        "UPDATE webhooks SET alerts = NULL, alert_prefix = DEFAULT, open_alerts = 0,"
        " unsent_alerts = 0, unsent_since_ms = NULL WHERE $1 IN (id, receiver_id)";
    /* clang-format on */
    TRY(SQL_READ(arena, transaction, NULL, lock_sql, sql_int(arena, id)));
    return SQL_CHANGE(arena, transaction, NULL, sql, sql_int(arena, id));
}

Error *db_read_due_webhooks(Arena *arena, Db *db, IdList *out)
{
    static const char sql[] = "SELECT w.id" FROM_WEBHOOKS " WHERE " HAS_WORK " ORDER BY due_at_ms";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql));
    *out = rows_ids(arena, rows, "id");
    return NULL;
}

Error *db_take_webhook(Arena *arena, Db *db, int64_t id, int64_t lease_ms, WorkLease *out_lease,
                       Webhook *out)
{
    /* Two statements, so that the second sees all that the lease's last holder recorded. */
    /* clang-format off */
    static const char lease_sql[] =
        "WITH chosen AS (SELECT w.id" FROM_WEBHOOKS " WHERE w.id = $1 AND " HAS_WORK
        "  FOR NO KEY UPDATE OF w SKIP LOCKED FOR UPDATE OF work SKIP LOCKED)"
        WORK_TAKE_SQL(KIND, "(TABLE chosen)", "$2");
    /* clang-format on */
    static const char read_sql[] = SELECT_UNCOUNTED " WHERE w.id = $1";
    Rows rows;
    TRY(SQL_CHANGE(arena, db, &rows, lease_sql, sql_int(arena, id), sql_int(arena, lease_ms)));
    *out_lease = work_lease_from_row(rows, 0);
    TRY(rows.count > 0 ? SQL_READ(arena, db, &rows, read_sql, sql_int(arena, id)) : NULL);
    if (rows.count == 0) {
        *out_lease = (WorkLease){0};
        return NULL;
    }
    return webhook_from_row(arena, rows, 0, out);
}
