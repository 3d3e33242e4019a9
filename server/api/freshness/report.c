/* How a table or a namespace has done over a window of time, and what a table's cadence costs. */
#include <math.h>

#include "api/handlers.h"
#include "api/query.h"
#include "base/text.h"
#include "base/time/duration.h"
#include "catalog/operations/history.h"
#include "catalog/operations/namespace_report.h"

enum {
    MAX_BREACHES_SHOWN = 100,
    MAX_TABLES_SHOWN = 100,
    MAX_OWNERS_SHOWN = 1000,
};

/* Null if it is not a number. */
static void write_rounded(JsonWriter *writer, const char *key, double number, double step)
{
    if (step >= 1 && fabs(number) < 9e18) {
        write_int(writer, key, llround(number));
    } else {
        write_real(writer, key, round(number / step) / round(1 / step));
    }
}

static void write_times(JsonWriter *writer, const int64_t status_ms[static STATUS_COUNT],
                        int64_t breach_count)
{
    int64_t total_ms = 0;
    write_object_start(writer, "time-ms");
    for (int status = 0; status < STATUS_COUNT; status++) {
        write_int(writer, status_name((Status)status), status_ms[status]);
        total_ms += status_ms[status];
    }
    write_object_end(writer);
    write_rounded(writer, "fresh-share",
                  total_ms > 0 ? (double)status_ms[STATUS_FRESH] / (double)total_ms : NAN, 1e-6);
    write_int(writer, "breach-count", breach_count);
}

static void write_timeline(JsonWriter *writer, const Timeline *timeline, int64_t now_ms)
{
    size_t count = timeline->breaches.count;
    write_times(writer, timeline->status_ms, (int64_t)count);
    write_array_start(writer, "breaches");
    for (size_t i = 1; i <= MIN(count, MAX_BREACHES_SHOWN); i++) {
        const Breach *breach = &timeline->breaches.items[count - i];
        write_object_start(writer, NULL);
        write_time(writer, "started-at", breach->start_ms);
        write_time(writer, "ended-at", breach->end_ms);
        write_int(writer, "duration-ms",
                  MAX((breach->end_ms == NO_TIME ? now_ms : breach->end_ms) - breach->start_ms, 0));
        write_value(writer, "reasons", breach->reasons);
        write_object_end(writer);
    }
    write_array_end(writer);
}

static void write_percentiles(JsonWriter *writer, const char *key, int64_t p50_ms, int64_t p95_ms)
{
    write_object_start(writer, key);
    write_ms(writer, "p50", p50_ms);
    write_ms(writer, "p95", p95_ms);
    write_object_end(writer);
}

static void write_commits(JsonWriter *writer, const TableActivity *activity)
{
    const Activity *totals = &activity->totals;
    write_object_start(writer, "commits");
    write_int(writer, "count", totals->commits);
    write_int(writer, "data", totals->data_commits);
    write_int(writer, "added-records", totals->records);
    write_int(writer, "added-files", totals->files);
    write_int(writer, "added-bytes", totals->size_bytes);
    write_percentiles(writer, "gap-ms", totals->gap_p50_ms, totals->gap_p95_ms);
    write_percentiles(writer, "delay-ms", totals->delay_p50_ms, totals->delay_p95_ms);
    write_object_end(writer);
    write_array_start(writer, "writers");
    LIST_EACH (item, &activity->writers) {
        write_object_start(writer, NULL);
        write_string(writer, "name", item->name);
        write_int(writer, "commits", item->commits);
        write_int(writer, "data-commits", item->data_commits);
        write_time(writer, "last-commit-at", item->last_ms);
        write_object_end(writer);
    }
    write_array_end(writer);
}

static void write_small_files(JsonWriter *writer, const Evidence *evidence,
                              const TableActivity *activity, const PartitionCounts *partitions)
{
    write_object_start(writer, "small-files");
    write_int(writer, "under-bytes", evidence->state.shape.small_file_bytes);
    write_bool(writer, "pending",
               !evidence->head_stats_are_current || evidence->head_stats.unreadable_count > 0);
    write_array_start(writer, "partitions");
    LIST_EACH (partition, partitions) {
        write_object_start(writer, NULL);
        write_string(writer, "partition", partition->label);
        write_int(writer, "data-files", partition->data_files);
        write_int(writer, "small-files", partition->small_files);
        write_int(writer, "delete-files", partition->delete_files);
        write_int(writer, "bytes", partition->size_bytes);
        write_object_end(writer);
    }
    write_array_end(writer);
    write_array_start(writer, "days");
    LIST_EACH (day, &activity->days) {
        Arena *arena = writer->buffer.arena;
        write_object_start(writer, NULL);
        write_string(writer, "day",
                     arena_printf(arena, "%.10s", timestamp_format(arena, day->start_ms)));
        write_int(writer, "added-files", day->files);
        write_int(writer, "added-small-files", day->small_files);
        write_int(writer, "added-bytes", day->size_bytes);
        write_object_end(writer);
    }
    write_array_end(writer);
    write_object_end(writer);
}

static void write_compaction(JsonWriter *writer, const Compaction *compaction)
{
    if (compaction->at_ms == NO_TIME) {
        write_null(writer, "last-compaction");
        return;
    }
    const json_t *total = field_get(compaction->counts, "total-data-files");
    double after = total ? json_number_value(total) : NAN;
    int64_t removed = field_int64_or(compaction->counts, "deleted-data-files", 0);
    int64_t added = field_int64_or(compaction->counts, "added-data-files", 0);
    write_object_start(writer, "last-compaction");
    write_time(writer, "committed-at", compaction->at_ms);
    write_id(writer, "snapshot-id", compaction->snapshot_id);
    write_rounded(writer, "files-before", after + (double)(removed - added), 1);
    write_rounded(writer, "files-after", after, 1);
    write_int(writer, "files-removed", removed);
    write_int(writer, "files-added", added);
    write_object_end(writer);
}

static void write_projection(JsonWriter *writer, const Projection *projection, double price_usd,
                             int64_t limit_ms)
{
    write_object_start(writer, "projection");
    write_rounded(writer, "commit-interval-ms", projection->commit_interval_ms, 1);
    write_rounded(writer, "bytes-per-commit", projection->bytes_per_commit, 1);
    write_rounded(writer, "bytes-per-file", projection->bytes_per_file, 1);
    write_rounded(writer, "commits-per-month", projection->commits_per_month, 1);
    write_rounded(writer, "requests-per-month", projection->requests_per_month, 1);
    write_real(writer, "usd-per-1000-requests", price_usd);
    write_rounded(writer, "usd-per-month", projection->cost_per_month_usd, 1e-6);
    write_object_end(writer);
    double interval_ms = projection->interval_for_target_ms;
    write_object_start(writer, "advice");
    write_int(writer, "target-file-bytes", TARGET_FILE_BYTES);
    write_rounded(writer, "commit-interval-ms", interval_ms, 1);
    write_ms(writer, "limit-ms", limit_ms);
    if (limit_ms == NO_TIME || isnan(interval_ms)) {
        write_null(writer, "fits-limit");
    } else {
        write_bool(writer, "fits-limit", interval_ms < (double)limit_ms);
    }
    write_object_end(writer);
}

static Error *read_window(Arena *arena, const Call *call, int64_t *out_ms)
{
    int64_t retention_ms = call->services->history_retention_ms;
    *out_ms = MIN(DAY_MS, retention_ms);
    TRY(query_duration(arena, call, "window", out_ms));
    if (*out_ms <= 0 || *out_ms > retention_ms) {
        return BAD_REQUEST(arena,
                           "parameter \"window\" must be more than zero and at most %s, for which "
                           "history is kept",
                           duration_format(arena, retention_ms));
    }
    return NULL;
}

Error *get_report(Arena *arena, Call *call)
{
    int64_t window_ms;
    TRY(read_window(arena, call, &window_ms));
    EvaluatedTable table;
    TRY(catalog_find_evaluated(arena, call->services, call->db, &call->actor, call->identifier,
                               &table));
    const Evidence *evidence = table.evaluation.evidence;
    TableReport report;
    TRY(catalog_read_report(arena, call->db, &call->actor, &table, window_ms, &report));
    double price_usd = call->api->request_price_usd;
    Projection projection = report_project(&report.activity.totals, table.row.now_ms, price_usd);

    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_identifier(&writer, "identifier", table.row.identifier);
    write_time(&writer, "from", report.activity.totals.since_ms);
    write_time(&writer, "to", table.row.now_ms);
    write_int(&writer, "window-ms", window_ms);
    write_timeline(&writer, &report.timeline, table.row.now_ms);
    write_commits(&writer, &report.activity);
    write_small_files(&writer, evidence, &report.activity, &report.partitions);
    write_compaction(&writer, &report.last_compaction);
    write_projection(&writer, &projection, price_usd, report_interval_limit_ms(&evidence->policy));
    write_object_end(&writer);
    reply_written(arena, call, &writer);
    return NULL;
}

static void write_rows(JsonWriter *writer, const char *key, const ReportRows *rows, size_t most,
                       bool are_tables)
{
    write_array_start(writer, key);
    for (size_t i = 0; i < MIN(rows->count, most); i++) {
        const ReportRow *row = &rows->items[i];
        write_object_start(writer, NULL);
        if (are_tables) {
            write_identifier(writer, "identifier", row->table);
            write_string(writer, "status", status_name(row->status));
        } else {
            write_int(writer, "table-count", row->table_count);
        }
        write_string(writer, "owner", row->owner);
        write_times(writer, row->times.status_ms, row->times.breach_count);
        write_object_end(writer);
    }
    write_array_end(writer);
}

Error *get_namespace_report(Arena *arena, Call *call)
{
    int64_t window_ms;
    TRY(read_window(arena, call, &window_ms));
    const char *namespace_name = NULL;
    TRY(query_namespace(arena, call, "namespace", &namespace_name));
    const char *owner = query_text(call, "owner");
    NamespaceReport report;
    TRY(catalog_report_namespace(arena, call->services, call->db, &call->actor, namespace_name,
                                 owner && *owner ? text_trim(arena, owner) : NULL, window_ms,
                                 &report));
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_namespace(&writer, "namespace", namespace_name);
    write_time(&writer, "from", report.until_ms - window_ms);
    write_time(&writer, "to", report.until_ms);
    write_int(&writer, "window-ms", window_ms);
    write_int(&writer, "table-count", report.total.table_count);
    write_times(&writer, report.total.times.status_ms, report.total.times.breach_count);
    write_rows(&writer, "owners", &report.owners, MAX_OWNERS_SHOWN, false);
    write_rows(&writer, "tables", &report.tables, MAX_TABLES_SHOWN, true);
    write_object_end(&writer);
    reply_written(arena, call, &writer);
    return NULL;
}

static void write_series(JsonWriter *writer, const Series *series, const Times *compactions)
{
    write_array_start(writer, "points");
    LIST_EACH (point, series) {
        write_object_start(writer, NULL);
        write_time(writer, "time", point->at_ms);
        write_optional_id(writer, "snapshot-id", point->has_head, point->head_id);
        write_ms(writer, "age-ms", point->age_ms);
        write_ms(writer, "lag-ms", point->lag_ms);
        write_object_end(writer);
    }
    write_array_end(writer);
    write_array_start(writer, "compactions");
    LIST_EACH (at_ms, compactions) {
        write_time(writer, NULL, *at_ms);
    }
    write_array_end(writer);
}

Error *get_series(Arena *arena, Call *call)
{
    int64_t window_ms;
    TRY(read_window(arena, call, &window_ms));
    EvaluatedTable table;
    TRY(catalog_find_evaluated(arena, call->services, call->db, &call->actor, call->identifier,
                               &table));
    const Contract *contract = &table.evaluation.contract;
    TableSeries series;
    TRY(catalog_read_series(arena, call->db, &call->actor, &table, window_ms, &series));

    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_time(&writer, "from", series.points.items[0].at_ms);
    write_time(&writer, "to", contract->evaluated_at_ms);
    write_object_start(&writer, "limits");
    write_ms(&writer, "stale-after-ms", contract->stale_after_ms);
    write_ms(&writer, "warn-after-ms", contract->warn_after_ms);
    write_ms(&writer, "max-watermark-lag-ms",
             table.evaluation.evidence->policy.max_watermark_lag_ms);
    write_object_end(&writer);
    write_timeline(&writer, &series.timeline, contract->evaluated_at_ms);
    write_series(&writer, &series.points, &series.compactions);
    write_object_end(&writer);
    reply_written(arena, call, &writer);
    return NULL;
}
