#include "db/catalog/relations.h"

#include "base/system/clock.h"
#include "db/catalog/lookups.h"
#include "db/catalog/namespaces.h"
#include "db/catalog/relation_rows.h"
#include "db/catalog/successions.h"
#include "freshness/ledger/cadence.h"

#define CUSTODIAN "coalesce(r.custodian, r.dropped_from) AS custodian"
#define IS_UNDER_FIRST SQL_IN_NAMESPACE("r.namespace", "$1")
#define IS_VISIBLE SQL_IS_VISIBLE("r.namespace", "r.id", "$4", "$5")

int64_t relation_now_ms(const Relation *relation)
{
    return relation->now_ms + (clock_monotonic_us() - relation->read_at_us) / 1000;
}

Error *no_such_relation(Arena *arena, Identifier identifier, bool is_view)
{
    return error_new(arena, is_view ? ERROR_NO_SUCH_VIEW : ERROR_NO_SUCH_TABLE,
                     "%s does not exist: %s", is_view ? "View" : "Table",
                     identifier_display(arena, identifier));
}

Relation relation_from_row(Rows rows, int row)
{
    return (Relation){
        .id = row_int(rows, row, "id"),
        .is_view = row_bool(rows, row, "is_view"),
        .is_registered = row_bool(rows, row, "is_registered"),
        .is_dropped = row_bool(rows, row, "is_dropped"),
        .identifier = {row_text(rows, row, "namespace"), row_text(rows, row, "name")},
        .uuid = row_text(rows, row, "uuid"),
        .metadata_location = row_text(rows, row, "metadata_location"),
        .revision = row_int(rows, row, "revision"),
        .pointer = (PointerState)row_int(rows, row, "pointer"),
        .checked_epoch = row_int(rows, row, "checked_epoch"),
        .first_id = row_int(rows, row, "first_id"),
        .registered_at_ms = row_int(rows, row, "registered_at_ms"),
        .hold = row_text(rows, row, "hold"),
        .last_poll = row_text(rows, row, "last_poll"),
        .state = row_text(rows, row, "state"),
        .conflict_counts = row_text(rows, row, "conflict_counts"),
        .conflict_count = row_int(rows, row, "conflict_count"),
        .head_stats = row_text(rows, row, "head_stats"),
        .policy_version = row_text(rows, row, "policy_version"),
        .now_ms = row_int(rows, row, "now_ms"),
        .read_at_us = clock_monotonic_us(),
    };
}

Relations relations_from_rows(Arena *arena, Rows rows)
{
    Relations relations = {0};
    for (int row = 0; row < rows.count; row++) {
        LIST_PUSH(arena, &relations, relation_from_row(rows, row));
    }
    return relations;
}

Error *db_read_relation(Arena *arena, Db *db, Identifier identifier, bool with_intervals,
                        Relation *out)
{
    Lookup lookup = {.identifier = identifier, .with_intervals = with_intervals};
    db_look_up(arena, db, &lookup);
    TRY(error_copy(arena, lookup.error));
    if (!lookup.found) {
        return no_such_relation(arena, identifier, false);
    }
    *out = *lookup.found;
    return NULL;
}

Error *db_read_relation_by_id(Arena *arena, Db *db, int64_t id, Relation *out)
{
    static const char sql[] =
        "SELECT " RELATION_COLUMNS ", r.intervals, " CUSTODIAN " FROM relations r WHERE r.id = $1";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_int(arena, id)));
    if (rows.count == 0) {
        return error_new(arena, ERROR_NO_SUCH_OBJECT, "the table is no longer known");
    }
    *out = relation_from_row(rows, 0);
    out->intervals = row_text(rows, 0, "intervals");
    out->custodian = row_text(rows, 0, "custodian");
    return NULL;
}

Error *db_read_relations(Arena *arena, Db *db, const IdList *ids, Relations *out)
{
    static const char sql[] =
        "SELECT " RELATION_COLUMNS " FROM relations r WHERE r.id = ANY($1) ORDER BY r.id";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_ids(arena, ids)));
    *out = relations_from_rows(arena, rows);
    return NULL;
}

Error *db_read_lineage(Arena *arena, Db *db, const IdentifierList *upstreams, int64_t limit,
                       Relations *out)
{
    static const char sql[] =
        "WITH RECURSIVE lineage (id, upstreams) AS ("
        "  SELECT 0::bigint, $1::jsonb"
        "  UNION SELECT found.id, found.upstreams"
        "  FROM lineage, jsonb_array_elements(lineage.upstreams) AS named,"
        "    LATERAL (SELECT id, coalesce(upstreams, '[]') || coalesce((SELECT upstreams"
        "               FROM table_policies WHERE namespace = r.namespace AND name = r.name), '[]')"
        "             AS upstreams FROM relations r"
        "             WHERE namespace = named ->> 0 AND name = named ->> 1 LIMIT 1) AS found)"
        "SELECT " RELATION_COLUMNS " FROM relations r"
        " WHERE r.id = ANY(ARRAY(SELECT id FROM lineage LIMIT $2::bigint + 1))";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_identifiers(arena, upstreams), sql_int(arena, limit)));
    *out = relations_from_rows(arena, rows);
    return NULL;
}

Error *db_scan_tables(Arena *arena, Db *db, const Visibility *visibility,
                      const char *namespace_name, int64_t after_id, int64_t limit, Relations *out)
{
    static const char sql[] =
        "SELECT " RELATION_COLUMNS " FROM relations r"
        " WHERE r.id > $2 AND NOT r.is_view AND r.namespace IS NOT NULL"
        " AND ($1::text IS NULL OR " IS_UNDER_FIRST ") AND " IS_VISIBLE " ORDER BY r.id LIMIT $3";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, namespace_name, sql_int(arena, after_id),
                 sql_int(arena, limit), SQL_VISIBILITY(arena, visibility)));
    *out = relations_from_rows(arena, rows);
    return NULL;
}

Error *db_read_tombstone(Arena *arena, Db *db, const char *uuid, bool is_view, Relation *out)
{
    static const char sql[] =
        "SELECT " RELATION_COLUMNS ", r.intervals, " CUSTODIAN " FROM relations r"
        " WHERE r.uuid = $1 AND r.is_view = $2 AND r.namespace IS NULL"
        " ORDER BY r.dropped_at_ms DESC LIMIT 1";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, uuid, sql_bool(is_view)));
    if (rows.count == 0) {
        return error_new(arena, ERROR_NO_SUCH_OBJECT, "nothing dropped has UUID %s", uuid);
    }
    *out = relation_from_row(rows, 0);
    out->intervals = row_text(rows, 0, "intervals");
    out->custodian = row_text(rows, 0, "custodian");
    return NULL;
}

Error *db_list_relations(Arena *arena, Db *db, const Visibility *visibility,
                         const char *namespace_name, bool is_view, const Page *page, TextList *out)
{
    static const char sql[] = "SELECT name FROM relations r WHERE namespace = $1 AND is_view = $2"
                              " AND name > $3 AND " IS_VISIBLE " ORDER BY name LIMIT $6";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, namespace_name, sql_bool(is_view),
                 page->after ? page->after : "", SQL_VISIBILITY(arena, visibility),
                 sql_page_limit(arena, page)));
    *out = rows_texts(arena, rows, "name");
    json_t *properties;
    return rows.count == 0 ? db_read_namespace(arena, db, namespace_name, &properties) : NULL;
}

static Error *naming_error(Arena *arena, Error *error, Identifier identifier)
{
    return error_is(error, ERROR_NO_SUCH_OBJECT)
               ? no_such_namespace(arena, identifier.namespace_name)
               : error;
}

Error *db_insert_relation(Arena *arena, Db *transaction, Relation *relation)
{
    static const char sql[] =
        "INSERT INTO relations (is_view, namespace, name, uuid, is_registered, checked_epoch)"
        " SELECT $1, $2, $3, $4, $5, epoch FROM settings"
        " RETURNING id, revision, checked_epoch";
    Identifier identifier = relation->identifier;
    Rows rows;
    Error *error = SQL_CHANGE(arena, transaction, &rows, sql, sql_bool(relation->is_view),
                              identifier.namespace_name, identifier.name, relation->uuid,
                              sql_bool(relation->is_registered));
    TRY(naming_error(arena, error, identifier));
    relation->id = row_int(rows, 0, "id");
    relation->first_id = relation->id;
    relation->revision = row_int(rows, 0, "revision");
    relation->checked_epoch = row_int(rows, 0, "checked_epoch");
    return NULL;
}

Error *db_undrop_relation(Arena *arena, Db *transaction, const Relation *relation)
{
    static const char lock_sql[] = "SELECT has_purge_begun AND expired_at_ms IS NULL AS is_purging"
                                   " FROM relations WHERE id = $1 AND revision = $2 FOR UPDATE";
    static const char undrop_sql[] =
        "WITH lapsed AS (DELETE FROM grants WHERE relation_id = $1"
        "  AND (SELECT expired_at_ms FROM relations WHERE id = $1) IS NOT NULL)"
        "UPDATE relations SET namespace = $2, name = $3, is_registered = $4, dropped_from = NULL,"
        " dropped_at_ms = NULL, purge_requested = false, has_purge_begun = false,"
        " expired_at_ms = NULL, custodian = NULL, is_file_missing = false, file_check_at_ms = NULL,"
        " is_fully_purged = false, last_poll = $5 WHERE id = $1";
    const char *id = sql_int(arena, relation->id);
    Identifier identifier = relation->identifier;
    Rows rows;
    TRY(SQL_READ(arena, transaction, &rows, lock_sql, id, sql_int(arena, relation->revision)));
    if (rows.count == 0) {
        return error_new(arena, ERROR_LOST_SWAP, "the table changed meanwhile");
    }
    if (row_bool(rows, 0, "is_purging")) {
        return error_new(arena, ERROR_COMMIT_CONFLICT,
                         "cannot register %s: it was dropped, and its files are being purged",
                         identifier_display(arena, identifier));
    }
    Error *error =
        SQL_CHANGE(arena, transaction, NULL, undrop_sql, id, identifier.namespace_name,
                   identifier.name, sql_bool(relation->is_registered), relation->last_poll);
    return naming_error(arena, error, identifier);
}

static Error *note_last_state(Arena *arena, Rows rows, Relation *relation)
{
    if (rows.count == 0) {
        return no_such_relation(arena, relation->identifier, relation->is_view);
    }
    relation->revision = row_int(rows, 0, "revision");
    relation->metadata_location = row_text(rows, 0, "metadata_location");
    return NULL;
}

Error *db_rename_relation(Arena *arena, Db *transaction, Relation *relation, Identifier destination)
{
    static const char sql[] =
        "WITH renamed AS (UPDATE relations SET namespace = $4, name = $5, revision = revision + 1"
        "  WHERE id = $1 AND namespace = $2 AND name = $3 RETURNING id, revision, "
        "metadata_location),"
        " queued AS (INSERT INTO changed_tables (table_id) SELECT id FROM renamed)"
        "TABLE renamed";
    Identifier source = relation->identifier;
    Rows rows;
    Error *error = SQL_CHANGE(arena, transaction, &rows, sql, sql_int(arena, relation->id),
                              source.namespace_name, source.name, destination.namespace_name,
                              destination.name);
    TRY(naming_error(arena, error, destination));
    return note_last_state(arena, rows, relation);
}

Error *db_drop_relation(Arena *arena, Db *transaction, Relation *relation, DropMode mode)
{
    static const char sql[] =
        "WITH dropped AS (UPDATE relations SET namespace = NULL, dropped_from = namespace,"
        "  dropped_at_ms = now_ms(), purge_requested = $4,"
        "  expired_at_ms = CASE WHEN $5 OR last_poll IS NOT NULL THEN now_ms() END, revision = "
        "revision + 1"
        "  WHERE id = $1 AND namespace = $2 AND name = $3 RETURNING id, revision, "
        "metadata_location),"
        " queued AS (INSERT INTO changed_tables (table_id) SELECT id FROM dropped)"
        "TABLE dropped";
    Identifier identifier = relation->identifier;
    TRY(db_vacate_name(arena, transaction, relation));
    Rows rows;
    TRY(SQL_CHANGE(arena, transaction, &rows, sql, sql_int(arena, relation->id),
                   identifier.namespace_name, identifier.name, sql_bool(mode == DROP_PURGE),
                   sql_bool(mode == DROP_UNREGISTER)));
    return note_last_state(arena, rows, relation);
}

Error *db_count_conflict(Arena *arena, Db *db, int64_t id)
{
    static const char sql[] =
        "WITH period AS (SELECT now_ms() / $2 * $2 AS start_ms),"
        " counted AS (UPDATE relations SET conflict_count = conflict_count + 1, conflict_counts ="
        "  coalesce((SELECT jsonb_object_agg(key, value) FROM jsonb_each(conflict_counts)"
        "            WHERE key::bigint >= start_ms - $3), '{}')"
        "  || jsonb_build_object(start_ms, coalesce((conflict_counts ->> start_ms::text)::bigint, "
        "0) + 1)"
        "  FROM period WHERE id = $1 RETURNING id)"
        "INSERT INTO changed_tables (table_id) SELECT id FROM counted";
    return SQL_CHANGE(arena, db, NULL, sql, sql_int(arena, id), sql_int(arena, COUNTS_PERIOD_MS),
                      sql_int(arena, HOUR_MS));
}

Error *db_read_stamps(Arena *arena, Db *db, const IdList *ids, IdList *out_ids,
                      TextList *out_stamps)
{
    static const char sql[] =
        "SELECT id, concat_ws(' ', revision, checked_epoch, conflict_count, (SELECT policy_version "
        "FROM settings),"
        " (SELECT xmin FROM head_stats WHERE table_id = id)) AS stamp"
        " FROM relations WHERE id = ANY($1)";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_ids(arena, ids)));
    *out_ids = rows_ids(arena, rows, "id");
    *out_stamps = rows_texts(arena, rows, "stamp");
    return NULL;
}

Error *db_lock_relations(Arena *arena, Db *transaction, const Relations *relations)
{
    static const char sql[] =
        "SELECT FROM relations JOIN unnest($1::bigint[], $2::bigint[]) AS read (id, revision)"
        " USING (id, revision) ORDER BY id FOR NO KEY UPDATE OF relations";
    IdList ids = {0};
    IdList revisions = {0};
    LIST_EACH (relation, relations) {
        LIST_PUSH(arena, &ids, relation->id);
        LIST_PUSH(arena, &revisions, relation->revision);
    }
    Rows rows;
    TRY(SQL_READ(arena, transaction, &rows, sql, sql_ids(arena, &ids), sql_ids(arena, &revisions)));
    return (size_t)rows.count == ids.count
               ? NULL
               : error_new(arena, ERROR_LOST_SWAP, "another commit came first");
}
