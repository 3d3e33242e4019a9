#include "db/freshness/table_policies.h"

#include "base/digest.h"
#include "base/text.h"
#include "db/sql_rows.h"

#define IS_IN_SCOPE(column) "($1::text IS NULL OR " SQL_IN_NAMESPACE(column, "$1") ")"
#define KEY "namespace || chr(31) || name AS key"

enum {
    BUCKET_COUNT = 64
};

int table_policy_bucket(Arena *arena, Identifier table)
{
    return (int)((uint64_t)digest_key(0, bytes_of(identifier_key(arena, table))) % BUCKET_COUNT);
}

Error *db_count_table_policies(Arena *arena, Db *db, int64_t *out)
{
    static const char sql[] = "SELECT count(*) FROM table_policies";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql));
    *out = row_int(rows, 0, "count");
    return NULL;
}

Error *db_read_policy_bucket(Arena *arena, Db *db, int bucket, json_t **out)
{
    static const char sql[] =
        "SELECT coalesce(json_object_agg(namespace || chr(31) || name, properties::text), '{}')"
        " AS entries FROM table_policies WHERE bucket = $1";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_int(arena, bucket)));
    return row_json(arena, rows, 0, "entries", out);
}

Error *db_lock_policy_files(Arena *arena, Db *transaction)
{
    static const char sql[] =
        "SELECT pg_advisory_xact_lock('table_policies'::regclass::oid::bigint)";
    return SQL_READ(arena, transaction, NULL, sql);
}

static Error *add_properties(Arena *arena, Rows rows, int row, const char *column, json_t *to)
{
    SCRATCH_ARENA(scratch);
    json_t *properties;
    TRY(error_copy(arena, row_json(scratch, rows, row, column, &properties)));
    const char *key;
    json_t *value;
    json_object_foreach (properties, key, value) {
        if (text_after(key, POLICY_PREFIX)) {
            json_put(to, key, value);
        }
    }
    return NULL;
}

static Error *read_entries(Arena *arena, Db *db, const char *sql, const char *namespace_name,
                           Section section, FileEntries *out)
{
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, namespace_name));
    for (int row = 0; row < rows.count; row++) {
        FileEntry entry = {section, row_text(rows, row, "key"),
                           .properties = JSON_OBJECT_IN(arena)};
        TRY(add_properties(arena, rows, row, "taken_over", entry.properties));
        TRY(add_properties(arena, rows, row, "properties", entry.properties));
        LIST_PUSH(arena, out, entry);
    }
    return NULL;
}

Error *db_read_table_policies(Arena *arena, Db *db, const char *namespace_name, FileEntries *out)
{
    static const char sql[] = "SELECT " KEY ", properties, NULL AS taken_over FROM table_policies"
                              " WHERE " IS_IN_SCOPE("namespace");
    return read_entries(arena, db, sql, namespace_name, SECTION_TABLES, out);
}

Error *db_read_namespace_policies(Arena *arena, Db *db, const char *namespace_name,
                                  FileEntries *out)
{
    static const char sql[] = "SELECT name AS key, properties, NULL AS taken_over FROM namespaces"
                              " WHERE " IS_IN_SCOPE("name");
    return read_entries(arena, db, sql, namespace_name, SECTION_NAMESPACES, out);
}

Error *db_read_own_policies(Arena *arena, Db *db, const char *namespace_name, FileEntries *out)
{
    static const char sql[] =
        "SELECT " KEY ", state -> 'properties' AS properties, state -> 'predecessor' AS taken_over"
        " FROM relations WHERE namespace IS NOT NULL AND " IS_IN_SCOPE("namespace");
    return read_entries(arena, db, sql, namespace_name, SECTION_TABLES, out);
}

Error *db_put_table_policies(Arena *arena, Db *transaction, const TablePolicies *policies)
{
    static const char sql[] =
        "WITH given AS (SELECT * FROM unnest($1::text[], $2::text[], $3::smallint[], $4::json[],"
        "  $5::jsonb[]) AS given (namespace, name, bucket, properties, upstreams)),"
        " removed AS (DELETE FROM table_policies USING given WHERE given.properties IS NULL"
        "  AND table_policies.namespace = given.namespace AND table_policies.name = given.name)"
        "INSERT INTO table_policies SELECT * FROM given WHERE properties IS NOT NULL"
        " ON CONFLICT (namespace, name)"
        " DO UPDATE SET properties = excluded.properties, upstreams = excluded.upstreams";
    SqlRows rows = {.arena = arena};
    LIST_EACH (policy, policies) {
        SCRATCH_ARENA(scratch);
        SQL_ADD_ROW(&rows, policy->table.namespace_name, policy->table.name,
                    sql_int(scratch, table_policy_bucket(scratch, policy->table)),
                    json_object_size(policy->properties) > 0 ? sql_json(scratch, policy->properties)
                                                             : NULL,
                    policy->upstreams ? sql_identifiers(scratch, policy->upstreams) : NULL);
    }
    TextList parameters = {0};
    sql_add_columns(arena, &parameters, &rows, 5);
    return sql_change(arena, transaction, sql, &parameters, NULL);
}
