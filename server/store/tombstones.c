#include "store/tombstones.h"

#include "store/sql.h"

#define IS_RESTORABLE \
    "dropped_at_ms IS NOT NULL AND buried_at_ms IS NULL AND purge_lease_ms IS NULL"

#define IS_IN_SIGHT SQL_IN_SIGHT("dropped_from", "id", "$4", "$5")

Error *store_list_tombstones(Arena *arena, Store *store, const Sight *sight, int64_t before_ms,
                             int64_t before_id, int64_t limit, Tombstones *out)
{
    static const char sql[] =
        "SELECT id, is_view, dropped_from, name, uuid, metadata_location, dropped_at_ms,"
        " purge_requested FROM relations WHERE " IS_RESTORABLE " AND (dropped_at_ms, id) < ($1, $2)"
        " AND " IS_IN_SIGHT " ORDER BY dropped_at_ms DESC, id DESC LIMIT $3";
    Rows rows;
    TRY(SQL_READ(arena, store, &rows, sql, sql_int(arena, before_ms), sql_int(arena, before_id),
                 sql_int(arena, limit), SQL_SIGHT(arena, sight)));
    *out = (Tombstones){0};
    for (int row = 0; row < rows.count; row++) {
        Tombstone dropped = {
            .id = row_int(rows, row, "id"),
            .is_view = row_bool(rows, row, "is_view"),
            .identifier = {row_text(rows, row, "dropped_from"), row_text(rows, row, "name")},
            .uuid = row_text(rows, row, "uuid"),
            .metadata_location = row_text(rows, row, "metadata_location"),
            .dropped_at_ms = row_int(rows, row, "dropped_at_ms"),
            .purge_requested = row_bool(rows, row, "purge_requested"),
        };
        LIST_PUSH(arena, out, dropped);
    }
    return NULL;
}

Error *store_find_restorable(Arena *arena, Store *store, const char *id_or_uuid, int64_t *out_id)
{
    static const char sql[] =
        "SELECT id FROM relations WHERE " IS_RESTORABLE
        " AND lower($1) IN (id::text, uuid) ORDER BY dropped_at_ms DESC LIMIT 1";
    Rows rows;
    TRY(SQL_READ(arena, store, &rows, sql, id_or_uuid));
    *out_id = rows.count > 0 ? row_int(rows, 0, "id") : 0;
    return NULL;
}

/* Here and below, a new revision stops an undrop that has already read the row. */
Error *store_bury_tombstones(Arena *arena, Store *store, int64_t age_ms)
{
    static const char sql[] =
        "UPDATE relations SET buried_at_ms = now_ms(), revision = revision + 1"
        " WHERE dropped_at_ms <= (SELECT now_ms()) - $1 AND buried_at_ms IS NULL"
        " AND NOT purge_requested";
    return SQL_CHANGE(arena, store, NULL, sql, sql_int(arena, age_ms));
}

Error *store_take_purge(Arena *arena, Store *store, int64_t age_ms, PurgeLease *out)
{
    static const char sql[] =
        "UPDATE relations SET purge_lease_ms = now_ms() + $2, revision = revision + 1"
        " WHERE id = (SELECT id FROM relations WHERE dropped_at_ms <= (SELECT now_ms()) - $1"
        "  AND buried_at_ms IS NULL AND purge_requested AND coalesce(purge_lease_ms, 0) < now_ms()"
        "  ORDER BY purge_lease_ms NULLS FIRST, dropped_at_ms LIMIT 1 FOR UPDATE SKIP LOCKED)"
        " RETURNING id, purge_lease_ms";
    Rows rows;
    TRY(SQL_CHANGE(arena, store, &rows, sql, sql_int(arena, age_ms),
                   sql_int(arena, PURGE_LEASE_MS)));
    *out = (PurgeLease){0};
    if (rows.count > 0) {
        *out = (PurgeLease){row_int(rows, 0, "id"), row_int(rows, 0, "purge_lease_ms")};
    }
    return NULL;
}

Error *store_renew_purge(Arena *arena, Store *store, PurgeLease *lease, int64_t duration_ms)
{
    static const char sql[] =
        "UPDATE relations SET purge_lease_ms = now_ms() + $3"
        " WHERE id = $1 AND purge_lease_ms = $2 AND buried_at_ms IS NULL RETURNING purge_lease_ms";
    Rows rows;
    TRY(SQL_CHANGE(arena, store, &rows, sql, sql_int(arena, lease->table_id),
                   sql_int(arena, lease->until_ms), sql_int(arena, duration_ms)));
    if (rows.count == 0) {
        return error_new(arena, ERROR_LOST_SWAP, "another server took the purge over");
    }
    lease->until_ms = row_int(rows, 0, "purge_lease_ms");
    return NULL;
}

Error *store_finish_purge(Arena *arena, Store *store, const PurgeLease *lease)
{
    static const char sql[] =
        "UPDATE relations SET buried_at_ms = now_ms(), revision = revision + 1"
        " WHERE id = $1 AND purge_lease_ms = $2";
    return SQL_CHANGE(arena, store, NULL, sql, sql_int(arena, lease->table_id),
                      sql_int(arena, lease->until_ms));
}
