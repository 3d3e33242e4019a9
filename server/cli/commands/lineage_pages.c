#include "cli/commands/lineage_pages.h"

#include "base/text.h"
#include "cli/figures.h"
#include "cli/terminal.h"
#include "iceberg/identifier.h"

const char *lineage_name_in(Arena *arena, const json_t *object, const char *key)
{
    Identifier name;
    return field_identifier(arena, object, key, &name)
               ? NULL
               : dotted_name_format(arena, identifier_key(arena, name));
}

static void write_links(Buffer *page, const json_t *answer, const char *key, const char *other_end)
{
    Arena *arena = page->arena;
    const json_t *links = field_get(answer, key);
    TerminalRows rows = {0};
    TERMINAL_ROW(arena, &rows, "NAME", "KIND", "STATUS", "AGE", "OWNER", "THROUGH", "ORIGIN",
                 "JOB");
    for (size_t i = 0; i < json_array_size(links); i++) {
        const json_t *link = json_array_get(links, i);
        const json_t *contract = field_get(link, "freshness");
        TERMINAL_ROW(arena, &rows, lineage_name_in(arena, link, "identifier"),
                     figure_text(link, "kind"), figure_text(contract, "status"),
                     figure_duration(arena, field_get(contract, "as-of"), "age-ms"),
                     figure_text(contract, "owner"),
                     field_int64_or(link, "depth", 1) > 1 ? lineage_name_in(arena, link, other_end)
                                                          : NULL,
                     figure_text(link, "origin"), figure_text(link, "job"));
        if (contract) {
            terminal_tint_cell(arena, &rows, 2);
        }
    }
    if (rows.count > 1) {
        terminal_write_rows(page, &rows);
    }
    if (json_is_true(field_get(answer, "truncated"))) {
        terminal_write_line(page, "These are the nearest %zu. There are more.", rows.count - 1);
    }
    if (field_int64_or(answer, "hidden", 0) > 0) {
        terminal_write_line(page, "Left out, for lack of access: %s.",
                            figure_count(arena, answer, "hidden"));
    }
}

static bool has_links(const json_t *answer, const char *key)
{
    return json_array_size(field_get(answer, key)) > 0 || field_int64_or(answer, "hidden", 0) > 0;
}

void lineage_write_upstreams(Buffer *page, const char *name, const json_t *answer)
{
    Arena *arena = page->arena;
    const char *problem = figure_text(answer, "problem");
    if (problem) {
        terminal_write_line(page, "The tables of %s are not known from its SQL: %s.", name,
                            problem);
    } else if (has_links(answer, "upstreams")) {
        terminal_write_line(page, "%s is made from:", name);
    } else {
        terminal_write_line(page, "%s has no known upstreams.", name);
    }
    write_links(page, answer, "upstreams", "read-by");
    if (field_int64_or(answer, "outside", 0) > 0) {
        terminal_write_line(page, "Inputs outside this catalog, which are not followed: %s.",
                            figure_count(arena, answer, "outside"));
    }
    const json_t *suggestions = field_get(answer, "suggestions");
    TextList names = {0};
    for (size_t i = 0; i < json_array_size(suggestions); i++) {
        LIST_PUSH(
            arena, &names,
            figure_or(lineage_name_in(arena, json_array_get(suggestions, i), "identifier"), "?"));
    }
    if (names.count > 0) {
        terminal_write_line(page, "Scanned before its last load, and perhaps upstreams: %s",
                            text_join(arena, &names, ", "));
    }
}

void lineage_write_downstream(Buffer *page, const char *name, const json_t *answer)
{
    if (has_links(answer, "downstream")) {
        terminal_write_line(page, "Made from %s:", name);
    } else {
        terminal_write_line(page, "Nothing is known to be made from %s.", name);
    }
    write_links(page, answer, "downstream", "reads");
}
