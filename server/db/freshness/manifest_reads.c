#include "db/freshness/manifest_reads.h"

#include <stdlib.h>

#include "db/catalog/relation_rows.h"
#include "db/freshness/ledger_sql.h"
#include "db/work_sql.h"

/* An item and its table's row in `head_stats` are added together, and the item is locked first. */
#define KIND WORK_KIND(WORK_MANIFESTS)

enum {
    /* Tables that are awaited, and tables to probe, are each taken so many at a time. */
    FEW_TABLES = 16,
    MOST_ENTRIES_AHEAD = 4,
};

Error *db_request_manifest_reads(Arena *arena, Db *db, const IdList *table_ids)
{
    /* clang-format off */
    static const char sql[] =
        "WITH requested AS (" WORK_REQUEST_SQL("SELECT " KIND ", id, now_ms(), NULL"
        "  FROM (SELECT DISTINCT unnest($1::bigint[]) AS id ORDER BY 1) AS tables") ")"
        "INSERT INTO head_stats (table_id) TABLE requested ON CONFLICT DO NOTHING";
    /* clang-format on */
    return SQL_CHANGE(arena, db, NULL, sql, sql_ids(arena, table_ids));
}

Error *db_hurry_manifest_read(Arena *arena, Db *db, int64_t table_id, const char *inputs_key,
                              bool *out_is_done)
{
    /* The request may change nothing. It is counted only so that it is made first. */
    /* clang-format off */
    static const char sql[] =
        "WITH unlocked AS (SELECT $1::bigint AS id"
        "  WHERE EXISTS (SELECT FROM work WHERE " WORK_ITEM(KIND, "$1") " FOR UPDATE SKIP LOCKED)"
        "  OR NOT EXISTS (SELECT FROM work WHERE " WORK_ITEM(KIND, "$1") ")),"
        " requested AS (" WORK_REQUEST_SQL("SELECT " KIND ", id, now_ms(), $2 FROM unlocked") ")"
        "INSERT INTO head_stats (table_id, rest_until_ms)"
        " SELECT id, -1 FROM unlocked WHERE (SELECT count(*) FROM requested) >= 0"
        " ON CONFLICT (table_id) DO UPDATE SET rest_until_ms = -1 RETURNING true";
    /* clang-format on */
    Rows rows;
    TRY(SQL_CHANGE(arena, db, &rows, sql, sql_int(arena, table_id), inputs_key));
    *out_is_done = rows.count > 0;
    return NULL;
}

Error *db_refresh_manifest_read(Arena *arena, Db *db, Relation *table)
{
    /* The reader may have gone on to a later head, of which this row's metadata knows nothing. */
    static const char sql[] =
        "SELECT (SELECT CASE WHEN read_revision > $2"
        "  THEN (stats::jsonb || jsonb_build_object('evidence', evidence_at($1, $2)::jsonb"
        "   || jsonb_build_object('revision', $2::bigint)))::json ELSE stats END"
        " FROM head_stats WHERE table_id = $1) AS head_stats";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_int(arena, table->id),
                 sql_int(arena, table->revision)));
    table->head_stats = row_text(rows, 0, "head_stats");
    return NULL;
}

Error *db_note_unreadable(Arena *arena, Db *db, const Relation *table, const char *cause)
{
    /* clang-format off */
    static const char sql[] =
        "WITH requested AS (" WORK_REQUEST_SQL("SELECT " KIND ", id, now_ms(), NULL"
        "  FROM relations WHERE id = $1 AND metadata_location = $2") "),"
        " noted AS (INSERT INTO head_stats AS s (table_id, stats)"
        "  SELECT subject_id, $3 FROM requested"
        "  ON CONFLICT (table_id) DO UPDATE"
        "  SET stats = (coalesce(s.stats::jsonb, '{}') - 'outage') || excluded.stats::jsonb"
        "  RETURNING table_id)"
        "INSERT INTO changed_tables (table_id) TABLE noted";
    /* clang-format on */
    JsonWriter fault = json_writer(arena);
    write_object_start(&fault, NULL);
    write_int(&fault, "unreadable", 1);
    write_string(&fault, "unreadable-cause", cause);
    write_object_end(&fault);
    return SQL_CHANGE(arena, db, NULL, sql, sql_int(arena, table->id), table->metadata_location,
                      json_written(&fault).data);
}

#define IS_NOT_BEHIND(table_id)                                                              \
    "(cardinality($4::text[]) = 0 OR coalesce((SELECT w.name FROM relations r, warehouses w" \
    " WHERE r.id = " table_id                                                                \
    " AND w.name = split_part(r.namespace, chr(31), 1)), '') <> ALL($4))"

static Error *take_leases(Arena *arena, Db *db, size_t limit, const TextList *behind, Rows *out)
{
    /* clang-format off */
    static const char sql[] =
        "WITH awaited AS (SELECT subject_id FROM (SELECT table_id FROM head_stats"
        "   WHERE rest_until_ms < 0"
        "   ORDER BY (SELECT due_at_ms FROM work WHERE " WORK_ITEM(KIND, "table_id") ")) AS tables,"
        "  " WORK_LOCK_SQL(KIND, "table_id", WORK_IS_READY) " LIMIT $3),"
        " due AS (SELECT subject_id FROM work WHERE kind = " KIND " AND " WORK_IS_READY
        "  AND " IS_NOT_BEHIND("subject_id")
        "  AND (SELECT rest_until_ms FROM head_stats WHERE table_id = subject_id)"
        "   <= (SELECT now_ms()) ORDER BY due_at_ms LIMIT $2 FOR UPDATE SKIP LOCKED),"
        " idle AS (SELECT subject_id FROM (SELECT table_id FROM head_stats"
        "   WHERE probe_at_ms <= (SELECT now_ms()) AND " IS_NOT_BEHIND("table_id") " ORDER BY probe_at_ms) AS tables,"
        "  " WORK_LOCK_SQL(KIND, "table_id", WORK_IS_UNLEASED)
        "  LIMIT least($3, $2 - (SELECT count(*) FROM due))),"
        " taken AS (" WORK_TAKE_SQL(KIND,
            "ANY(ARRAY(TABLE awaited UNION ALL TABLE due UNION ALL TABLE idle))", "$1") "),"
        " hurried AS (UPDATE head_stats SET rest_until_ms = 0"
        "  WHERE table_id = ANY(ARRAY(SELECT subject_id FROM taken)) AND (rest_until_ms < 0) IS TRUE"
        "  RETURNING table_id)"
        "SELECT *, subject_id = ANY(ARRAY(TABLE hurried)) AS is_awaited,"
        " (SELECT count(*) FROM due) = $2 OR (SELECT count(*) FROM awaited) = $3"
        "  OR (SELECT count(*) FROM idle) = $3 AS is_cut_short FROM taken ORDER BY subject_id";
    /* clang-format on */
    return SQL_CHANGE(arena, db, out, sql, sql_int(arena, MANIFEST_LEASE_MS),
                      sql_int(arena, (int64_t)limit), sql_int(arena, FEW_TABLES),
                      sql_texts(arena, behind));
}

/* A statement of its own, since the one that leases may not see what the last holder stored. Each
 * table has a row for each of its entries, or one if there is none. */
static Error *read_tables(Arena *arena, Db *db, const IdList *ids, Rows *out)
{
    /* clang-format off */
    static const char sql[] =
        "SELECT " RELATION_COLUMNS ", last.*, entries.*,"
        " (SELECT json_agg(prefix) FROM locations WHERE relation_id = r.id) AS prefixes"
        " FROM relations r, LATERAL (SELECT history, probe_at_ms <= now_ms() AS is_probe,"
        "  nullif(retirements, read_retirements) AS retirements,"
        "  CASE WHEN r.revision - read_revision <= $2 THEN read_revision END AS after_revision"
        "  FROM head_stats WHERE table_id = r.id OFFSET 0) AS last LEFT JOIN LATERAL ("
            UNREAD_ENTRIES_SQL("r.id", "after_revision", "r.revision", "$2 + 1") ") AS entries ON true"
        " WHERE r.id = ANY($1) ORDER BY r.id";
    /* clang-format on */
    return SQL_READ(arena, db, out, sql, sql_ids(arena, ids), sql_int(arena, MOST_ENTRIES_AHEAD));
}

static int compare_entries(const void *a, const void *b)
{
    const UnreadEntry *first = a;
    const UnreadEntry *second = b;
    int order = ids_compare(&first->revision, &second->revision);
    return order != 0 ? order : ids_compare(&first->position, &second->position);
}

static Error *read_from_rows(Arena *arena, Rows rows, int first, int end, ManifestRead *out)
{
    if (first == end) {
        return error_new(arena, ERROR_NO_SUCH_OBJECT, "the table is no longer known");
    }
    out->table = relation_from_row(rows, first);
    out->is_probe = row_bool(rows, first, "is_probe");
    out->retirements = row_int(rows, first, "retirements");
    out->history = row_text(rows, first, "history");
    json_t *prefixes;
    TRY(row_json(arena, rows, first, "prefixes", &prefixes));
    for (size_t i = 0; i < json_array_size(prefixes); i++) {
        LIST_PUSH(arena, &out->prefixes, json_string_value(json_array_get(prefixes, i)));
    }
    bool has_all = row_text(rows, first, "after_revision") && end - first <= MOST_ENTRIES_AHEAD;
    out->entries_after_revision = has_all ? row_int(rows, first, "after_revision") : -1;
    for (int row = first; has_all && row < end && row_text(rows, row, "sequence"); row++) {
        UnreadEntry entry;
        TRY(unread_entry_from_row(arena, rows, row, &entry));
        LIST_PUSH(arena, &out->entries, entry);
    }
    if (out->entries.count > 1) {
        qsort(out->entries.items, out->entries.count, sizeof(UnreadEntry), compare_entries);
    }
    return NULL;
}

Error *db_take_manifest_reads(Arena *arena, Db *db, size_t limit, const TextList *behind,
                              ManifestReads *out, bool *out_is_cut_short)
{
    *out = (ManifestReads){0};
    Rows leases;
    TRY(take_leases(arena, db, limit, behind, &leases));
    *out_is_cut_short = leases.count > 0 ? row_bool(leases, 0, "is_cut_short") : limit == 0;
    IdList ids = rows_ids(arena, leases, "subject_id");
    Rows rows = {0};
    const Error *error = ids.count > 0 ? read_tables(arena, db, &ids, &rows) : NULL;
    for (int i = 0, end = 0; i < leases.count; i++) {
        ManifestRead read = {work_lease_from_row(leases, i),
                             .is_awaited = row_bool(leases, i, "is_awaited")};
        int first = end;
        while (end < rows.count && row_int(rows, end, "id") == read.lease.subject_id) {
            end++;
        }
        read.error = error ? error : read_from_rows(arena, rows, first, end, &read);
        LIST_PUSH(arena, out, read);
    }
    return NULL;
}

Error *db_renew_manifest_read(Arena *arena, Db *db, const WorkLease *lease)
{
    return db_renew_work(arena, db, lease, MANIFEST_LEASE_MS, "reading");
}
