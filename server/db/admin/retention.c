#include "db/admin/retention.h"

#include "db/sql.h"
#include "freshness/contract/successor.h"

/* $1 is how long such rows are kept, and $2 how many go at once. */
#define CUTOFF "(SELECT now_ms() - $1)"
#define PRUNE(table, selection) \
    "DELETE FROM " table " WHERE ctid = ANY(ARRAY(" selection " LIMIT $2)) RETURNING true"
/* A row that is being changed may be coming back into use, as a table that is registered again. */
#define IF_UNTOUCHED " FOR UPDATE SKIP LOCKED"
#define PRUNE_WHERE(table, condition) \
    PRUNE(table, "SELECT ctid FROM " table " old WHERE " condition IF_UNTOUCHED)

/* The last commit before the cutoff still tells the head at the cutoff; the entry of a registered
 * snapshot, dated by its writer, does not. A live snapshot needs its own entry and its last
 * heartbeat. */
static const char ledger_sql[] =
    "WITH pruned AS (DELETE FROM ledger WHERE ctid = ANY(ARRAY(SELECT old.ctid FROM relations r,"
    "  LATERAL (SELECT max(committed_at_ms) AS kept_ms FROM ledger"
    "   WHERE table_id = r.id AND has_head AND committed_at_ms < " CUTOFF ") AS last,"
    "  LATERAL (SELECT ctid FROM ledger entry WHERE table_id = r.id AND committed_at_ms < kept_ms"
    "   AND (kind = 'metadata' OR NOT EXISTS (SELECT FROM live_snapshots"
    "     WHERE table_id = r.id AND snapshot_id = entry.snapshot_id OFFSET 0)"
    "    OR kind = 'heartbeat' AND EXISTS (SELECT FROM ledger WHERE table_id = r.id AND"
    "     snapshot_id = entry.snapshot_id AND kind <> 'metadata' AND sequence > entry.sequence))"
    "   OFFSET 0" IF_UNTOUCHED ") AS old LIMIT $2)) RETURNING table_id, sequence, position),"
    " shown AS (DELETE FROM ledger_evidence WHERE ctid = ANY(ARRAY(SELECT (SELECT ctid"
    "  FROM ledger_evidence WHERE table_id = pruned.table_id AND sequence = pruned.sequence"
    "  AND position = pruned.position) FROM pruned)))"
    "SELECT FROM pruned";

/* Those of the periods that are over, and have no entry left. It takes $1 only as the others do. */
static const char templates_sql[] =
    PRUNE("ledger_templates",
          "SELECT old.ctid FROM relations r, LATERAL (SELECT ctid FROM ledger_templates"
          " WHERE table_id = r.id AND period < r.revision / 4096 AND NOT EXISTS (SELECT FROM ledger"
          "  WHERE table_id = r.id AND sequence >= period * 4096 AND sequence < (period + 1) * 4096"
          "  OFFSET 0) OFFSET 0) AS old WHERE r.revision >= 4096 AND $1::bigint IS NOT NULL");

static const char hours_sql[] =
    PRUNE("ledger_hours", "SELECT old.ctid FROM head_stats, LATERAL (SELECT ctid FROM ledger_hours"
                          " WHERE table_id = head_stats.table_id AND start_ms < " CUTOFF
                          " OFFSET 0) AS old WHERE summed_revision > 0");

/* Likewise, the last event of each type before the cutoff tells the status or health there. */
static const char events_sql[] = PRUNE_WHERE(
    "events",
    "at_ms < " CUTOFF " AND (NOT EXISTS (SELECT FROM relations WHERE id = old.table_id)"
    " OR EXISTS (SELECT FROM events WHERE table_id = old.table_id AND type = old.type"
    "  AND at_ms > old.at_ms AND at_ms < " CUTOFF "))"
    " AND NOT EXISTS (SELECT FROM deliveries WHERE event_id = old.id AND state = 'pending')");

/* The last run of each operation is what its cooldown counts from. */
static const char runs_sql[] = PRUNE_WHERE(
    "maintenance_runs",
    "finished_at_ms < " CUTOFF " AND (state = 'skipped' OR EXISTS ("
    " SELECT FROM maintenance_runs WHERE table_id = old.table_id AND operation = old.operation"
    " AND state <> 'skipped' AND finished_at_ms > old.finished_at_ms))");

/* Files outlast their table's row, and so does the record of whose they are. */
static const char relations_sql[] =
    "WITH pruned AS (DELETE FROM relations WHERE id = ANY(ARRAY(SELECT id FROM relations"
    "  WHERE dropped_at_ms < " CUTOFF " AND expired_at_ms < " CUTOFF IF_UNTOUCHED " LIMIT $2))"
    "  RETURNING id, coalesce(custodian, dropped_from) AS custodian, is_view, is_fully_purged),"
    " kept AS (INSERT INTO kept_locations (prefix, custodian) SELECT prefix, custodian"
    "  FROM pruned JOIN locations ON relation_id = id WHERE NOT is_view AND NOT is_fully_purged"
    "  EXCEPT SELECT prefix, custodian FROM kept_locations"
    "  WHERE prefix IN (SELECT prefix FROM pruned JOIN locations ON relation_id = id))"
    "SELECT FROM pruned";
static const char vacated_names_sql[] = PRUNE_WHERE("vacated_names", "left_at_ms < " CUTOFF);
/* The last status before the cutoff may be a predecessor's, so the link goes with its events. */
static const char successions_sql[] = PRUNE_WHERE(
    "successions", "taken_at_ms < " CUTOFF
                   " AND NOT EXISTS (SELECT FROM relations WHERE id = old.predecessor_id)");
static const char idempotency_sql[] = PRUNE_WHERE("idempotency_records", "created_at_ms < " CUTOFF);
static const char reservations_sql[] = PRUNE_WHERE("reservations", "expires_at_ms < " CUTOFF);
static const char tokens_sql[] = PRUNE_WHERE("tokens", "expires_at_ms < " CUTOFF);
static const char tickets_sql[] = PRUNE_WHERE("delete_tickets", "expires_at_ms < " CUTOFF);
static const char audit_sql[] = PRUNE_WHERE("audit", "at_ms < " CUTOFF);
static const char manifests_sql[] = PRUNE_WHERE("manifests", "idle_since_ms < " CUTOFF);
static const char lineage_runs_sql[] = PRUNE_WHERE("lineage_runs", "seen_at_ms < " CUTOFF);
static const char scans_sql[] = PRUNE_WHERE("reported_scans", "seen_at_ms < " CUTOFF);
static const char suggestions_sql[] = PRUNE_WHERE("suggested_upstreams", "seen_at_ms < " CUTOFF);
static const char deliveries_sql[] =
    PRUNE_WHERE("deliveries", "state <> 'pending' AND scheduled_at_ms < " CUTOFF);
/* A successor may yet take the name over, and recover in its place. */
static const char announcements_sql[] = PRUNE_WHERE(
    "announcements",
    "table_id > 0 AND NOT EXISTS (SELECT FROM relations WHERE id = old.table_id) AND NOT EXISTS ("
    " SELECT FROM relations WHERE namespace = old.namespace AND name = old.name)"
    " AND $1::bigint IS NOT NULL");

Error *db_prune(Arena *arena, Db *db, int64_t history_retention_ms, bool *out_has_more)
{
    const struct {
        const char *sql;
        int64_t kept_ms;
        int batch;
    } kinds[] = {
        {idempotency_sql, HOUR_MS, 10000},
        {vacated_names_sql, SUCCESSION_WINDOW_MS, 10000},
        {successions_sql, history_retention_ms, 10000},
        {reservations_sql, 0, 10000},
        {tokens_sql, 0, 10000},
        {tickets_sql, 0, 10000},
        {audit_sql, history_retention_ms, 10000},
        /* A rollback or a branch may want a manifest again that the head has let go. */
        {manifests_sql, DAY_MS, 10000},
        {deliveries_sql, 7 * DAY_MS, 10000},
        {announcements_sql, 0, 10000},
        {lineage_runs_sql, 7 * DAY_MS, 10000},
        {scans_sql, DAY_MS, 10000},
        {suggestions_sql, history_retention_ms, 10000},
        {hours_sql, history_retention_ms, 10000},
        {ledger_sql, history_retention_ms, 10000},
        {templates_sql, 0, 10000},
        {events_sql, history_retention_ms, 10000},
        {runs_sql, history_retention_ms, 10000},
        {relations_sql, history_retention_ms, 10},
    };
    *out_has_more = false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        Rows rows;
        TRY(SQL_CHANGE(arena, db, &rows, kinds[i].sql, sql_int(arena, kinds[i].kept_ms),
                       sql_int(arena, kinds[i].batch)));
        *out_has_more |= rows.count == kinds[i].batch;
    }
    return NULL;
}
