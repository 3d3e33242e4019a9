#include "db/alerts/silences.h"

#include "db/sql.h"

#define HAS_LAPSED "ends_at_ms <= (SELECT now_ms())"
#define WAKE_PAGING "woken AS (UPDATE troubles_version SET version = version + 1)"

static Silences silences_from_rows(Arena *arena, Rows rows)
{
    Silences silences = {0};
    for (int row = 0; row < rows.count; row++) {
        LIST_PUSH(
            arena, &silences,
            (Silence){.id = row_int(rows, row, "id"),
                      .target = {row_text(rows, row, "namespace"), row_text(rows, row, "name")},
                      .reason = row_text(rows, row, "reason"),
                      .principal = row_text(rows, row, "principal"),
                      .starts_ms = row_int(rows, row, "starts_at_ms"),
                      .ends_ms = row_int(rows, row, "ends_at_ms")});
    }
    return silences;
}

Error *db_list_silences(Arena *arena, Db *db, bool with_lapsed, Silences *out)
{
    static const char sql[] = "SELECT * FROM silences WHERE $1 OR NOT " HAS_LAPSED " ORDER BY id";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_bool(with_lapsed)));
    *out = silences_from_rows(arena, rows);
    return NULL;
}

Error *db_add_silence(Arena *arena, Db *transaction, int64_t duration_ms, Silence *silence)
{
    static const char sql[] =
        "WITH " WAKE_PAGING
        "INSERT INTO silences (namespace, name, reason, principal, starts_at_ms, ends_at_ms)"
        " SELECT $1, $2, $3, $4, ms, ms + $5 FROM now_ms() AS ms RETURNING id, starts_at_ms";
    Rows rows;
    TRY(SQL_CHANGE(arena, transaction, &rows, sql, silence->target.namespace_name,
                   silence->target.name, silence->reason, silence->principal,
                   sql_int(arena, duration_ms)));
    silence->id = row_int(rows, 0, "id");
    silence->starts_ms = row_int(rows, 0, "starts_at_ms");
    silence->ends_ms = silence->starts_ms + duration_ms;
    return NULL;
}

Error *db_end_silence(Arena *arena, Db *transaction, int64_t id)
{
    static const char sql[] = "UPDATE silences SET ends_at_ms = now_ms() WHERE id = $1";
    return SQL_CHANGE(arena, transaction, NULL, sql, sql_int(arena, id));
}

Error *db_has_lapsed_silence(Arena *arena, Db *db, bool *out)
{
    static const char sql[] = "SELECT FROM silences WHERE " HAS_LAPSED " LIMIT 1";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql));
    *out = rows.count > 0;
    return NULL;
}

Error *db_delete_lapsed_silences(Arena *arena, Db *transaction, Silences *out)
{
    static const char sql[] =
        "WITH " WAKE_PAGING "DELETE FROM silences WHERE " HAS_LAPSED " RETURNING *";
    Rows rows;
    TRY(SQL_CHANGE(arena, transaction, &rows, sql));
    *out = silences_from_rows(arena, rows);
    return NULL;
}
