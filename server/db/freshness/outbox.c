#include "db/freshness/outbox.h"

#include "base/text.h"
#include "db/freshness/event_rows.h"
#include "db/work_sql.h"

/* A webhook always has an item, which is due unless a failure has paused it. Whether there is
 * anything to send is for the outbox to say, so an event adds a delivery and requests nothing. */
#define KIND WORK_KIND(WORK_WEBHOOK)
#define WITH_ITS_ITEM " JOIN work ON " WORK_ITEM(KIND, "w.id")

#define WEBHOOK_COLUMNS                                                                      \
    "id, name, url, secret, format, array_to_string(types, ',') AS types, namespace, burst," \
    " burst_window_ms, last_attempt_at_ms, last_success_at_ms, due_at_ms, last_error,"       \
    " (SELECT catalog_id FROM settings) AS catalog_id, now_ms() AS now_ms"

#define SELECT_WEBHOOKS                                                      \
    "SELECT " WEBHOOK_COLUMNS ", failures, (SELECT count(*) FROM deliveries" \
    " WHERE webhook_id = w.id AND state = 'pending') AS pending FROM webhooks w" WITH_ITS_ITEM

#define DELIVERY_COLUMNS                                                                \
    "d.id, d.state, d.scheduled_at_ms, d.suppressed, d.attempts, d.last_attempt_at_ms," \
    " d.last_error, " EVENT_COLUMNS

#define DUE_DELIVERIES                                              \
    "FROM deliveries WHERE webhook_id = w.id AND state = 'pending'" \
    " AND scheduled_at_ms <= (SELECT now_ms())"

#define HAS_WORK WORK_IS_READY " AND EXISTS (SELECT " DUE_DELIVERIES ")"

#define EVENT_IS_IN_NAMESPACE SQL_IN_NAMESPACE("e.namespace", "w.namespace")

/* A source's event stands for the statuses of all its tables, of which there are no events then. */
#define STANDS_FOR_STATUSES                                                            \
    "e.type = '" EVENT_SOURCE "' AND w.types && '{" EVENT_SOURCE "," EVENT_STATUS "}'" \
    " AND (w.namespace IS NULL OR " SQL_IN_NAMESPACE("w.namespace", "e.namespace") ")"

static Webhook webhook_from_row(Arena *arena, Rows rows, int row)
{
    return (Webhook){
        .id = row_int(rows, row, "id"),
        .name = row_text(rows, row, "name"),
        .url = row_text(rows, row, "url"),
        .secret = row_text(rows, row, "secret"),
        .format = row_text(rows, row, "format"),
        .types = text_split(arena, row_text(rows, row, "types"), ','),
        .namespace_name = row_text(rows, row, "namespace"),
        .burst = row_int(rows, row, "burst"),
        .burst_window_ms = row_int(rows, row, "burst_window_ms"),
        .pending = row_int(rows, row, "pending"),
        .failures = row_int(rows, row, "failures"),
        .last_attempt_ms = row_ms(rows, row, "last_attempt_at_ms"),
        .last_success_ms = row_ms(rows, row, "last_success_at_ms"),
        .paused_until_ms = row_int(rows, row, "due_at_ms"),
        .last_error = row_text(rows, row, "last_error"),
        .catalog_id = row_text(rows, row, "catalog_id"),
        .now_ms = row_int(rows, row, "now_ms"),
    };
}

Error *db_list_webhooks(Arena *arena, Db *db, const Page *page, Webhooks *out)
{
    static const char sql[] = SELECT_WEBHOOKS " WHERE name > $1 ORDER BY name LIMIT $2";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, page->after ? page->after : "",
                 sql_page_limit(arena, page)));
    *out = (Webhooks){0};
    for (int row = 0; row < rows.count; row++) {
        LIST_PUSH(arena, out, webhook_from_row(arena, rows, row));
    }
    return NULL;
}

static Error *no_such_webhook(Arena *arena, const char *name)
{
    return error_new(arena, ERROR_NO_SUCH_OBJECT, "there is no webhook \"%s\"",
                     text_shorten(arena, name, NAME_MAX_BYTES));
}

Error *db_read_webhook(Arena *arena, Db *db, const char *name, Webhook *out)
{
    static const char sql[] = SELECT_WEBHOOKS " WHERE name = $1";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, name));
    if (rows.count == 0) {
        return no_such_webhook(arena, name);
    }
    *out = webhook_from_row(arena, rows, 0);
    return NULL;
}

Error *db_delete_webhook(Arena *arena, Db *db, const char *name)
{
    static const char sql[] = "DELETE FROM webhooks WHERE name = $1 RETURNING id";
    Rows rows;
    TRY(SQL_CHANGE(arena, db, &rows, sql, name));
    return rows.count > 0 ? NULL : no_such_webhook(arena, name);
}

Error *db_put_webhook(Arena *arena, Db *db, const Webhook *webhook, bool may_replace)
{
    /* The failures of one URL say nothing about another. */
    /* clang-format off */
    static const char sql[] =
        "WITH same_url AS (SELECT id FROM webhooks WHERE name = $1 AND url = $2),"
        " put AS (INSERT INTO webhooks AS w (name, url, secret, format, types, namespace, burst,"
        "   burst_window_ms) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)"
        "  ON CONFLICT (name) DO UPDATE SET url = $2, secret = $3, format = $4, types = $5,"
        "   namespace = $6, burst = $7, burst_window_ms = $8,"
        "   last_success_at_ms = CASE WHEN w.url = $2 THEN w.last_success_at_ms END"
        "  WHERE $9 RETURNING id),"
        " resumed AS (" WORK_REQUEST_SQL("SELECT " KIND ", id, now_ms(), NULL FROM put"
        "  WHERE id IN (TABLE same_url)") "),"
        " restarted AS (" WORK_RESTART_SQL("SELECT " KIND ", id, 0 FROM put"
        "  WHERE id NOT IN (TABLE same_url)") ")"
        "TABLE put";
    /* clang-format on */
    Rows rows;
    TRY(SQL_CHANGE(arena, db, &rows, sql, webhook->name, webhook->url, webhook->secret,
                   webhook->format, sql_texts(arena, &webhook->types), webhook->namespace_name,
                   sql_int(arena, webhook->burst), sql_int(arena, webhook->burst_window_ms),
                   sql_bool(may_replace)));
    return rows.count > 0
               ? NULL
               : error_new(arena, ERROR_ALREADY_EXISTS,
                           "webhook \"%s\" already exists; PUT replaces it", webhook->name);
}

Error *db_queue_deliveries(Arena *arena, Db *transaction, const IdList *event_ids)
{
    static const char sql[] =
        "WITH now (ms) AS (SELECT now_ms()),"
        " targets AS (SELECT w.id, w.burst, w.burst_window_ms, e.id AS event_id, e.table_id, e.type"
        "  FROM webhooks w, events e WHERE e.id = ANY($1)"
        "  AND (e.type = ANY(w.types) AND (w.namespace IS NULL OR " EVENT_IS_IN_NAMESPACE ")"
        "   OR " STANDS_FOR_STATUSES ") FOR KEY SHARE OF w),"
        " replaced AS (DELETE FROM deliveries WHERE id = ANY(ARRAY(SELECT held.id FROM targets t,"
        "   LATERAL (SELECT id FROM deliveries WHERE webhook_id = t.id AND table_id = t.table_id"
        "   AND type = t.type AND (state = 'pending') IS TRUE AND scheduled_at_ms > (TABLE now)"
        "   OFFSET 0) AS held)) AND (state = 'pending') IS TRUE"
        "  RETURNING webhook_id, table_id, suppressed)"
        "INSERT INTO deliveries (webhook_id, event_id, table_id, type, suppressed, scheduled_at_ms)"
        " SELECT t.id, t.event_id, t.table_id, t.type, coalesce((SELECT sum(suppressed + 1)"
        "   FROM replaced WHERE webhook_id = t.id AND table_id = t.table_id), 0),"
        "  greatest(now.ms, (SELECT scheduled_at_ms + t.burst_window_ms FROM deliveries"
        "   WHERE webhook_id = t.id AND table_id = t.table_id AND type = t.type"
        "   AND scheduled_at_ms <= now.ms ORDER BY id DESC OFFSET t.burst - 1 LIMIT 1))"
        " FROM targets t, now ORDER BY t.event_id";
    return SQL_CHANGE(arena, transaction, NULL, sql, sql_ids(arena, event_ids));
}

static Error *delivery_from_row(Arena *arena, Rows rows, int row, Delivery *out)
{
    *out = (Delivery){.id = row_int(rows, row, "id"),
                      .state = row_text(rows, row, "state"),
                      .scheduled_ms = row_int(rows, row, "scheduled_at_ms"),
                      .suppressed = row_int(rows, row, "suppressed"),
                      .attempts = row_int(rows, row, "attempts"),
                      .last_attempt_ms = row_ms(rows, row, "last_attempt_at_ms"),
                      .last_error = row_text(rows, row, "last_error")};
    return event_from_row(arena, rows, row, &out->event);
}

Error *db_list_deliveries(Arena *arena, Db *db, int64_t webhook_id, int64_t before_id,
                          int64_t limit, Deliveries *out)
{
    static const char sql[] =
        "SELECT " DELIVERY_COLUMNS " FROM deliveries d JOIN events e ON e.id = d.event_id"
        " WHERE d.webhook_id = $1 AND d.id < $2 ORDER BY d.id DESC LIMIT $3";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_int(arena, webhook_id), sql_int(arena, before_id),
                 sql_int(arena, limit)));
    *out = (Deliveries){0};
    for (int row = 0; row < rows.count; row++) {
        Delivery delivery;
        TRY(delivery_from_row(arena, rows, row, &delivery));
        LIST_PUSH(arena, out, delivery);
    }
    return NULL;
}

Error *db_read_due_webhooks(Arena *arena, Db *db, TextList *out)
{
    static const char sql[] = "SELECT name FROM webhooks w" WITH_ITS_ITEM " WHERE " HAS_WORK;
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql));
    *out = rows_texts(arena, rows, "name");
    return NULL;
}

Error *db_take_delivery(Arena *arena, Db *db, const char *name, int64_t lease_ms,
                        WorkLease *out_lease, Webhook *out_webhook, Delivery *out)
{
    /* Two statements, so that the second sees all that the lease's last holder recorded. */
    /* clang-format off */
    static const char lease_sql[] =
        "WITH chosen AS (SELECT " WEBHOOK_COLUMNS " FROM webhooks w" WITH_ITS_ITEM
        "  WHERE name = $1 AND " HAS_WORK
        "  FOR NO KEY UPDATE OF w SKIP LOCKED FOR UPDATE OF work SKIP LOCKED),"
        " taken AS (" WORK_TAKE_SQL(KIND, "(SELECT id FROM chosen)", "$2") ")"
        "SELECT *, 0 AS pending FROM chosen, taken";
    /* clang-format on */
    static const char next_sql[] =
        "SELECT " DELIVERY_COLUMNS
        " FROM webhooks w, deliveries d JOIN events e ON e.id = d.event_id"
        " WHERE w.id = $1 AND d.id = (SELECT min(id) " DUE_DELIVERIES ")";
    *out = (Delivery){0};
    Rows rows;
    TRY(SQL_CHANGE(arena, db, &rows, lease_sql, name, sql_int(arena, lease_ms)));
    if (rows.count == 0) {
        return NULL;
    }
    *out_lease = work_lease_from_row(rows, 0);
    *out_webhook = webhook_from_row(arena, rows, 0);
    TRY(SQL_READ(arena, db, &rows, next_sql, sql_int(arena, out_webhook->id)));
    return rows.count > 0 ? delivery_from_row(arena, rows, 0, out)
                          : db_release_work(arena, db, out_lease);
}

Error *db_finish_delivery(Arena *arena, Db *db, const WorkLease *lease, const Delivery *delivery,
                          int64_t pause_ms)
{
    /* clang-format off */
    static const char sql[] =
        "WITH ended AS (" WORK_END_SQL(WORK_LOCKED_SUBJECT("webhooks"), "now_ms() + $5",
                                       "$6::text IS NOT NULL", "$6::text") "),"
        " noted AS (UPDATE webhooks SET last_attempt_at_ms = now_ms(),"
        "  last_success_at_ms = CASE WHEN $6 IS NULL THEN now_ms() ELSE last_success_at_ms END"
        "  WHERE id = (TABLE ended))"
        "UPDATE deliveries SET state = $8, last_error = $6, attempts = attempts + 1,"
        " last_attempt_at_ms = now_ms() WHERE id = $7 AND EXISTS (TABLE ended)";
    /* clang-format on */
    return SQL_CHANGE(arena, db, NULL, sql, WORK_LEASE_PARAMETERS(arena, lease),
                      sql_int(arena, pause_ms), delivery->last_error, sql_int(arena, delivery->id),
                      delivery->state);
}
