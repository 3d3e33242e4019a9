#include "db/freshness/events.h"

#include "base/text.h"
#include "db/freshness/candidates.h"
#include "db/freshness/event_rows.h"
#include "db/freshness/outbox.h"
#include "db/sql_rows.h"
#include "freshness/contract/successor.h"

/* That a new table has no data yet is no news, and nor is its first load. */
static bool is_news(const Event *event, Rows rows, int row)
{
    const char *from = field_string_or(event->details, "from", NULL);
    const char *to = field_string_or(event->details, "to", "");
    bool is_first_load = text_equal(from, "unknown") && text_equal(to, "fresh") &&
                         row_bool(rows, row, "follows_creation");
    /* A status that is announced anew, as after a restore, may settle an earlier message. */
    const char *last = row_text(rows, row, "last_announced");
    return (field_get(event->details, "from") ? !is_first_load : last && !text_equal(last, to)) ||
           text_equal(to, "stale") || text_equal(to, "late");
}

/* At most one for each table, since the statement does not see the events that it adds. */
static Error *add_one_each(Arena *arena, Db *transaction, const Events *events)
{
    static const char sql[] =
        "WITH added AS (INSERT INTO events (table_id, at_ms, type, namespace, name, details)"
        "  SELECT unnest($1::bigint[]), unnest($2::bigint[]), unnest($3::text[]), "
        "unnest($4::text[]),"
        "   unnest($5::text[]), unnest($6::json[]) RETURNING id, table_id, type)"
        "SELECT id, (SELECT count(*) = 1 AND bool_and(details ->> 'from' IS NULL)"
        "  FROM (SELECT details FROM events"
        "  WHERE table_id = added.table_id AND type = 'status' LIMIT 2) AS earlier) AS "
        "follows_creation,"
        " (SELECT details ->> 'to' FROM events WHERE table_id = added.table_id AND type = "
        "added.type"
        "  ORDER BY at_ms DESC, id DESC LIMIT 1) AS last_announced"
        " FROM added WHERE EXISTS (SELECT FROM webhooks) ORDER BY id";
    SqlRows added = {.arena = arena};
    LIST_EACH (event, events) {
        SQL_ADD_ROW(&added, sql_int(arena, event->table_id), sql_int(arena, event->at_ms),
                    event->type, event->identifier.namespace_name, event->identifier.name,
                    sql_json(arena, event->details));
    }
    TextList parameters = {0};
    sql_add_columns(arena, &parameters, &added, 6);
    Rows rows;
    TRY(sql_change(arena, transaction, sql, &parameters, &rows));
    Events wanted = {0};
    for (int row = 0; row < rows.count && (size_t)row < events->count; row++) {
        const Event *event = &events->items[row];
        if (is_news(event, rows, row) && !name_is_temporary(event->identifier.name)) {
            LIST_PUSH(arena, &wanted, *event);
            wanted.items[wanted.count - 1].id = row_int(rows, row, "id");
        }
    }
    return wanted.count > 0 ? db_queue_deliveries(arena, transaction, &wanted) : NULL;
}

Error *db_add_events(Arena *arena, Db *transaction, const Events *events)
{
    /* Each table's first event, then each one's second, and so on. */
    LIST_OF(Events) passes = {0};
    size_t pass = 0;
    LIST_EACH (event, events) {
        pass = event > events->items && event[-1].table_id == event->table_id ? pass + 1 : 0;
        if (pass == passes.count) {
            LIST_PUSH(arena, &passes, (Events){0});
        }
        LIST_PUSH(arena, &passes.items[pass], *event);
    }
    LIST_EACH (each, &passes) {
        SCRATCH_ARENA(scratch);
        TRY(error_copy(arena, add_one_each(scratch, transaction, each)));
    }
    return NULL;
}

Error *event_from_row(Arena *arena, Rows rows, int row, Event *out)
{
    *out = (Event){.id = row_int(rows, row, "event_id"),
                   .table_id = row_int(rows, row, "table_id"),
                   .at_ms = row_int(rows, row, "at_ms"),
                   .type = row_text(rows, row, "type"),
                   .identifier = {row_text(rows, row, "namespace"), row_text(rows, row, "name")}};
    return row_json(arena, rows, row, "details", &out->details);
}

static Error *events_from_rows(Arena *arena, Rows rows, Events *out)
{
    *out = (Events){0};
    for (int row = 0; row < rows.count; row++) {
        Event event;
        TRY(event_from_row(arena, rows, row, &event));
        LIST_PUSH(arena, out, event);
    }
    return NULL;
}

#define IS_UNDER_FOURTH SQL_IN_NAMESPACE("namespace", "$4")
/* A namespace that is made again does not see the events of its namesake's dropped tables. */
#define KEEPER "coalesce((SELECT custodian FROM relations WHERE id = e.table_id), e.namespace)"
#define IS_VISIBLE SQL_IS_VISIBLE(KEEPER, "table_id", "$6", "$7")
#define DOTTED_NAME "replace(namespace, chr(31), '.') || '.' || name"
/* Of an event, or of a relation. */
#define HAS_WANTED_NAME                                   \
    "($5::text IS NULL OR $5 IN (name, " DOTTED_NAME "))" \
    " AND translate(lower(" DOTTED_NAME "), '" SEARCH_IGNORED "', '') LIKE ALL ($9::text[])"
#define HOLDERS_OF_WANTED_NAME                                                  \
    "SELECT id FROM relations WHERE namespace IS NOT NULL AND " HAS_WANTED_NAME \
    " AND " SQL_IS_VISIBLE("namespace", "id", "$6", "$7")
#define FILTERED_EVENTS                                                                        \
    "SELECT " EVENT_COLUMNS " FROM events e"                                                   \
    " WHERE (cardinality($3::text[]) = 0 OR type = ANY($3))"                                   \
    " AND ($4::text IS NULL OR " IS_UNDER_FOURTH ") AND " IS_VISIBLE " AND ((" HAS_WANTED_NAME \
    ") OR table_id IN (" HOLDERS_OF_WANTED_NAME "))"
#define FILTER_PARAMETERS(arena, filter)                                                    \
    sql_int(arena, (filter)->after_id), sql_int(arena, (filter)->limit),                    \
        sql_texts(arena, &(filter)->types), (filter)->namespace_name, (filter)->table_name, \
        SQL_VISIBILITY(arena, (filter)->visibility), sql_int(arena, (filter)->before_id),   \
        sql_search_patterns(arena, &(filter)->words)

Error *db_read_events(Arena *arena, Db *db, const EventFilter *filter, Events *out)
{
    static const char oldest_sql[] =
        FILTERED_EVENTS " AND e.id > $1 AND e.id < $8 ORDER BY e.id LIMIT $2";
    /* After downtime the missed changes are recorded table by table, so ids are not in time order.
     * Adding 0 keeps the planner off the index of ids, after which it would sort every event. */
    static const char newest_sql[] = FILTERED_EVENTS " AND e.id + 0 > $1 AND e.id + 0 < $8"
                                                     " AND (e.at_ms, e.id) < ($10, $11)"
                                                     " ORDER BY e.at_ms DESC, e.id DESC LIMIT $2";
    Rows rows;
    TRY(filter->is_newest_first
            ? SQL_READ(arena, db, &rows, newest_sql, FILTER_PARAMETERS(arena, filter),
                       sql_int(arena, filter->older_than[0]), sql_int(arena, filter->older_than[1]))
            : SQL_READ(arena, db, &rows, oldest_sql, FILTER_PARAMETERS(arena, filter)));
    return events_from_rows(arena, rows, out);
}

#define HOME_IS_VISIBLE SQL_IS_VISIBLE("r.namespace", "r.id", "$2", "$3")

Error *db_read_moves(Arena *arena, Db *db, const Events *events, const Visibility *visibility,
                     Moves *out)
{
    static const char sql[] =
        "SELECT e.id, home.namespace, home.name FROM events e LEFT JOIN LATERAL ("
        "  SELECT r.namespace, r.name FROM relations r"
        "  WHERE (r.id = e.table_id OR (r.namespace = e.namespace AND r.name = e.name))"
        "  AND r.namespace IS NOT NULL AND NOT r.is_view AND " HOME_IS_VISIBLE
        "  ORDER BY r.id = e.table_id DESC LIMIT 1) AS home ON true"
        " WHERE e.id = ANY($1) AND e.table_id > 0 AND (home.namespace, home.name) IS DISTINCT FROM "
        "(e.namespace, "
        "e.name)";
    *out = (Moves){0};
    IdList ids = {0};
    LIST_EACH (event, events) {
        LIST_PUSH(arena, &ids, event->id);
    }
    Rows rows = {0};
    TRY(ids.count > 0 ? SQL_READ(arena, db, &rows, sql, sql_ids(arena, &ids),
                                 SQL_VISIBILITY(arena, visibility))
                      : NULL);
    for (int row = 0; row < rows.count; row++) {
        Identifier home = {row_text(rows, row, "namespace"), row_text(rows, row, "name")};
        LIST_PUSH(arena, out, (Move){row_int(rows, row, "id"), home});
    }
    return NULL;
}

Error *db_read_last_event_id(Arena *arena, Db *db, int64_t *out)
{
    static const char sql[] = "SELECT max(id) AS id FROM events";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql));
    *out = row_int(rows, 0, "id");
    return NULL;
}

/* A table's events include those of its predecessors, from the time that they had its name. */
#define IS_OF_HOLDER "table_id = holder_id AND at_ms BETWEEN since_ms AND until_ms"

Error *db_read_table_events(Arena *arena, Db *db, int64_t table_id, const char *type,
                            int64_t from_ms, int64_t limit, Events *out)
{
    /* Holders come newest first, so the walk stops at the first that has an earlier event. */
    static const char sql[] =
        "SELECT " EVENT_COLUMNS " FROM ("
        "  (SELECT found.* FROM name_holders($1, 0), LATERAL ("
        "    SELECT * FROM events WHERE " IS_OF_HOLDER " AND type = $2 AND at_ms <= $3"
        "    ORDER BY at_ms DESC, id DESC LIMIT 1) AS found LIMIT 1) UNION ALL"
        "  (SELECT found.* FROM name_holders($1, $3), LATERAL ("
        "    SELECT * FROM events WHERE " IS_OF_HOLDER " AND type = $2 AND at_ms > $3"
        "    ORDER BY at_ms, id LIMIT $4) AS found"
        "   ORDER BY at_ms, id LIMIT $4)) AS e ORDER BY e.at_ms, e.id";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_int(arena, table_id), type, sql_int(arena, from_ms),
                 sql_int(arena, limit)));
    return events_from_rows(arena, rows, out);
}

Error *db_read_latest_events(Arena *arena, Db *db, int64_t table_id, const TextList *types,
                             int64_t limit, Events *out)
{
    static const char sql[] = "SELECT " EVENT_COLUMNS " FROM name_holders($1, 0), LATERAL ("
                              "  SELECT * FROM events WHERE " IS_OF_HOLDER
                              "  AND (cardinality($2::text[]) = 0 OR type = ANY($2))"
                              "  ORDER BY at_ms DESC, id DESC LIMIT $3) AS e"
                              " ORDER BY e.at_ms DESC, e.id DESC LIMIT $3";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_int(arena, table_id), sql_texts(arena, types),
                 sql_int(arena, limit)));
    return events_from_rows(arena, rows, out);
}

Error *db_read_settings_at(Arena *arena, Db *db, int64_t table_id, int64_t at_ms, json_t **out)
{
    /* An outside change that the evaluator has yet to see has no event, but its last evaluation is
     * from before it. */
    static const char sql[] =
        "SELECT coalesce((SELECT details -> 'from' FROM events WHERE table_id = $1"
        "   AND type = 'policy' AND at_ms > $2 ORDER BY at_ms, id LIMIT 1),"
        "  (SELECT evaluation -> 'inherited' FROM evaluations WHERE table_id = $1 AND EXISTS ("
        "   SELECT FROM changed_tables WHERE table_id = $1 AND changed_at_ms > $2 AND NOT EXISTS ("
        "    SELECT FROM ledger WHERE table_id = $1 AND committed_at_ms = changed_at_ms))))"
        " AS settings";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_int(arena, table_id), sql_int(arena, at_ms)));
    return row_json(arena, rows, 0, "settings", out);
}

Error *db_has_events_through(Arena *arena, Db *db, int64_t table_id, int64_t at_ms, bool *out)
{
    /* A change to any table counts, because it may be an upstream. */
    static const char sql[] =
        "SELECT FROM evaluations WHERE table_id = $1 AND coalesce(due_at_ms > $2, true)"
        " AND NOT EXISTS (SELECT FROM changed_tables WHERE changed_at_ms <= $2)";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_int(arena, table_id), sql_int(arena, at_ms)));
    *out = rows.count > 0;
    return NULL;
}
