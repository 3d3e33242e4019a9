#include "db/freshness/partition_values.h"

#include "base/text.h"
#include "db/sql_rows.h"
#include "db/work_sql.h"

#define COLUMNS "label, field, is_promised, manifest_key, retired_at_ms, state"

static Error *add_value(Arena *arena, Rows rows, int row, ValueStates *values)
{
    ValueState value = {row_text(rows, row, "label"), row_text(rows, row, "field"),
                        row_bool(rows, row, "is_promised"), row_int(rows, row, "manifest_key"),
                        .retired_at_ms = row_ms(rows, row, "retired_at_ms")};
    TRY(record_parse(arena, row_text(rows, row, "state"), value_state_fields, &value));
    LIST_PUSH(arena, values, value);
    return NULL;
}

static Error *values_from_rows(Arena *arena, Rows rows, ValueStates *out)
{
    *out = (ValueStates){0};
    for (int row = 0; row < rows.count; row++) {
        TRY(add_value(arena, rows, row, out));
    }
    return NULL;
}

#define OTHERS(condition, order, limit)                                                 \
    "(SELECT label FROM partition_values WHERE table_id = $1 AND retired_at_ms IS NULL" \
    " AND label NOT IN (TABLE touched) AND " condition " ORDER BY " order " LIMIT " limit ")"

#define MAY_BE_SILENT "(is_promised OR as_of_ms >= $4::bigint - $5)"

Error *db_find_values(Arena *arena, Db *db, const ValueQuery *query, ValueStates *out,
                      ValueStates *out_others)
{
    static const char all_sql[] = "SELECT " COLUMNS " FROM partition_values WHERE table_id = $1";
    /* clang-format off */
    static const char sql[] =
        "WITH touched AS (SELECT unnest($2::text[]) COLLATE \"C\" AS label"
        "  UNION SELECT found.label FROM unnest($3::bigint[]) AS gone, LATERAL (SELECT label"
        "   FROM partition_values WHERE table_id = $1 AND is_promised AND manifest_key = gone"
        "   OFFSET 0) AS found),"
        " others AS (" OTHERS("is_promised", "as_of_ms, label", "1")
        "  UNION " OTHERS("is_promised", "newest_event_ms NULLS FIRST, label", "1")
        "  UNION " OTHERS("is_promised AND is_empty", "label", "1")
        "  UNION " OTHERS("is_promised AND is_age_unknown AND NOT is_empty", "label", "1")
        "  UNION " OTHERS("due_ms < $4 AND " MAY_BE_SILENT, "due_ms", "20")
        "  UNION " OTHERS("last_load IS NOT NULL AND " MAY_BE_SILENT, "last_load", "20") ")"
        "SELECT is_touched, found.* FROM (SELECT label AS wanted, true AS is_touched FROM touched"
        "  UNION ALL SELECT label, false FROM others) AS labels, LATERAL (SELECT " COLUMNS
        "  FROM partition_values WHERE table_id = $1 AND label = wanted OFFSET 0) AS found";
    /* clang-format on */
    const char *table = sql_int(arena, query->table_id);
    Rows rows;
    *out_others = (ValueStates){0};
    if (query->wants_all) {
        TRY(SQL_READ(arena, db, &rows, all_sql, table));
        return values_from_rows(arena, rows, out);
    }
    TRY(SQL_READ(arena, db, &rows, sql, table, sql_texts(arena, &query->labels),
                 sql_ids(arena, &query->manifest_keys), sql_ms(arena, query->last_data_ms),
                 sql_int(arena, SILENCE_LIFETIME_MS)));
    *out = (ValueStates){0};
    for (int row = 0; row < rows.count; row++) {
        TRY(add_value(arena, rows, row, row_bool(rows, row, "is_touched") ? out : out_others));
    }
    return NULL;
}

static void add_row(const TableValues *table, const ValueState *value, SqlRows *rows)
{
    SCRATCH_ARENA(arena);
    SQL_ADD_ROW(rows, sql_int(arena, table->table_id), value->label, value->field,
                sql_bool(value->is_promised), sql_int(arena, value->manifest_key),
                value_is_retired(value) ? sql_int(arena, value->retired_at_ms) : NULL,
                record_to_text(arena, value_state_fields, value),
                sql_int(arena, value->as_of.at_ms), sql_ms(arena, value->newest_event_ms),
                sql_bool(value->is_empty), sql_bool(value->is_age_unknown),
                sql_ms(arena, value->due_ms),
                value_is_young_and_steady(value) ? sql_int(arena, value->last_load) : NULL);
}

Error *db_write_values(Arena *arena, Db *transaction, const TableValuesList *tables)
{
    /* A value may have been retired since it was read, so the row's own retirement is kept. */
    static const char sql[] =
        "WITH written AS (INSERT INTO partition_values AS known SELECT unnest($1::bigint[]),"
        "   unnest($2::text[]), unnest($3::text[]), unnest($4::boolean[]), unnest($5::bigint[]),"
        "   unnest($6::bigint[]), unnest($7::json[]), unnest($8::bigint[]), unnest($9::bigint[]),"
        "   unnest($10::boolean[]), unnest($11::boolean[]), unnest($12::bigint[]),"
        "   unnest($13::bigint[]) ON CONFLICT (table_id, label) DO UPDATE"
        "  SET (field, is_promised, manifest_key, state, as_of_ms, newest_event_ms, is_empty,"
        "   is_age_unknown, due_ms, last_load, retired_at_ms) = (excluded.field,"
        "   excluded.is_promised, excluded.manifest_key, excluded.state, excluded.as_of_ms,"
        "   excluded.newest_event_ms, excluded.is_empty, excluded.is_age_unknown, excluded.due_ms,"
        "   excluded.last_load, CASE WHEN greatest(known.retired_at_ms, excluded.retired_at_ms)"
        "    >= excluded.as_of_ms THEN greatest(known.retired_at_ms, excluded.retired_at_ms) END)"
        "  RETURNING table_id, label),"
        " removed AS (DELETE FROM partition_values WHERE table_id = ANY($14)"
        "  AND (table_id, label) NOT IN (TABLE written))"
        "UPDATE head_stats SET read_retirements = ($16::bigint[])[array_position($15, table_id)]"
        " WHERE table_id = ANY($15::bigint[])";
    SqlRows rows = {.arena = arena};
    IdList replaced = {0};
    IdList retiring = {0};
    IdList retirements = {0};
    LIST_EACH (table, tables) {
        LIST_EACH (value, &table->changes->values) {
            add_row(table, value, &rows);
        }
        if (table->changes->replaces_all) {
            LIST_PUSH(arena, &replaced, table->table_id);
        }
        if (table->retirements > 0) {
            LIST_PUSH(arena, &retiring, table->table_id);
            LIST_PUSH(arena, &retirements, table->retirements);
        }
    }
    if (rows.count + replaced.count + retiring.count == 0) {
        return NULL;
    }
    TextList parameters = {0};
    sql_add_columns(arena, &parameters, &rows, 13);
    SQL_ADD_PARAMETERS(arena, &parameters, sql_ids(arena, &replaced), sql_ids(arena, &retiring),
                       sql_ids(arena, &retirements));
    return sql_change(arena, transaction, sql, &parameters, NULL);
}

Error *db_list_values(Arena *arena, Db *db, int64_t table_id, const Page *page, ValueStates *out)
{
    static const char sql[] = "SELECT " COLUMNS " FROM partition_values WHERE table_id = $1"
                              " AND label > $2 ORDER BY label LIMIT $3";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_int(arena, table_id), page->after ? page->after : "",
                 sql_page_limit(arena, page)));
    return values_from_rows(arena, rows, out);
}

Error *db_read_event_history(Arena *arena, Db *db, int64_t table_id, EventHistory *out)
{
    static const char sql[] = "SELECT (SELECT history FROM head_stats WHERE table_id = $1)";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_int(arena, table_id)));
    return record_parse(arena, row_text(rows, 0, "history"), event_history_fields, out);
}

Error *db_read_value(Arena *arena, Db *db, int64_t table_id, const char *typed, const char *label,
                     ValueStates *out)
{
    static const char sql[] = "SELECT " COLUMNS " FROM partition_values WHERE table_id = $1"
                              " AND label IN ($2, $3) ORDER BY label <> $2 LIMIT 1";
    static const char any_case_sql[] =
        "SELECT " COLUMNS " FROM partition_values WHERE table_id = $1"
        " AND lower(label) = lower($2 COLLATE \"C\") ORDER BY label LIMIT 2";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_int(arena, table_id), typed, label));
    TRY(rows.count > 0 ? NULL
                       : SQL_READ(arena, db, &rows, any_case_sql, sql_int(arena, table_id), label));
    return values_from_rows(arena, rows, out);
}

Error *db_retire_value(Arena *arena, Db *db, int64_t table_id, const char *label,
                       int64_t *out_number)
{
    /* The work item is locked first, as the manifest reader does. */
    /* clang-format off */
    static const char sql[] =
        "WITH requested AS (" WORK_REQUEST_SQL("SELECT " WORK_KIND(WORK_MANIFESTS)
            ", $1::bigint, now_ms(), NULL") "),"
        " retired AS (UPDATE partition_values SET retired_at_ms = greatest(now_ms(), as_of_ms)"
        "  WHERE table_id = (TABLE requested) AND label = $2 RETURNING table_id)"
        "UPDATE head_stats SET retirements = retirements + 1, rest_until_ms = -1"
        " WHERE table_id = (TABLE retired) RETURNING retirements";
    /* clang-format on */
    Rows rows;
    TRY(SQL_CHANGE(arena, db, &rows, sql, sql_int(arena, table_id), label));
    *out_number = rows.count > 0 ? row_int(rows, 0, "retirements") : 0;
    return NULL;
}

Error *db_is_retirement_read(Arena *arena, Db *db, int64_t table_id, int64_t number, bool *out)
{
    static const char sql[] =
        "SELECT FROM head_stats WHERE table_id = $1 AND read_retirements < $2";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_int(arena, table_id), sql_int(arena, number)));
    *out = rows.count == 0;
    return NULL;
}
