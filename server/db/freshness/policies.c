#include "db/freshness/policies.h"

#include "db/sql.h"

/* This holds the evaluator off until the commit. So a table that is created meanwhile, and is not
 * among those noted, gets its first evaluation under the new policy. */
static const char version_sql[] = "UPDATE settings SET policy_version = gen_random_uuid()";

Error *db_note_policy_changes(Arena *arena, Db *transaction, const TextList *keys)
{
    TRY(SQL_CHANGE(arena, transaction, NULL, version_sql));
    static const char sql[] =
        "INSERT INTO changed_tables (table_id, is_bulk) SELECT id, true FROM ("
        " SELECT id FROM relations WHERE namespace || chr(31) || name IN (SELECT "
        "unnest($1::text[]))"
        " UNION SELECT id FROM namespaces n, relations"
        "  WHERE n.name IN (SELECT unnest($1::text[])) AND " SQL_IN_NAMESPACE(
            "namespace", "n.name") ") AS named";
    return SQL_CHANGE(arena, transaction, NULL, sql, sql_texts(arena, keys));
}

Error *db_note_policy_change(Arena *arena, Db *transaction, const char *namespace_name)
{
    TRY(SQL_CHANGE(arena, transaction, NULL, version_sql));
    static const char sql[] =
        "INSERT INTO changed_tables (table_id, is_bulk) SELECT id, true FROM relations"
        " WHERE namespace IS NOT NULL"
        " AND ($1::text IS NULL OR " SQL_IN_NAMESPACE("namespace", "$1") ")";
    return SQL_CHANGE(arena, transaction, NULL, sql, namespace_name);
}

Error *db_read_policy_version(Arena *arena, Db *db, const char **out_version, int64_t *out_now_ms)
{
    static const char sql[] = "SELECT policy_version, now_ms() AS now_ms FROM settings";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql));
    if (rows.count == 0) {
        return error_new(arena, ERROR_INTERNAL, "the database has lost its settings row");
    }
    *out_version = row_text(rows, 0, "policy_version");
    *out_now_ms = row_int(rows, 0, "now_ms");
    return NULL;
}

Error *db_read_named_policies(Arena *arena, Db *db, json_t **out)
{
    static const char sql[] =
        "SELECT coalesce(json_agg(document ORDER BY name), '[]') AS policies FROM named_policies";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql));
    return row_json(arena, rows, 0, "policies", out);
}

Error *db_put_named_policy(Arena *arena, Db *transaction, const char *name, json_t *document,
                           bool may_replace)
{
    static const char sql[] = "INSERT INTO named_policies (name, document) VALUES ($1, $2)"
                              " ON CONFLICT (name) DO UPDATE SET document = $2 WHERE $3"
                              " RETURNING name";
    Rows rows;
    TRY(SQL_CHANGE(arena, transaction, &rows, sql, name, sql_json(arena, document),
                   sql_bool(may_replace)));
    return rows.count > 0 ? NULL
                          : error_new(arena, ERROR_ALREADY_EXISTS,
                                      "policy \"%s\" already exists; PUT replaces it", name);
}

Error *db_delete_named_policy(Arena *arena, Db *transaction, const char *name, bool *out_existed)
{
    static const char sql[] = "DELETE FROM named_policies WHERE name = $1 RETURNING name";
    Rows rows;
    TRY(SQL_CHANGE(arena, transaction, &rows, sql, name));
    *out_existed = rows.count > 0;
    return NULL;
}
