#include "cli/commands/status_pages.h"

#include "api/mcp/evidence_words.h"
#include "base/text.h"
#include "base/time/duration.h"
#include "cli/figures.h"
#include "cli/terminal.h"
#include "freshness/contract/contract.h"

/* A deadline, or a limit on something other than the age, still names a time. */
static const char *limit_of(Arena *arena, const json_t *contract)
{
    const json_t *policy = field_get(contract, "policy");
    const char *limit = figure_or(figure_duration(arena, policy, "stale-after-ms"),
                                  figure_duration(arena, policy, "warn-after-ms"));
    int64_t stale_at_ms = figure_instant(arena, contract, "stale-at");
    if (limit || stale_at_ms == NO_TIME) {
        return limit;
    }
    int64_t left_ms = stale_at_ms - figure_instant(arena, contract, "evaluated-at");
    return left_ms > 0 ? arena_printf(arena, "due in %s", duration_format(arena, left_ms))
                       : "overdue";
}

/* The main reason, and the worst finding that counts. */
static const char *trouble_of(Arena *arena, const json_t *contract)
{
    const json_t *health = field_get(contract, "health");
    const char *reason = json_string_value(json_array_get(field_get(contract, "reasons"), 0));
    const char *finding =
        text_equal(figure_text(health, "status"), "healthy")
            ? NULL
            : figure_text(json_array_get(field_get(health, "findings"), 0), "code");
    return reason && finding ? arena_printf(arena, "%s, %s", reason, finding)
                             : figure_or(reason, finding);
}

static void write_counts(Buffer *page, const json_t *counts)
{
    Arena *arena = page->arena;
    for (int status = STATUS_STALE; status >= 0; status--) {
        const char *name = status_name((Status)status);
        int64_t count = field_int64_or(counts, name, 0);
        buffer_printf(page, "%s %s%s", text_from_count(arena, count),
                      count > 0 ? terminal_tint(arena, name) : name, status > 0 ? ", " : "\n");
    }
}

void status_write_sources(Buffer *page, const json_t *warehouses, const char *namespace_name)
{
    Arena *arena = page->arena;
    const char *wanted = namespace_name ? namespace_levels(arena, namespace_name).items[0] : NULL;
    for (size_t i = 0; i < json_array_size(warehouses); i++) {
        const char *name = field_string_or(json_array_get(warehouses, i), "name", "");
        const json_t *source = field_get(json_array_get(warehouses, i), "source");
        if (!source || (wanted && !text_equal(wanted, name))) {
            continue;
        }
        const char *cause = figure_text(source, "cause");
        terminal_write_line(page, "%s follows %s: %s, %s listed, polls %s behind%s%s", name,
                            field_string_or(source, "url", "a catalog"),
                            field_string_or(source, "state", "unknown"),
                            figure_or(figure_count(arena, source, "tables"), "0"),
                            figure_or(figure_duration(arena, source, "delay-ms"), "?"),
                            cause ? "; " : "", cause ? cause : "");
    }
}

void status_write_tables(Buffer *page, json_t *overview)
{
    Arena *arena = page->arena;
    write_counts(page, field_get(field_get(overview, "matching"), "counts"));
    int64_t pending = field_int64_or(overview, "pending", 0);
    if (pending > 0) {
        terminal_write_line(page,
                            "Many tables have just changed. Until the server has caught up, "
                            "%s count as unknown, and the list goes by name.",
                            text_from_count(arena, pending));
    }
    const json_t *tables = field_get(overview, "tables");
    if (json_array_size(tables) == 0) {
        terminal_write_line(page, "No tables to list.");
        return;
    }
    TerminalRows rows = {0};
    TERMINAL_ROW(arena, &rows, "TABLE", "STATUS", "HEALTH", "AGE", "LIMIT", "LAG", "OWNER",
                 "EVIDENCE", "WHY");
    size_t index;
    json_t *entry;
    json_array_foreach (tables, index, entry) {
        const json_t *contract = field_get(entry, "freshness");
        TERMINAL_ROW(
            arena, &rows, dotted_name_format(arena, name_key_in(arena, entry)),
            figure_text(contract, "status"), figure_text(field_get(contract, "health"), "status"),
            figure_duration(arena, field_get(contract, "as-of"), "age-ms"),
            limit_of(arena, contract),
            figure_duration(arena, field_get(contract, "watermark"), "lag-ms"),
            figure_text(contract, "owner"), figure_evidence(arena, field_get(contract, "as-of")),
            trouble_of(arena, contract));
        terminal_tint_cell(arena, &rows, 1);
        terminal_tint_cell(arena, &rows, 2);
    }
    buffer_add_char(page, '\n');
    terminal_write_rows(page, &rows);
    if (json_is_true(field_get(overview, "more"))) {
        terminal_write_line(page, "These are the %s %zu; --limit N lists more.",
                            pending > 0 ? "first" : "worst", rows.count - 1);
    }
}

static void write_if_known(Buffer *page, const char *label, const char *text)
{
    if (text) {
        terminal_write_fact(page, label, NULL, text);
    }
}

static const char *limits_of(Arena *arena, const json_t *policy)
{
    static const char *const keys[][2] = {{"warn-after-ms", "late"}, {"stale-after-ms", "stale"}};
    TextList limits = {0};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *limit = figure_duration(arena, policy, keys[i][0]);
        if (limit) {
            LIST_PUSH(arena, &limits, arena_printf(arena, "%s after %s", keys[i][1], limit));
        }
    }
    return limits.count == 0 ? NULL
                             : arena_printf(arena, "%s (%s)", text_join(arena, &limits, ", "),
                                            field_string_or(policy, "from", "?"));
}

/* The limits that a contract does not carry, as they were set. */
static TextList other_limits(Arena *arena, const json_t *settings)
{
    static const char *const keys[] = {
        "deadline",    "deadline-window", "time-zone", "max-watermark-lag", "max-source-age",
        "stale-after", "active-hours",    "holidays",  "min-rows",          "partition-by"};
    bool has_deadline = field_get(settings, "deadline") != NULL;
    bool has_calendar =
        has_deadline || field_get(settings, "active-hours") || field_get(settings, "holidays");
    TextList limits = {0};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const json_t *setting = field_get(settings, keys[i]);
        const char *value = text_trim(arena, field_string_or(setting, "value", ""));
        bool is_shown = *value;
        if (text_equal(keys[i], "stale-after")) {
            is_shown = text_equal_ignoring_case(value, "never");
        } else if (text_equal(keys[i], "deadline-window")) {
            is_shown &= has_deadline;
        } else if (text_equal(keys[i], "time-zone")) {
            is_shown &= has_calendar;
        }
        if (is_shown) {
            LIST_PUSH(arena, &limits,
                      arena_printf(arena, "%s %s (%s)", keys[i], value,
                                   field_string_or(setting, "from", "?")));
        }
    }
    return limits;
}

static void write_limits(Buffer *page, const json_t *contract, const json_t *settings)
{
    const char *on_age = limits_of(page->arena, field_get(contract, "policy"));
    write_if_known(page, "Limits", on_age);
    TextList others = other_limits(page->arena, settings);
    LIST_EACH (limit, &others) {
        write_if_known(page, !on_age && limit == others.items ? "Limits" : "", *limit);
    }
}

static const char *watermark_line(Arena *arena, const json_t *watermark, int64_t now_ms)
{
    const char *time = figure_time(arena, watermark, "time", now_ms);
    if (!time) {
        return arena_printf(arena, "none: %s", field_string_or(watermark, "reason", "not known"));
    }
    const char *learned =
        json_is_true(field_get(watermark, "lateness-learned"))
            ? arena_printf(
                  arena, ", less the %s by which its rows have been late",
                  figure_or(figure_duration(arena, watermark, "allowed-lateness-ms"), "time"))
            : "";
    return arena_printf(arena, "%s, %s from %s%s%s", time, field_string_or(watermark, "kind", "?"),
                        field_string_or(watermark, "source", "?"), learned,
                        json_is_true(field_get(watermark, "pending"))
                            ? "; the newest commit is still being read"
                            : "");
}

static void write_as_of(Buffer *page, const json_t *as_of, int64_t now_ms, bool is_view)
{
    Arena *arena = page->arena;
    const char *snapshot = figure_text(as_of, "snapshot-id");
    const char *time = figure_time(arena, as_of, "committed-at", now_ms);
    bool is_writers = text_equal(figure_text(as_of, "clock"), "writer");
    write_if_known(page, "Snapshot",
                   snapshot && is_view ? arena_printf(arena, "%s, of its oldest table", snapshot)
                                       : figure_or(snapshot, "none"));
    write_if_known(page, "Last data",
                   time && is_writers ? arena_printf(arena, "%s, by the writer's clock", time)
                                      : figure_or(time, "none on record"));
}

static void write_evidence(Buffer *page, const json_t *as_of)
{
    const char *evidence = figure_text(as_of, "evidence");
    EvidenceWords words = evidence_words(evidence);
    write_if_known(page, "Evidence",
                   words.meaning ? arena_printf(page->arena, "%s (%s). %s", words.label, evidence,
                                                words.meaning)
                                 : evidence);
    if (json_is_true(field_get(as_of, "pending"))) {
        write_if_known(page, "Pending", "A commit is still being read, and may change the above.");
    }
}

static void write_health(Buffer *page, const json_t *health)
{
    terminal_write_fact(page, "Health", field_string_or(health, "status", "unknown"), NULL);
    size_t index;
    json_t *finding;
    json_array_foreach (field_get(health, "findings"), index, finding) {
        terminal_write_fact(page, "", figure_text(finding, "severity"),
                            arena_printf(page->arena, "%s (%s)",
                                         field_string_or(finding, "message", ""),
                                         field_string_or(finding, "code", "")));
    }
}

void status_write_table(Buffer *page, Name name, const json_t *contract, const json_t *report,
                        const json_t *settings)
{
    Arena *arena = page->arena;
    int64_t now_ms = figure_instant(arena, contract, "evaluated-at");
    bool is_view = name.kind == NAME_VIEW;
    write_if_known(page, is_view ? "View" : "Table", dotted_name_format(arena, name.key));
    terminal_write_fact(page, "Status", field_string_or(contract, "status", "unknown"),
                        figure_words(arena, contract, "reasons"));
    write_if_known(page, "", figure_text(contract, "warning"));
    write_as_of(page, field_get(contract, "as-of"), now_ms, is_view);
    write_evidence(page, field_get(contract, "as-of"));
    write_if_known(page, "Compaction", report ? figure_compaction(arena, report) : NULL);
    write_limits(page, contract, settings);
    write_if_known(page, "Stale at", figure_time(arena, contract, "stale-at", now_ms));
    write_if_known(page, "Watermark",
                   watermark_line(arena, field_get(contract, "watermark"), now_ms));
    write_if_known(page, "Heartbeat", figure_time(arena, contract, "last-heartbeat-at", now_ms));
    write_if_known(page, "Input as of", figure_time(arena, contract, "source-as-of", now_ms));
    write_if_known(page, "Last polled", figure_time(arena, contract, "source-seen-at", now_ms));
    write_if_known(page, "Authority", figure_text(contract, "authority"));
    write_if_known(page, "Owner", figure_text(contract, "owner"));
    write_health(page, field_get(contract, "health"));
}
