/* `freshberg report`. */
#include <math.h>

#include "base/text.h"
#include "base/time/duration.h"
#include "cli/commands.h"
#include "cli/figures.h"
#include "cli/names.h"
#include "cli/remote.h"
#include "cli/terminal.h"
#include "freshness/contract/contract.h"

enum {
    ROWS_SHOWN = 10
};

typedef struct {
    Remote remote;
    const char *name;
    const char *window;
    const char *owner;
} ReportOptions;

static const Setting settings[] = {
    {.name = "name",
     .placeholder = "NAME",
     .help = "A table or a namespace. Without it, all tables.",
     .name_kinds = NAME_TABLE | NAME_NAMESPACE,
     .is_positional = true,
     .offset = offsetof(ReportOptions, name)},
    {.name = "owner",
     .placeholder = "OWNER",
     .help = "Of many tables, only this owner's.",
     .offset = offsetof(ReportOptions, owner)},
    {.name = "window",
     .placeholder = "DURATION",
     .help = "How far back to look. Default: 24h",
     .offset = offsetof(ReportOptions, window)},
    REMOTE_SETTINGS,
    {0},
};

typedef const char *Figure(Arena *arena, const json_t *object, const char *key);

typedef struct {
    const char *heading;
    const char *key;
    Figure *show;
} Column;

static const char *plain(Arena *arena, const json_t *object, const char *key)
{
    (void)arena;
    return figure_text(object, key);
}

static const char *end_of_breach(Arena *arena, const json_t *object, const char *key)
{
    return figure_or(plain(arena, object, key), "now");
}

static const Column breach_columns[] = {
    {"STALE FROM", "started-at", plain},
    {"UNTIL", "ended-at", end_of_breach},
    {"FOR", "duration-ms", figure_duration},
    {"WHY", "reasons", figure_words},
    {0},
};

static const Column writer_columns[] = {
    {"WRITER", "name", plain},
    {"COMMITS", "commits", figure_count},
    {"WITH DATA", "data-commits", figure_count},
    {"LAST COMMIT", "last-commit-at", plain},
    {0},
};

static const Column partition_columns[] = {
    {"PARTITION", "partition", plain},      {"FILES", "data-files", figure_count},
    {"SMALL", "small-files", figure_count}, {"DELETE FILES", "delete-files", figure_count},
    {"SIZE", "bytes", figure_size},         {0},
};

static const Column day_columns[] = {
    {"DAY", "day", plain},
    {"FILES ADDED", "added-files", figure_count},
    {"SMALL", "added-small-files", figure_count},
    {"SIZE", "added-bytes", figure_size},
    {0},
};

/* Rounded down, so that 100% means always. */
static const char *percent(Arena *arena, const json_t *object, const char *key)
{
    const json_t *share = field_get(object, key);
    return share ? arena_printf(arena, "%g%%", floor(json_number_value(share) * 1e4 + 1e-6) / 100)
                 : NULL;
}

static const char *time_in(Arena *arena, const json_t *object, const char *status)
{
    const json_t *times = field_get(object, "time-ms");
    return field_int64_or(times, status, 0) > 0 ? figure_duration(arena, times, status) : NULL;
}

static const char *table_name(Arena *arena, const json_t *object, const char *key)
{
    (void)key;
    return dotted_name_format(arena, name_key_in(arena, object));
}

#define TIME_COLUMNS                                                                           \
    {"FRESH", "fresh-share", percent}, {"STALE", "stale", time_in}, {"LATE", "late", time_in}, \
        {"UNKNOWN", "unknown", time_in},                                                       \
    {                                                                                          \
        "BREACHES", "breach-count", figure_count                                               \
    }

static const Column owner_columns[] = {
    {"OWNER", "owner", plain},
    {"TABLES", "table-count", figure_count},
    TIME_COLUMNS,
    {0},
};

static const Column table_columns[] = {
    {"TABLE", "identifier", table_name},
    {"NOW", "status", plain},
    TIME_COLUMNS,
    {"OWNER", "owner", plain},
    {0},
};

static void write_list(Buffer *page, const json_t *items, const Column *columns)
{
    Arena *arena = page->arena;
    size_t count = json_array_size(items);
    TerminalRows rows = {0};
    for (size_t row = 0; count > 0 && row <= MIN(count, ROWS_SHOWN); row++) {
        TextList cells = {0};
        for (const Column *column = columns; column->key; column++) {
            const char *cell =
                row == 0 ? column->heading
                         : column->show(arena, json_array_get(items, row - 1), column->key);
            LIST_PUSH(arena, &cells, text_equal(cell, "") ? NULL : cell);
        }
        terminal_add_row(arena, &rows, cells.items, cells.count);
    }
    buffer_add_text(page, count > 0 ? "\n" : "");
    terminal_write_rows(page, &rows);
    if (count > ROWS_SHOWN) {
        terminal_write_line(page, "--json lists more.");
    }
}

static const char *count_of(Arena *arena, const json_t *object, const char *key)
{
    return figure_or(figure_count(arena, object, key), "0");
}

static const char *time_fresh(Arena *arena, const json_t *report)
{
    const char *share = percent(arena, report, "fresh-share");
    if (!share) {
        return "not known yet";
    }
    Buffer text = {.arena = arena};
    buffer_printf(&text, "%s of the time", share);
    for (int status = STATUS_STALE; status > STATUS_FRESH; status--) {
        const char *name = status_name((Status)status);
        int64_t time_ms = field_int64_or(field_get(report, "time-ms"), name, 0);
        if (time_ms > 0) {
            buffer_printf(&text, "; %s for %s", name, duration_format(arena, time_ms));
        }
    }
    return buffer_text(&text);
}

static void write_percentiles(Buffer *page, const char *label, const json_t *spread,
                              const char *meaning)
{
    const char *median = figure_duration(page->arena, spread, "p50");
    const char *high = figure_duration(page->arena, spread, "p95");
    if (median && high) {
        terminal_write_fact(page, label, NULL,
                            arena_printf(page->arena, "%s %s; p95 %s", median, meaning, high));
    }
}

static void write_commits(Buffer *page, const json_t *commits)
{
    Arena *arena = page->arena;
    terminal_write_fact(page, "Commits", NULL,
                        arena_printf(arena, "%s, %s with data", count_of(arena, commits, "count"),
                                     count_of(arena, commits, "data")));
    terminal_write_fact(page, "Added", NULL,
                        arena_printf(arena, "%s rows, %s files, %s",
                                     count_of(arena, commits, "added-records"),
                                     count_of(arena, commits, "added-files"),
                                     figure_or(figure_size(arena, commits, "added-bytes"), "?")));
    write_percentiles(page, "Gap", field_get(commits, "gap-ms"), "between data commits");
    write_percentiles(page, "Delay", field_get(commits, "delay-ms"), "from event to commit");
}

static void write_cost(Buffer *page, const json_t *projection, const json_t *advice)
{
    Arena *arena = page->arena;
    const json_t *cost = field_get(projection, "usd-per-month");
    if (cost) {
        terminal_write_fact(page, "In 30 days", NULL,
                            arena_printf(arena, "%s commits, %s object-store requests, $%.2f",
                                         count_of(arena, projection, "commits-per-month"),
                                         count_of(arena, projection, "requests-per-month"),
                                         json_number_value(cost)));
    }
    const char *interval = figure_duration(arena, advice, "commit-interval-ms");
    if (!interval) {
        return;
    }
    Buffer text = {.arena = arena};
    buffer_printf(&text, "A commit every %s would give files of %s", interval,
                  figure_or(figure_size(arena, advice, "target-file-bytes"), "?"));
    const char *limit = figure_duration(arena, advice, "limit-ms");
    if (limit && json_is_true(field_get(advice, "fits-limit"))) {
        buffer_printf(&text, ", and fits the limit of %s", limit);
    } else if (limit) {
        buffer_printf(&text, ", but break the limit of %s: compact instead", limit);
    }
    terminal_write_fact(page, "Advice", NULL, buffer_text(&text));
}

static void write_window(Buffer *page, const json_t *report)
{
    Arena *arena = page->arena;
    terminal_write_fact(page, "Window", NULL,
                        arena_printf(arena, "%s to %s", field_string_or(report, "from", "?"),
                                     field_string_or(report, "to", "?")));
    terminal_write_fact(page, "Fresh", NULL, time_fresh(arena, report));
    terminal_write_fact(page, "Breaches", NULL, count_of(arena, report, "breach-count"));
}

static void write_namespace_report(Buffer *page, Name name, const json_t *report)
{
    Arena *arena = page->arena;
    if (name.key) {
        terminal_write_fact(page, "Namespace", NULL, dotted_name_format(arena, name.key));
    }
    terminal_write_fact(page, "Tables", NULL, count_of(arena, report, "table-count"));
    write_window(page, report);
    write_list(page, field_get(report, "owners"), owner_columns);
    write_list(page, field_get(report, "tables"), table_columns);
}

static void write_report(Buffer *page, Name table, const json_t *report)
{
    Arena *arena = page->arena;
    terminal_write_fact(page, "Table", NULL, dotted_name_format(arena, table.key));
    write_window(page, report);
    write_commits(page, field_get(report, "commits"));
    terminal_write_fact(page, "Compaction", NULL, figure_compaction(arena, report));
    write_cost(page, field_get(report, "projection"), field_get(report, "advice"));
    write_list(page, field_get(report, "breaches"), breach_columns);
    write_list(page, field_get(report, "writers"), writer_columns);
    const json_t *small_files = field_get(report, "small-files");
    const json_t *partitions = field_get(small_files, "partitions");
    write_list(page, partitions, partition_columns);
    if (json_array_size(partitions) > 0 && json_is_true(field_get(small_files, "pending"))) {
        terminal_write_line(page, "These counts lag behind the newest commit.");
    }
    write_list(page, field_get(small_files, "days"), day_columns);
}

static Error *run(Arena *arena, const void *given)
{
    const ReportOptions *options = given;
    int64_t unused;
    TRY_IN(arena, options->window ? duration_parse(arena, options->window, &unused) : NULL,
           "--window");
    RestClient *client;
    TRY(remote_connect(arena, &options->remote.server, &client));
    Name name = {NAME_NAMESPACE, NULL};
    TRY(options->name ? name_find(arena, client, options->name, NAME_TABLE | NAME_NAMESPACE, &name)
                      : NULL);
    const char *path = remote_with_parameter(arena, "/freshness/report", "namespace", name.key);
    path = name.kind == NAME_TABLE ? name_path(arena, name, "/freshness/report")
                                   : remote_with_parameter(arena, path, "owner", options->owner);
    json_t *report;
    TRY(remote_get(arena, client, remote_with_parameter(arena, path, "window", options->window),
                   &report));
    if (remote_print_json(arena, &options->remote, report)) {
        return NULL;
    }
    Buffer page = {.arena = arena};
    (name.kind == NAME_TABLE ? write_report : write_namespace_report)(&page, name, report);
    return terminal_show(&page);
}

const Command report_command = {
    .name = "report",
    .summary = "Show the time fresh of a table or a namespace, and a table's cost.",
    .examples = "freshberg report sales.orders --window 7d\n"
                "freshberg report sales --window 30d",
    .settings = settings,
    .options_size = sizeof(ReportOptions),
    .run = run,
};
