#include "store/ledger.h"

#include "store/sql.h"

#define PROGRESS_COLUMN "coalesce(progress, head -> 'progress') AS progress"

Error *store_read_snapshots(Arena *arena, Store *store, const Relation *table, const IdList *ids,
                            bool from_twins, KnownSnapshots *out)
{
    /* A heartbeat adds to its snapshot's progress, so the last row has the progress and the first
     * has the time. */
    static const char sql[] =
        "SELECT DISTINCT ON (wanted) wanted, r.id = $1 AS is_own, last.progress,"
        "  (SELECT committed_at_ms FROM ledger WHERE table_id = r.id AND snapshot_id = wanted"
        "   AND kind <> 'metadata' ORDER BY sequence LIMIT 1) AS committed_at_ms"
        " FROM (SELECT $1::bigint AS id UNION SELECT id FROM relations WHERE uuid = $2) AS r,"
        "  unnest($3::bigint[]) AS wanted, LATERAL ("
        "   SELECT " PROGRESS_COLUMN " FROM ledger WHERE table_id = r.id AND snapshot_id = wanted"
        "   AND kind <> 'metadata' ORDER BY sequence DESC LIMIT 1) AS last"
        " ORDER BY wanted, is_own DESC, r.id";
    *out = (KnownSnapshots){0};
    if (ids->count == 0) {
        return NULL;
    }
    Rows rows;
    TRY(SQL_READ(arena, store, &rows, sql, sql_int(arena, table->id),
                 from_twins ? table->uuid : NULL, sql_ids(arena, ids)));
    for (int row = 0; row < rows.count; row++) {
        KnownSnapshot known = {.snapshot_id = row_int(rows, row, "wanted"),
                               .at_ms = row_int(rows, row, "committed_at_ms"),
                               .is_own = row_bool(rows, row, "is_own")};
        TRY(record_parse(arena, row_text(rows, row, "progress"), progress_fields, &known.progress));
        LIST_PUSH(arena, out, known);
    }
    return NULL;
}

Error *store_set_live_snapshots(Arena *arena, Store *transaction, int64_t table_id,
                                const IdList *ids)
{
    static const char sql[] =
        "UPDATE ledger SET is_live = NOT is_live WHERE table_id = $1 AND kind <> 'metadata'"
        " AND is_live <> (snapshot_id IN (SELECT unnest($2::bigint[])))";
    return SQL_CHANGE(arena, transaction, NULL, sql, sql_int(arena, table_id), sql_ids(arena, ids));
}

Error *store_is_ancestor(Arena *arena, Store *store, int64_t table_id, int64_t snapshot_id,
                         int64_t ancestor_id, bool *out)
{
    static const char sql[] =
        "WITH RECURSIVE ancestors (id) AS (SELECT $2::bigint"
        "  UNION SELECT (SELECT parent_id FROM ledger WHERE table_id = $1 AND kind <> 'metadata'"
        "    AND snapshot_id = ancestors.id ORDER BY sequence LIMIT 1) FROM ancestors)"
        "SELECT FROM ancestors WHERE id = $3 LIMIT 1";
    Rows rows;
    TRY(SQL_READ(arena, store, &rows, sql, sql_int(arena, table_id), sql_int(arena, snapshot_id),
                 sql_int(arena, ancestor_id)));
    *out = rows.count > 0;
    return NULL;
}

Error *store_read_history(Arena *arena, Store *store, int64_t table_id, int64_t before_sequence,
                          int64_t before_position, int64_t limit, History *out)
{
    static const char sql[] =
        "SELECT sequence, position, committed_at_ms, kind, writer, snapshot_id, parent_id, details,"
        " newest_event_ms, observed_watermark_ms, " PROGRESS_COLUMN " FROM ledger"
        " WHERE table_id = $1 AND (sequence, position) < ($2, $3::bigint)"
        " ORDER BY sequence DESC, position DESC LIMIT $4";
    Rows rows;
    TRY(SQL_READ(arena, store, &rows, sql, sql_int(arena, table_id),
                 sql_int(arena, before_sequence), sql_int(arena, before_position),
                 sql_int(arena, limit)));
    *out = (History){0};
    for (int row = 0; row < rows.count; row++) {
        Progress *progress = ARENA_NEW(arena, Progress);
        HistoryEntry item = {
            .sequence = row_int(rows, row, "sequence"),
            .position = row_int(rows, row, "position"),
            .entry = {.kind = row_text(rows, row, "kind"),
                      .at_ms = row_int(rows, row, "committed_at_ms"),
                      .writer = row_text(rows, row, "writer"),
                      .has_snapshot = row_text(rows, row, "snapshot_id") != NULL,
                      .snapshot_id = row_int(rows, row, "snapshot_id"),
                      .has_parent = row_text(rows, row, "parent_id") != NULL,
                      .parent_id = row_int(rows, row, "parent_id"),
                      .progress = progress},
            .newest_event_ms = row_ms(rows, row, "newest_event_ms"),
            .observed_watermark_ms = row_ms(rows, row, "observed_watermark_ms"),
        };
        TRY(record_parse(arena, row_text(rows, row, "progress"), progress_fields, progress));
        TRY(row_json(arena, rows, row, "details", &item.entry.details));
        LIST_PUSH(arena, out, item);
    }
    return NULL;
}

Error *store_read_head_at(Arena *arena, Store *store, int64_t table_id, int64_t at_ms,
                          RecordedHead *out)
{
    /* Commits that came faster than their manifests were read have no newest event of their own.
     * That of a branch's or a staged snapshot is noted once it is published, and was not `main`'s.
     */
    static const char sql[] =
        "SELECT sequence, head, (SELECT newest_event_ms FROM ("
        "    SELECT newest_event_ms, snapshot_id, head FROM ledger WHERE table_id = $1"
        "    AND sequence <= found.sequence ORDER BY sequence DESC, position DESC LIMIT 1000) "
        "recent"
        "   WHERE newest_event_ms IS NOT NULL"
        "   AND snapshot_id = coalesce((head ->> 'head-id')::bigint, 0)"
        "   AND head ->> 'removals' IS NOT DISTINCT FROM found.head ->> 'removals' LIMIT 1)"
        " FROM (SELECT sequence, head FROM ledger WHERE table_id = $1 AND committed_at_ms <= $2"
        "  AND head IS NOT NULL ORDER BY committed_at_ms DESC, sequence DESC LIMIT 1) AS found";
    Rows rows;
    TRY(SQL_READ(arena, store, &rows, sql, sql_int(arena, table_id), sql_int(arena, at_ms)));
    if (rows.count == 0) {
        return error_new(arena, ERROR_NO_SUCH_OBJECT,
                         "nothing is recorded for %s: the table came to this catalog later",
                         timestamp_format(arena, at_ms));
    }
    *out = (RecordedHead){row_int(rows, 0, "sequence"), row_text(rows, 0, "head"),
                          row_ms(rows, 0, "newest_event_ms")};
    return NULL;
}

Error *store_read_heads(Arena *arena, Store *store, int64_t table_id, int64_t first, int64_t last,
                        int64_t limit, RecordedHeads *out)
{
    static const char sql[] =
        "SELECT sequence, head FROM ledger WHERE table_id = $1 AND sequence BETWEEN $2 AND $3"
        " AND head IS NOT NULL ORDER BY sequence LIMIT $4";
    Rows rows;
    TRY(SQL_READ(arena, store, &rows, sql, sql_int(arena, table_id), sql_int(arena, first),
                 sql_int(arena, last), sql_int(arena, limit)));
    *out = (RecordedHeads){0};
    for (int row = 0; row < rows.count; row++) {
        LIST_PUSH(
            arena, out,
            (RecordedHead){row_int(rows, row, "sequence"), row_text(rows, row, "head"), NO_TIME});
    }
    return NULL;
}

int64_t history_delay_ms(const HistoryEntry *item)
{
    bool is_known = strcmp(item->entry.kind, "data") == 0 && item->newest_event_ms != NO_TIME;
    if (is_known) {
        return MAX(item->entry.at_ms - item->newest_event_ms, 0);
    }
    return field_int64_or(item->entry.details, "declared-delay-ms", NO_TIME);
}

Error *store_note_newest_event(Arena *arena, Store *store, int64_t table_id, int64_t snapshot_id,
                               int64_t revision, int64_t newest_event_ms, int64_t watermark_ms)
{
    /* The snapshot's own entry keeps what was first read, should the column change later. */
    static const char sql[] =
        "UPDATE ledger SET newest_event_ms = $4, observed_watermark_ms = $5"
        " WHERE snapshot_id = $2 AND ctid = ANY(ARRAY("
        "  (SELECT ctid FROM (SELECT ctid, newest_event_ms FROM ledger WHERE table_id = $1"
        "    AND snapshot_id = $2 AND kind <> 'metadata' ORDER BY sequence LIMIT 1) AS own"
        "   WHERE newest_event_ms IS NULL) UNION ALL"
        "  (SELECT ctid FROM ledger WHERE table_id = $1 AND sequence <= $3"
        "   ORDER BY sequence DESC, position DESC LIMIT 1)))";
    return SQL_CHANGE(arena, store, NULL, sql, sql_int(arena, table_id),
                      sql_int(arena, snapshot_id), sql_int(arena, revision),
                      sql_ms(arena, newest_event_ms), sql_ms(arena, watermark_ms));
}
