#include "db/maintenance/runs.h"

#include "base/text.h"
#include "db/freshness/ledger_sql.h"
#include "db/work_sql.h"

/* A run has an item until it ends. While it is queued, the item is due when it has waited too long.
 * While it runs, the item is due and the engine holds the lease. So a run whose item is ready has
 * been abandoned. It is then ended, never taken again, so a worker need not know a lease number. */
#define KIND WORK_KIND(WORK_RUN)
#define ONLY_LEASE_NUMBER "1"

#define SELECT_RUNS                                                                            \
    "SELECT m.id, m.table_id, m.operation, m.state, m.is_requested, m.requested_by, m.engine," \
    " m.holder, m.statements, m.table_key, m.query_id, m.created_at_ms, m.started_at_ms,"      \
    " m.deadline_ms, m.finished_at_ms, m.message, m.streak, m.effect,"                         \
    " coalesce(r.namespace, r.dropped_from) AS namespace, r.name"                              \
    " FROM maintenance_runs m JOIN relations r ON r.id = m.table_id"

static Error *run_from_row(Arena *arena, Rows rows, int row, Run *out)
{
    *out = (Run){.id = row_int(rows, row, "id"),
                 .table_id = row_int(rows, row, "table_id"),
                 .table = {row_text(rows, row, "namespace"), row_text(rows, row, "name")},
                 .state = row_text(rows, row, "state"),
                 .is_requested = row_bool(rows, row, "is_requested"),
                 .requested_by = row_text(rows, row, "requested_by"),
                 .engine = row_text(rows, row, "engine"),
                 .holder = row_text(rows, row, "holder"),
                 .table_key = row_text(rows, row, "table_key"),
                 .query_id = row_text(rows, row, "query_id"),
                 .created_at_ms = row_ms(rows, row, "created_at_ms"),
                 .started_at_ms = row_ms(rows, row, "started_at_ms"),
                 .deadline_ms = row_ms(rows, row, "deadline_ms"),
                 .finished_at_ms = row_ms(rows, row, "finished_at_ms"),
                 .message = row_text(rows, row, "message"),
                 .streak = row_int(rows, row, "streak")};
    json_t *statements;
    TRY(row_json(arena, rows, row, "statements", &statements));
    for (size_t i = 0; i < json_array_size(statements); i++) {
        LIST_PUSH(arena, &out->statements, json_string_value(json_array_get(statements, i)));
    }
    TRY(operation_parse(arena, row_text(rows, row, "operation"), &out->operation));
    return record_parse(arena, row_text(rows, row, "effect"), effect_fields, &out->effect);
}

static Error *runs_from_rows(Arena *arena, Rows rows, Runs *out)
{
    *out = (Runs){0};
    for (int row = 0; row < rows.count; row++) {
        Run run;
        TRY(run_from_row(arena, rows, row, &run));
        LIST_PUSH(arena, out, run);
    }
    return NULL;
}

Error *db_read_run(Arena *arena, Db *db, int64_t id, Run *out)
{
    static const char sql[] =
        SELECT_RUNS " WHERE m.id = $1 AND (r.custodian IS NULL OR m.finished_at_ms IS NULL)";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_int(arena, id)));
    return rows.count > 0 ? run_from_row(arena, rows, 0, out)
                          : error_new(arena, ERROR_NO_SUCH_OBJECT, "there is no such run");
}

Error *db_read_table_runs(Arena *arena, Db *db, int64_t table_id, Runs *out)
{
    static const char sql[] =
        SELECT_RUNS " WHERE m.table_id = $1 AND (m.finished_at_ms IS NULL OR m.id IN ("
                    "  SELECT DISTINCT ON (operation) id FROM maintenance_runs WHERE table_id = $1"
                    "  AND finished_at_ms IS NOT NULL AND state <> 'skipped'"
                    "  ORDER BY operation, finished_at_ms DESC, id DESC))";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_int(arena, table_id)));
    return runs_from_rows(arena, rows, out);
}

#define IS_VISIBLE SQL_IS_VISIBLE("r.namespace", "r.id", "$1", "$2")

Error *db_list_runs(Arena *arena, Db *db, const RunFilter *filter, Runs *out)
{
    static const char sql[] = SELECT_RUNS " WHERE " IS_VISIBLE " AND $3::bigint IN (0, m.table_id)"
                                          " AND m.id < $4 ORDER BY m.id DESC LIMIT $5";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, SQL_VISIBILITY(arena, filter->visibility),
                 sql_int(arena, filter->table_id), sql_int(arena, filter->before_id),
                 sql_int(arena, filter->limit)));
    return runs_from_rows(arena, rows, out);
}

Error *db_read_lapsed_runs(Arena *arena, Db *db, Runs *out)
{
    static const char sql[] =
        SELECT_RUNS " WHERE m.id = ANY(ARRAY(SELECT subject_id FROM work"
                    "  WHERE kind = " KIND " AND " WORK_IS_READY " LIMIT 100))";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql));
    return runs_from_rows(arena, rows, out);
}

Error *db_queue_run(Arena *arena, Db *db, int64_t table_id, OperationKind operation,
                    const char *principal, int64_t *out_id)
{
    /* clang-format off */
    static const char sql[] =
        "WITH queued AS (INSERT INTO maintenance_runs"
        "  (table_id, operation, state, is_requested, requested_by)"
        "  VALUES ($1, $2, 'queued', true, $3) ON CONFLICT (table_id, operation)"
        "  WHERE state = 'queued' DO UPDATE SET state = 'queued' RETURNING id)"
        WORK_RESTART_SQL("SELECT " KIND ", id, now_ms() + $4 FROM queued");
    /* clang-format on */
    Rows rows;
    TRY(SQL_CHANGE(arena, db, &rows, sql, sql_int(arena, table_id), operation_name(operation),
                   principal, sql_int(arena, RUN_QUEUE_MS)));
    *out_id = row_int(rows, 0, "subject_id");
    return NULL;
}

static Error *check_room(Arena *arena, Db *transaction, int64_t table_id, const Runs *seen,
                         int64_t most_runs)
{
    static const char lock_sql[] =
        "SELECT pg_advisory_xact_lock('maintenance_runs'::regclass::oid::bigint),"
        " set_config('idle_in_transaction_session_timeout', '10s', true)";
    static const char sql[] =
        "SELECT WHERE (SELECT count(*) FROM maintenance_runs WHERE state = 'running') < $3"
        " AND NOT EXISTS (SELECT FROM maintenance_runs WHERE table_id = $1 AND (state = 'running'"
        "  OR (state <> 'skipped' AND finished_at_ms > $2)))";
    int64_t last_end_ms = 0;
    LIST_EACH (run, seen) {
        last_end_ms = MAX(last_end_ms, run->finished_at_ms);
    }
    TRY(SQL_READ(arena, transaction, NULL, lock_sql));
    Rows rows;
    TRY(SQL_READ(arena, transaction, &rows, sql, sql_int(arena, table_id),
                 sql_int(arena, last_end_ms), sql_int(arena, most_runs)));
    return rows.count > 0 ? NULL : error_new(arena, ERROR_LOST_SWAP, "another run came first");
}

Error *db_start_run(Arena *arena, Db *db, Run *run, int64_t timeout_ms, const Runs *seen,
                    int64_t most_runs)
{
    static const char insert_sql[] =
        "INSERT INTO maintenance_runs (table_id, operation, state, is_requested)"
        " VALUES ($1, $2, 'new', false) RETURNING id";
    /* clang-format off */
    static const char start_sql[] =
        "WITH started AS (UPDATE maintenance_runs SET state = 'running', engine = $2, holder = $3,"
        "  statements = $4, effect = $5, started_at_ms = now_ms(), deadline_ms = now_ms() + $6,"
        "  table_key = $7 WHERE id = $1 AND state IN ('new', 'queued') RETURNING id)"
        WORK_RESTART_SQL("SELECT " KIND ", id, 0 FROM started");
    /* clang-format on */
    static const char take_sql[] = WORK_TAKE_SQL(KIND, "$1", "$2");
    TRANSACTION(transaction);
    TRY(db_begin(arena, db, &transaction));
    TRY(check_room(arena, transaction, run->table_id, seen, most_runs));
    Rows rows;
    if (run->id == 0) {
        TRY(SQL_CHANGE(arena, transaction, &rows, insert_sql, sql_int(arena, run->table_id),
                       operation_name(run->operation)));
        run->id = row_int(rows, 0, "id");
    }
    JsonWriter statements = json_writer(arena);
    write_strings(&statements, NULL, &run->statements);
    TRY(SQL_CHANGE(arena, transaction, &rows, start_sql, sql_int(arena, run->id), run->engine,
                   run->holder, json_written(&statements).data,
                   record_to_text(arena, effect_fields, &run->effect), sql_int(arena, timeout_ms),
                   run->table_key));
    if (rows.count == 0) {
        return error_new(arena, ERROR_LOST_SWAP, "the run is no longer queued");
    }
    TRY(SQL_CHANGE(arena, transaction, NULL, take_sql, sql_int(arena, run->id),
                   sql_int(arena, RUN_LEASE_MS)));
    TRY(db_read_run(arena, transaction, run->id, run));
    return db_commit(arena, transaction);
}

Error *db_renew_run(Arena *arena, Db *db, int64_t id, const char *query_id)
{
    /* clang-format off */
    static const char sql[] =
        "WITH running AS (UPDATE maintenance_runs SET query_id = coalesce($3, query_id)"
        "  WHERE id = $1 AND state = 'running' AND deadline_ms > now_ms() RETURNING id)"
        WORK_RENEW_SQL(KIND, "(TABLE running)", ONLY_LEASE_NUMBER, "$2");
    /* clang-format on */
    Rows rows;
    TRY(SQL_CHANGE(arena, db, &rows, sql, sql_int(arena, id), sql_int(arena, RUN_LEASE_MS),
                   query_id));
    return rows.count > 0 ? NULL
                          : error_new(arena, ERROR_COMMIT_CONFLICT,
                                      "the run has ended, or is past its deadline; stop its work");
}

Error *db_end_run(Arena *arena, Db *transaction, const Run *run, const char *from_state,
                  bool only_if_lapsed)
{
    /* clang-format off */
    static const char sql[] =
        "WITH locked AS (SELECT id FROM maintenance_runs WHERE id = $1 AND state = $7"
        "  FOR NO KEY UPDATE),"
        " ended AS (" WORK_DELETE_SQL(KIND, "(TABLE locked)", "(NOT $8 OR " WORK_IS_READY ")") ")"
        "UPDATE maintenance_runs SET state = $2, finished_at_ms = $3, message = $4, effect = $5,"
        " streak = $6 WHERE id = (TABLE ended) RETURNING id";
    /* clang-format on */
    Rows rows;
    TRY(SQL_CHANGE(arena, transaction, &rows, sql, sql_int(arena, run->id), run->state,
                   sql_int(arena, run->finished_at_ms), run->message,
                   record_to_text(arena, effect_fields, &run->effect), sql_int(arena, run->streak),
                   from_state, sql_bool(only_if_lapsed)));
    return rows.count > 0 ? NULL
                          : error_new(arena, ERROR_COMMIT_CONFLICT, "the run has already ended");
}

Error *db_is_expiring(Arena *arena, Db *db, int64_t table_id, bool *out)
{
    static const char sql[] =
        "SELECT FROM maintenance_runs WHERE table_id = $1 AND operation = $2 AND (state = 'running'"
        " OR (state IN ('failed', 'cancelled') AND finished_at_ms > now_ms() - 600000)) LIMIT 1";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_int(arena, table_id),
                 operation_name(OPERATION_EXPIRE)));
    *out = rows.count > 0;
    return NULL;
}

Error *db_read_effect(Arena *arena, Db *db, int64_t table_id, Effect *effect)
{
    /* clang-format off */
    static const char sql[] =
        "WITH since AS (SELECT details, (kind = 'maintenance')::integer AS rewrites,"
        "  " COUNT("deleted-data-files") " + " COUNT("removed-delete-files") " AS removed,"
        "  " COUNT("added-data-files") " + " COUNT("added-delete-files") " AS added"
        "  FROM (SELECT details::jsonb, final_kind AS kind FROM ledger_entries"
        "   WHERE table_id = $1 AND sequence > $2 OFFSET 0) AS entries)"
        "SELECT sum(rewrites) AS rewrites, " SUM("rewrites * removed") " AS removed,"
        " " SUM("rewrites * added") " AS added,"
        " sum((details ->> 'expired-snapshots')::integer) AS expired FROM since";
    /* clang-format on */
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_int(arena, table_id),
                 sql_int(arena, effect->revision)));
    effect->rewrites = row_int(rows, 0, "rewrites");
    effect->files_removed = row_int(rows, 0, "removed");
    effect->files_added = row_int(rows, 0, "added");
    effect->snapshots_expired = row_int(rows, 0, "expired");
    return NULL;
}

static double row_thousandths(Rows rows, const char *column)
{
    return (double)row_int(rows, 0, column) / 1000;
}

Error *db_read_growth(Arena *arena, Db *db, int64_t table_id, int64_t small_file_bytes, Growth *out)
{
    /* The oldest commit only marks where the span starts. */
    /* clang-format off */
    static const char sql[] =
        "WITH recent AS (SELECT committed_at_ms, row_number() OVER (ORDER BY committed_at_ms) AS n,"
        "  " COUNT("added-data-files") " AS files, " COUNT("added-files-size") " AS bytes,"
        "  " COUNT("added-delete-files") " AS delete_files, " COUNT("added-records") " AS records,"
        "  " COUNT("added-position-deletes") " + " COUNT("added-equality-deletes") " AS deletes,"
        "  greatest(" COUNT("changed-partition-count") ", 1) AS partitions"
        "  FROM (SELECT committed_at_ms, details::jsonb FROM ledger_entries WHERE table_id = $1"
        "   AND committed_at_ms > (SELECT now_ms() - 604800000)"
        "   AND final_kind NOT IN ('metadata', 'heartbeat', 'maintenance')"
        "   ORDER BY committed_at_ms DESC LIMIT 100) AS last)"
        "SELECT now_ms() - (SELECT min(committed_at_ms) FROM recent) AS span, count(*) AS commits,"
        " " SUM("1000 * (bytes < files * $2)::integer * files / partitions") " AS small,"
        " " SUM("1000 * delete_files / partitions") " AS delete_files,"
        " " SUM("records") " AS records, " SUM("deletes") " AS deletes FROM recent WHERE n > 1";
    /* clang-format on */
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, sql_int(arena, table_id),
                 sql_int(arena, small_file_bytes)));
    *out = (Growth){.span_ms = row_int(rows, 0, "span"),
                    .commits = (double)row_int(rows, 0, "commits"),
                    .small_files = row_thousandths(rows, "small"),
                    .delete_files = row_thousandths(rows, "delete_files"),
                    .records = (double)row_int(rows, 0, "records"),
                    .delete_records = (double)row_int(rows, 0, "deletes")};
    return NULL;
}

Error *db_read_last_successes(Arena *arena, Db *db, OperationKind operation, json_t **out)
{
    static const char sql[] =
        "SELECT coalesce(json_object_agg(namespace || chr(31) || name, at_ms), '{}') AS times"
        " FROM (SELECT table_id AS id, max(finished_at_ms) AS at_ms FROM maintenance_runs"
        "  WHERE operation = $1 AND state = '" RUN_SUCCEEDED "' GROUP BY table_id) AS last"
        " JOIN relations USING (id) WHERE namespace IS NOT NULL";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, operation_name(operation)));
    return row_json(arena, rows, 0, "times", out);
}
