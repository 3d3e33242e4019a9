#include "db/freshness/outbox.h"

#include <inttypes.h>

#include "db/alerts/silences.h"
#include "db/freshness/event_rows.h"
#include "db/sql_rows.h"
#include "db/work_sql.h"
#include "freshness/contract/successor.h"

#define SELECT_DELIVERIES                                                                      \
    "SELECT d.id, d.state, d.scheduled_at_ms, d.suppressed, d.attempts, d.last_attempt_at_ms," \
    " d.last_error, " EVENT_COLUMNS " FROM deliveries d,"                                      \
    " LATERAL (SELECT * FROM events WHERE id = d.event_id OFFSET 0) AS e"                      \
    " WHERE d.webhook_id = $1"

/* By its id it follows a rename, and by its name a replacement. */
#define IS_ABOUT_EVENT                                                                        \
    "a.type = e.type AND (a.table_id = e.table_id OR a.namespace = e.namespace AND a.name = " \
    "e.name)"

static const char *pair_key(Arena *arena, int64_t webhook_id, int64_t event_id)
{
    return arena_printf(arena, "%" PRId64 " %" PRId64, webhook_id, event_id);
}

/* Runs a query for pairs of a webhook and one of the events, and gives them as a set. */
static Error *read_pairs(Arena *arena, Db *db, const char *sql, const Events *events, json_t **out)
{
    IdList ids = {0};
    LIST_EACH (event, events) {
        LIST_PUSH(arena, &ids, event->id);
    }
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_ids(arena, &ids)));
    *out = JSON_OBJECT_IN(arena);
    for (int row = 0; row < rows.count; row++) {
        json_put_bool(
            *out, pair_key(arena, row_int(rows, row, "webhook_id"), row_int(rows, row, "event_id")),
            true);
    }
    return NULL;
}

/* `chosen` has a webhook, an event, and whether that is trouble. */
static Error *add_deliveries(Arena *arena, Db *transaction, SqlRows *chosen)
{
    static const char queue_sql[] =
        "WITH now (ms) AS (SELECT now_ms()),"
        " targets AS (SELECT webhook_id AS id, event_id, w.*, e.*"
        "  FROM unnest($1::bigint[], $2::bigint[], $3::boolean[]) AS c (webhook_id, event_id),"
        "  LATERAL (SELECT burst, burst_window_ms FROM webhooks WHERE id = webhook_id OFFSET 0) w,"
        "  LATERAL (SELECT table_id, type FROM events WHERE id = event_id OFFSET 0) e),"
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
    static const char announce_sql[] =
        "WITH told AS (SELECT webhook_id, is_trouble, e.*"
        "  FROM unnest($1::bigint[], $2::bigint[], $3::boolean[])"
        "   AS c (webhook_id, event_id, is_trouble), LATERAL (SELECT table_id, type, namespace, "
        "name"
        "   FROM events WHERE id = event_id OFFSET 0) e),"
        " ended AS (DELETE FROM announcements WHERE ctid = ANY(ARRAY(SELECT old.ctid FROM told e,"
        "  LATERAL (SELECT ctid FROM announcements a WHERE " IS_ABOUT_EVENT
        "   AND a.webhook_id = e.webhook_id OFFSET 0) AS old WHERE NOT is_trouble)))"
        "INSERT INTO announcements SELECT webhook_id, table_id, type, namespace, name FROM told"
        " WHERE is_trouble ON CONFLICT (table_id, type, webhook_id)"
        " DO UPDATE SET namespace = excluded.namespace, name = excluded.name";
    TextList parameters = {0};
    sql_add_columns(arena, &parameters, chosen, 3);
    TRY(sql_change(arena, transaction, queue_sql, &parameters, NULL));
    return sql_change(arena, transaction, announce_sql, &parameters, NULL);
}

/* `queued` holds the pairs that have a delivery already, or is NULL. */
static Error *queue(Arena *arena, Db *transaction, const Events *events, const json_t *queued)
{
    static const char announced_sql[] =
        "SELECT webhook_id, e.id AS event_id FROM unnest($1::bigint[]) AS wanted,"
        " LATERAL (SELECT * FROM events WHERE id = wanted OFFSET 0) e,"
        " LATERAL (SELECT webhook_id FROM announcements a WHERE " IS_ABOUT_EVENT " OFFSET 0) a";
    Webhooks webhooks;
    TRY(db_list_event_webhooks(arena, transaction, &webhooks));
    if (webhooks.count == 0) {
        return NULL;
    }
    Silences silences;
    TRY(db_list_silences(arena, transaction, true, &silences));
    json_t *announced;
    TRY(read_pairs(arena, transaction, announced_sql, events, &announced));
    SqlRows chosen = {.arena = arena};
    LIST_EACH (webhook, &webhooks) {
        SCRATCH_ARENA(scratch);
        /* People need a reminder after a silence. A program is to get each event once. */
        bool may_repeat = text_equal(webhook->destination.format, FORMAT_SLACK);
        LIST_EACH (event, events) {
            const char *key = pair_key(scratch, webhook->id, event->id);
            if ((may_repeat || !field_get(queued, key)) &&
                filter_passes(scratch, &webhook->filter, &silences, event,
                              field_get(announced, key) != NULL)) {
                SQL_ADD_ROW(&chosen, sql_int(scratch, webhook->id), sql_int(scratch, event->id),
                            sql_bool(event_is_trouble(event)));
            }
        }
    }
    return chosen.count > 0 ? add_deliveries(arena, transaction, &chosen) : NULL;
}

Error *db_queue_deliveries(Arena *arena, Db *transaction, const Events *events)
{
    return queue(arena, transaction, events, NULL);
}

static bool mutes(Arena *arena, const Silence *silence, const Event *event)
{
    Silence one = *silence;
    return event_is_trouble(event) &&
           silences_mute(&(Silences){.items = &one, .count = 1}, event->identifier,
                         field_string_or(event->details, "to", NULL),
                         event_stale_upstream(arena, event));
}

Error *db_withdraw_silenced(Arena *arena, Db *transaction, const Silence *silence)
{
    static const char read_sql[] =
        "SELECT d.id, " EVENT_COLUMNS " FROM deliveries d JOIN events e ON e.id = d.event_id"
        " WHERE d.state = 'pending' AND d.type = '" EVENT_STATUS "'"
        " AND e.details ->> 'to' IN ('stale', 'late') FOR UPDATE OF d SKIP LOCKED";
    static const char delete_sql[] = "DELETE FROM deliveries WHERE id = ANY($1)";
    Rows rows;
    TRY(SQL_READ(arena, transaction, &rows, read_sql));
    IdList ids = {0};
    for (int row = 0; row < rows.count; row++) {
        Event event;
        TRY(event_from_row(arena, rows, row, &event));
        if (mutes(arena, silence, &event)) {
            LIST_PUSH(arena, &ids, row_int(rows, row, "id"));
        }
    }
    return SQL_CHANGE(arena, transaction, NULL, delete_sql, sql_ids(arena, &ids));
}

static Error *queue_unsilenced(Arena *arena, Db *transaction, const Silence *ended,
                               const char *type)
{
    /* The last event of each table and source. Of the time before the silence, only the worst
     * is worth a reminder. And that a new table has no data yet is no news. */
    /* clang-format off */
    static const char last_sql[] =
        "SELECT " EVENT_COLUMNS " FROM (SELECT id FROM relations WHERE namespace IS NOT NULL"
        "   AND " SQL_IN_NAMESPACE("namespace", "$1") " AND coalesce(name = $2, true)"
        "  UNION SELECT table_id FROM troubles WHERE status = 'late'"
        "  UNION SELECT -id FROM warehouses) AS subject,"
        " LATERAL (SELECT * FROM events WHERE table_id = subject.id AND type = $3"
        "  ORDER BY at_ms DESC, id DESC LIMIT 1) AS e"
        " WHERE e.details ->> 'to' IN ('stale', 'late', 'critical', 'unreachable')"
        "  OR e.at_ms >= $4 AND e.details ->> 'from' IS NOT NULL ORDER BY e.id";
    /* clang-format on */
    static const char queued_sql[] =
        "SELECT webhook_id, event_id FROM deliveries WHERE event_id = ANY($1)";
    Rows rows;
    TRY(SQL_READ(arena, transaction, &rows, last_sql, ended->target.namespace_name,
                 ended->target.name, type, sql_int(arena, ended->starts_ms)));
    Events events = {0};
    for (int row = 0; row < rows.count; row++) {
        Event event;
        TRY(event_from_row(arena, rows, row, &event));
        if (mutes(arena, ended, &event) && !name_is_temporary(event.identifier.name)) {
            LIST_PUSH(arena, &events, event);
        }
    }
    if (events.count == 0) {
        return NULL;
    }
    json_t *queued;
    TRY(read_pairs(arena, transaction, queued_sql, &events, &queued));
    return queue(arena, transaction, &events, queued);
}

Error *db_queue_unsilenced(Arena *arena, Db *transaction, const Silence *ended)
{
    static const char *const types[] = {EVENT_SOURCE, EVENT_STATUS, EVENT_HEALTH};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        SCRATCH_ARENA(scratch);
        TRY(error_copy(arena, queue_unsilenced(scratch, transaction, ended, types[i])));
    }
    return NULL;
}

static Error *deliveries_from_rows(Arena *arena, Rows rows, const Filter *filter, Deliveries *out)
{
    *out = (Deliveries){0};
    for (int row = 0; row < rows.count; row++) {
        Delivery delivery = {.id = row_int(rows, row, "id"),
                             .state = row_text(rows, row, "state"),
                             .scheduled_ms = row_int(rows, row, "scheduled_at_ms"),
                             .suppressed = row_int(rows, row, "suppressed"),
                             .attempts = row_int(rows, row, "attempts"),
                             .last_attempt_ms = row_ms(rows, row, "last_attempt_at_ms"),
                             .last_error = row_text(rows, row, "last_error")};
        TRY(event_from_row(arena, rows, row, &delivery.event));
        filter_conceal_event(arena, filter, &delivery.event);
        LIST_PUSH(arena, out, delivery);
    }
    return NULL;
}

Error *db_list_deliveries(Arena *arena, Db *db, const Webhook *webhook, int64_t before_id,
                          int64_t limit, Deliveries *out)
{
    /* A confined webhook may once have had other namespaces. */
    /* clang-format off */
    static const char sql[] =
        SELECT_DELIVERIES " AND d.id < $2 AND ($4::text[] IS NULL OR EXISTS ("
        " SELECT FROM unnest($4::text[]) AS own WHERE " SQL_IN_NAMESPACE("e.namespace", "own")
        "  OR e.table_id < 0 AND " SQL_IN_NAMESPACE("own COLLATE \"C\"", "e.namespace") "))"
        " ORDER BY d.id DESC LIMIT $3";
    /* clang-format on */
    const Filter *filter = &webhook->filter;
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_int(arena, webhook->id), sql_int(arena, before_id),
                 sql_int(arena, limit),
                 filter->is_confined ? sql_texts(arena, &filter->namespaces) : NULL));
    return deliveries_from_rows(arena, rows, filter, out);
}

Error *db_read_due_deliveries(Arena *arena, Db *db, const Webhook *webhook, int64_t limit,
                              Deliveries *out)
{
    static const char sql[] =
        SELECT_DELIVERIES " AND state = 'pending' AND scheduled_at_ms <= (SELECT now_ms())"
                          " ORDER BY d.id LIMIT $2";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_int(arena, webhook->id), sql_int(arena, limit)));
    return deliveries_from_rows(arena, rows, &webhook->filter, out);
}

Error *db_finish_sending(Arena *arena, Db *db, const WorkLease *lease, const SendRecord *record)
{
    /* clang-format off */
    static const char sql[] =
        "WITH ended AS (" WORK_END_SQL(WORK_LOCKED_SUBJECT("webhooks"), "now_ms() + $5",
                                       "$6::text IS NOT NULL", "$6::text") "),"
        " noted AS (UPDATE webhooks SET last_attempt_at_ms = now_ms(), streak = $7,"
        "  last_success_at_ms = CASE WHEN $6 IS NULL THEN now_ms() ELSE last_success_at_ms END"
        "  WHERE id = (TABLE ended))"
        "UPDATE deliveries SET last_error = $6, attempts = attempts + 1,"
        " last_attempt_at_ms = now_ms(), state = CASE WHEN $6 IS NULL THEN 'delivered'"
        "  WHEN id = ANY($9) THEN 'failed' ELSE state END"
        " WHERE id = ANY($8) AND EXISTS (TABLE ended)";
    /* clang-format on */
    IdList ids = {0};
    IdList failed = {0};
    LIST_EACH (delivery, &record->deliveries) {
        LIST_PUSH(arena, &ids, delivery->id);
        if (text_equal(delivery->state, "failed")) {
            LIST_PUSH(arena, &failed, delivery->id);
        }
    }
    return SQL_CHANGE(arena, db, NULL, sql, WORK_LEASE_PARAMETERS(arena, lease),
                      sql_int(arena, record->pause_ms), record->error,
                      sql_int(arena, record->streak), sql_ids(arena, &ids),
                      sql_ids(arena, &failed));
}
