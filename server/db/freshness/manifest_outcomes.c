#include "db/freshness/manifest_outcomes.h"

#include <stdlib.h>

#include "db/freshness/partition_values.h"
#include "db/sql_rows.h"
#include "db/work_sql.h"
#include "freshness/ledger/template.h"

#define KIND WORK_KIND(WORK_MANIFESTS)

/* Locks the items, and then changes the manifests and partitions of those that are still ours. */
/* clang-format off */
static const char count_sql[] =
    "WITH held AS (" WORK_HOLD_SQL(KIND, "$1", "$2") "),"
    " added AS (INSERT INTO manifests AS known (table_id, key, idle_since_ms, events, partitions)"
    "  SELECT id, key, CASE WHEN NOT is_counted THEN now_ms() END, events, partitions"
    "  FROM (SELECT unnest($3::bigint[]) AS id, unnest($4::bigint[]) AS key,"
    "   unnest($5::boolean[]) AS is_counted, unnest($6::json[]) AS events,"
    "   unnest($7::json[]) AS partitions) AS new WHERE id = ANY(ARRAY(TABLE held))"
    "  ON CONFLICT (table_id, key) DO UPDATE SET idle_since_ms = NULL"
    "  WHERE excluded.idle_since_ms IS NULL AND known.idle_since_ms IS NOT NULL"
    "  RETURNING table_id, partitions, idle_since_ms),"
    " flipped AS (UPDATE manifests"
    "  SET idle_since_ms = CASE WHEN idle_since_ms IS NULL THEN now_ms() END"
    "  WHERE ctid = ANY(ARRAY(SELECT (SELECT ctid FROM manifests WHERE table_id = id"
    "    AND key = wanted_key AND (idle_since_ms IS NULL) <> is_counted)"
    "   FROM (SELECT unnest($8::bigint[]) AS id, unnest($9::bigint[]) AS wanted_key,"
    "    unnest($10::boolean[]) AS is_counted) AS old WHERE id = ANY(ARRAY(TABLE held))))"
    "  RETURNING table_id, partitions, CASE WHEN idle_since_ms IS NULL THEN 1 ELSE -1 END),"
    " moved (table_id, partitions, sign) AS (TABLE flipped"
    "  UNION ALL SELECT table_id, partitions, 1 FROM added WHERE idle_since_ms IS NULL),"
    " changed AS (INSERT INTO partitions AS p (table_id, key, label, data_files, small_files,"
    "   delete_files, size_bytes, spec_id, field_values, streamed_at_ms)"
    "  SELECT table_id, key, min(label), sum(sign * data), sum(sign * small), sum(sign * deletes),"
    "   sum(sign * bytes), min(spec), min(fields), max(streamed)"
    "  FROM moved, json_to_recordset(partitions) AS part (key bigint, label text, data bigint,"
    "   small bigint, deletes bigint, bytes bigint, spec integer, fields text, streamed bigint)"
    "  GROUP BY table_id, key ON CONFLICT (table_id, key) DO UPDATE SET"
    "   streamed_at_ms = greatest(p.streamed_at_ms, excluded.streamed_at_ms),"
    "   data_files = p.data_files + excluded.data_files,"
    "   small_files = p.small_files + excluded.small_files,"
    "   delete_files = p.delete_files + excluded.delete_files,"
    "   size_bytes = p.size_bytes + excluded.size_bytes"
    "  RETURNING table_id, ctid AS place, data_files + delete_files AS files)"
    "SELECT id, sum(manifests) AS manifests, sum(partitions) AS partitions,"
    " array_agg(emptied) FILTER (WHERE emptied IS NOT NULL) AS emptied"
    " FROM (SELECT subject_id, 0, 0, NULL::tid FROM held"
    "  UNION ALL SELECT table_id, 1, 0, NULL FROM moved"
    "  UNION ALL SELECT table_id, 0, 1, CASE WHEN files = 0 THEN place END FROM changed)"
    "  AS counts (id, manifests, partitions, emptied) GROUP BY id ORDER BY id";

#define SIZE_COLUMN "least(size_bytes, 9e18)::bigint"

static const char worst_sql[] =
    "WITH wanted AS (SELECT unnest($1::bigint[]) AS id, unnest($2::boolean[]) AS needs_median,"
    "  unnest($3::text[])::tid[] AS emptied),"
    " deleted AS (DELETE FROM partitions WHERE ctid = ANY(ARRAY(SELECT unnest(emptied) FROM wanted)))"
    "SELECT small.label AS small_label, small.small_files, deletes.label AS deletes_label,"
    "  deletes.delete_files, largest.label AS largest_label, largest.size_bytes, every.*"
    " FROM wanted LEFT JOIN LATERAL (SELECT label, small_files FROM partitions WHERE table_id = id"
    "  AND data_files + delete_files > 0 ORDER BY small_files DESC LIMIT 1) AS small ON true"
    " LEFT JOIN LATERAL (SELECT label, delete_files FROM partitions WHERE table_id = id"
    "  AND delete_files > 0 ORDER BY delete_files DESC LIMIT 1) AS deletes ON true"
    " LEFT JOIN LATERAL (SELECT label, " SIZE_COLUMN " AS size_bytes FROM partitions p"
    "  WHERE table_id = id AND data_files > 0 ORDER BY p.size_bytes DESC LIMIT 1) AS largest ON true,"
    " LATERAL (SELECT count(*), percentile_disc(0.5) WITHIN GROUP (ORDER BY " SIZE_COLUMN ") AS median"
    "  FROM partitions WHERE table_id = id AND data_files > 0"
    "  AND needs_median AND largest.size_bytes >= $4) AS every ORDER BY id";

/* The time of the next probe is indexed, so it is left alone while it is far enough off. */
static const char finish_sql[] =
    "WITH outcomes AS (SELECT unnest($1::bigint[]) AS id, unnest($2::bigint[]) AS number,"
    "  unnest($3::bigint[]) AS seen_requests, unnest($4::bigint[]) AS retry_ms,"
    "  unnest($5::bigint[]) AS probe_ms, unnest($6::bigint[]) AS rest_ms,"
    "  unnest($7::json[]) AS new_stats, unnest($8::json[]) AS new_history,"
    "  unnest($9::bigint[]) AS revision, unnest($10::bigint[]) AS reread_from,"
    "  unnest($11::boolean[]) AS requests_sums, (SELECT now_ms()) AS now_ms),"
    " ended AS (" WORK_END_EACH_SQL(KIND, "outcomes", "$1", "now_ms + retry_ms",
                                    "retry_ms IS NOT NULL") "),"
    " recorded AS (UPDATE head_stats SET stats = coalesce(new_stats, stats),"
    "  history = coalesce(new_history, history), read_revision = coalesce(revision, read_revision),"
    "  probe_at_ms = CASE WHEN probe_at_ms - now_ms BETWEEN probe_ms / 2 AND probe_ms"
    "   THEN probe_at_ms ELSE now_ms + probe_ms END,"
    "  rest_until_ms = CASE WHEN rest_until_ms < 0 THEN -1"
    "   WHEN rest_ms > 0 THEN now_ms + rest_ms ELSE 0 END,"
    "  summed_revision = least(summed_revision, reread_from - 1),"
    "  rereadings = rereadings + (reread_from IS NOT NULL)::integer"
    "  FROM outcomes WHERE table_id = ANY($1) AND table_id = id),"
    " summing AS (" WORK_REQUEST_SQL("SELECT " WORK_KIND(WORK_SUMS) ", id, now_ms, NULL"
    "  FROM outcomes WHERE requests_sums") "),"
    " templates AS (INSERT INTO ledger_templates SELECT unnest($12::bigint[]),"
    "  unnest($13::bigint[]) / 4096, unnest($14::bigint[]), NULL, unnest($15::text[])"
    "  ON CONFLICT DO NOTHING),"
    " shown AS (INSERT INTO ledger_evidence AS known (table_id, sequence, position, kind,"
    "   template_key, parameters, newest_event_ms, lateness_ms)"
    "  SELECT unnest($16::bigint[]), unnest($17::bigint[]), unnest($18::integer[]),"
    "   unnest($19::text[]), unnest($20::bigint[]), unnest($21::text[]), unnest($22::bigint[]),"
    "   unnest($23::bigint[]) ON CONFLICT (table_id, sequence, position) DO UPDATE SET"
    "   kind = coalesce(excluded.kind, known.kind),"
    "   template_key = coalesce(excluded.template_key, known.template_key),"
    "   parameters = coalesce(excluded.parameters, known.parameters),"
    "   newest_event_ms = coalesce(known.newest_event_ms, excluded.newest_event_ms),"
    "   lateness_ms = CASE WHEN known.newest_event_ms IS NULL THEN excluded.lateness_ms"
    "    ELSE known.lateness_ms END)"
    "INSERT INTO changed_tables (table_id) SELECT id FROM outcomes WHERE new_stats IS NOT NULL";
/* clang-format on */

static size_t manifests_to_move(const ManifestOutcome *outcome)
{
    size_t count = outcome->keys_to_count.count + outcome->keys_to_idle.count;
    LIST_EACH (manifest, &outcome->manifests) {
        count += manifest->is_counted;
    }
    return count;
}

static Error *count_manifests(Arena *arena, Db *transaction, const ManifestOutcomes *outcomes,
                              Rows *out)
{
    SqlRows leases = {.arena = arena};
    SqlRows added = {.arena = arena};
    SqlRows flipped = {.arena = arena};
    LIST_EACH (each, outcomes) {
        const ManifestOutcome *outcome = *each;
        const char *table = sql_int(arena, outcome->lease.subject_id);
        SQL_ADD_ROW(&leases, table, sql_int(arena, outcome->lease.number));
        LIST_EACH (manifest, &outcome->manifests) {
            SQL_ADD_ROW(&added, table, sql_int(arena, manifest->key),
                        sql_bool(manifest->is_counted), manifest->stats, manifest->partitions);
        }
        LIST_EACH (key, &outcome->keys_to_count) {
            SQL_ADD_ROW(&flipped, table, sql_int(arena, *key), sql_bool(true));
        }
        LIST_EACH (key, &outcome->keys_to_idle) {
            SQL_ADD_ROW(&flipped, table, sql_int(arena, *key), sql_bool(false));
        }
    }
    TextList parameters = {0};
    sql_add_columns(arena, &parameters, &leases, 2);
    sql_add_columns(arena, &parameters, &added, 5);
    sql_add_columns(arena, &parameters, &flipped, 3);
    return sql_change(arena, transaction, count_sql, &parameters, out);
}

static void note_worst(Rows rows, int row, int64_t changes, HeadStats *stats)
{
    stats->has_partitions = true;
    stats->small_files =
        (WorstPartition){row_text(rows, row, "small_label"), row_int(rows, row, "small_files")};
    stats->delete_files =
        (WorstPartition){row_text(rows, row, "deletes_label"), row_int(rows, row, "delete_files")};
    stats->largest_bytes =
        (WorstPartition){row_text(rows, row, "largest_label"), row_int(rows, row, "size_bytes")};
    int64_t count = row_int(rows, row, "count");
    if (count > 0 || stats->largest_bytes.value < SKEW_FROM_BYTES) {
        stats->median_bytes = row_int(rows, row, "median");
        stats->median_changes_left = count / 100;
    } else {
        stats->median_changes_left -= changes;
    }
}

/* Both lists are in order of id, and `counts` has a row for each outcome. */
static Error *find_worst_partitions(Arena *arena, Db *transaction, const ManifestOutcomes *held,
                                    Rows counts)
{
    SqlRows wanted = {.arena = arena};
    for (int i = 0; i < counts.count; i++) {
        const ManifestOutcome *outcome = held->items[i];
        if (outcome->counts_partitions) {
            bool needs_median =
                outcome->stats->median_bytes == 0 ||
                row_int(counts, i, "partitions") > outcome->stats->median_changes_left;
            SQL_ADD_ROW(&wanted, row_text(counts, i, "id"), sql_bool(needs_median),
                        row_text(counts, i, "emptied"));
        }
    }
    TextList parameters = {0};
    sql_add_columns(arena, &parameters, &wanted, 3);
    SQL_ADD_PARAMETERS(arena, &parameters, sql_int(arena, SKEW_FROM_BYTES));
    Rows rows = {0};
    TRY(wanted.count > 0 ? sql_change(arena, transaction, worst_sql, &parameters, &rows) : NULL);
    for (int i = 0, row = 0; i < counts.count; i++) {
        if (held->items[i]->counts_partitions) {
            note_worst(rows, row++, row_int(counts, i, "partitions"), held->items[i]->stats);
        }
    }
    return NULL;
}

/* How far the observed watermark is behind the newest event. */
static const char *lateness_of(Arena *arena, const ManifestOutcome *outcome,
                               const SnapshotEvidence *evidence)
{
    if (!evidence) {
        return NULL;
    }
    int64_t lateness_ms =
        outcome->lateness_ms == NO_TIME ? evidence->shown_lateness_ms : outcome->lateness_ms;
    int64_t slowest_ms = evidence->values.newest_event_ms;
    if (slowest_ms != NO_TIME && slowest_ms < evidence->newest_event_ms) {
        lateness_ms += evidence->newest_event_ms - slowest_ms;
    }
    return lateness_ms != 0 ? sql_int(arena, lateness_ms) : NULL;
}

static void add_update(const ManifestOutcome *outcome, const EntryUpdate *update,
                       SqlRows *templates, SqlRows *entries)
{
    SCRATCH_ARENA(arena);
    const char *table = sql_int(arena, outcome->lease.subject_id);
    const char *revision = sql_int(arena, update->revision);
    const char *key = NULL;
    Template template = {0};
    if (update->evidence) {
        TemplateContext context = {
            .columns = {[TEMPLATE_COMMIT_TIME] = sql_int(arena, update->at_ms),
                        [TEMPLATE_REVISION] = revision}};
        template = template_split(
            arena, record_to_text(arena, snapshot_evidence_fields, update->evidence), &context);
        key = sql_int(arena, template.key);
        SQL_ADD_ROW(templates, table, revision, key, template.text);
    }
    if (update->evidence || update->kind) {
        SQL_ADD_ROW(entries, table, revision, sql_int(arena, update->position), update->kind, key,
                    template.parameters,
                    update->evidence ? sql_ms(arena, update->evidence->newest_event_ms) : NULL,
                    lateness_of(arena, outcome, update->evidence));
    }
}

static Error *finish(Arena *arena, Db *transaction, const ManifestOutcomes *held,
                     TextList *out_stats)
{
    SqlRows tables = {.arena = arena};
    SqlRows templates = {.arena = arena};
    SqlRows entries = {.arena = arena};
    LIST_EACH (each, held) {
        const ManifestOutcome *outcome = *each;
        const HeadStats *stats = outcome->stats;
        const char *text = stats ? record_to_text(arena, head_stats_fields, stats) : NULL;
        LIST_PUSH(arena, out_stats, text);
        SQL_ADD_ROW(&tables, sql_int(arena, outcome->lease.subject_id),
                    sql_int(arena, outcome->lease.number), sql_int(arena, outcome->lease.requests),
                    sql_ms(arena, outcome->retry_after_ms), sql_ms(arena, outcome->probe_after_ms),
                    sql_int(arena, outcome->rest_ms), text, outcome->history,
                    stats ? sql_int(arena, stats->evidence.revision) : NULL,
                    outcome->reread_revision > 0 ? sql_int(arena, outcome->reread_revision) : NULL,
                    sql_bool(outcome->requests_sums));
        LIST_EACH (update, &outcome->updates) {
            add_update(outcome, update, &templates, &entries);
        }
    }
    TextList parameters = {0};
    sql_add_columns(arena, &parameters, &tables, 11);
    sql_add_columns(arena, &parameters, &templates, 4);
    sql_add_columns(arena, &parameters, &entries, 8);
    return sql_change(arena, transaction, finish_sql, &parameters, NULL);
}

static Error *note_head_evidence(Arena *arena, Db *transaction, const ManifestOutcome *outcome)
{
    static const char sql[] =
        "WITH last AS (SELECT * FROM (SELECT sequence, position, is_of_head FROM ledger"
        "  WHERE table_id = $1 AND sequence <= $2 ORDER BY sequence DESC, position DESC LIMIT 1)"
        "  AS entry WHERE is_of_head),"
        " template AS (INSERT INTO ledger_templates SELECT $1, sequence / 4096, $3, NULL, $4"
        "  FROM last ON CONFLICT DO NOTHING)"
        "INSERT INTO ledger_evidence (table_id, sequence, position, template_key, parameters,"
        " newest_event_ms, lateness_ms) SELECT $1, sequence, position, $3, $5, $6, $7 FROM last"
        " ON CONFLICT (table_id, sequence, position) DO UPDATE"
        " SET template_key = $3, parameters = $5, newest_event_ms = $6, lateness_ms = $7";
    const SnapshotEvidence *evidence = &outcome->stats->evidence;
    Template template = template_split(
        arena, record_to_text(arena, snapshot_evidence_fields, evidence), &(TemplateContext){0});
    return SQL_CHANGE(arena, transaction, NULL, sql, sql_int(arena, outcome->lease.subject_id),
                      sql_int(arena, evidence->revision), sql_int(arena, template.key),
                      template.text, template.parameters, sql_ms(arena, evidence->newest_event_ms),
                      lateness_of(arena, outcome, evidence));
}

/* By table, and a table's latest lease first. */
static int compare_leases(const void *a, const void *b)
{
    const WorkLease *first = &(*(ManifestOutcome *const *)a)->lease;
    const WorkLease *second = &(*(ManifestOutcome *const *)b)->lease;
    int order = ids_compare(&first->subject_id, &second->subject_id);
    return order != 0 ? order : ids_compare(&second->number, &first->number);
}

/* A server may take a table again whose lease it has let lapse. Only the later one can be held. */
static ManifestOutcomes latest_in_order(Arena *arena, const ManifestOutcomes *outcomes)
{
    ManifestOutcomes sorted = {0};
    LIST_EACH (outcome, outcomes) {
        LIST_PUSH(arena, &sorted, *outcome);
    }
    if (sorted.count > 1) {
        /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers. */
        qsort(sorted.items, sorted.count, sizeof *sorted.items, compare_leases);
    }
    ManifestOutcomes latest = {0};
    LIST_EACH (outcome, &sorted) {
        if (outcome == sorted.items ||
            outcome[-1]->lease.subject_id != (*outcome)->lease.subject_id) {
            LIST_PUSH(arena, &latest, *outcome);
        }
    }
    return latest;
}

Error *db_record_manifest_outcomes(Arena *arena, Db *db, const ManifestOutcomes *outcomes)
{
    ManifestOutcomes latest = latest_in_order(arena, outcomes);
    TRANSACTION(transaction);
    TRY(db_begin(arena, db, &transaction));
    Rows counts;
    TRY(count_manifests(arena, transaction, &latest, &counts));
    ManifestOutcomes held = {0};
    LIST_EACH (outcome, &latest) {
        int row = (int)held.count;
        if (row == counts.count || row_int(counts, row, "id") != (*outcome)->lease.subject_id) {
            continue;
        }
        if ((size_t)row_int(counts, row, "manifests") != manifests_to_move(*outcome)) {
            return error_new(arena, ERROR_UNAVAILABLE, "a manifest's stats were pruned meanwhile");
        }
        LIST_PUSH(arena, &held, *outcome);
    }
    if (held.count == 0) {
        return NULL;
    }
    TRY(find_worst_partitions(arena, transaction, &held, counts));
    TableValuesList values = {0};
    LIST_EACH (outcome, &held) {
        LIST_PUSH(arena, &values,
                  (TableValues){(*outcome)->lease.subject_id, (*outcome)->retirements,
                                &(*outcome)->value_changes});
    }
    TRY(db_write_values(arena, transaction, &values));
    TextList stats = {0};
    TRY(finish(arena, transaction, &held, &stats));
    LIST_EACH (outcome, &held) {
        TRY((*outcome)->notes_head ? note_head_evidence(arena, transaction, *outcome) : NULL);
    }
    TRY(db_commit(arena, transaction));
    for (size_t i = 0; i < stats.count; i++) {
        held.items[i]->stored_stats = stats.items[i];
    }
    return NULL;
}
