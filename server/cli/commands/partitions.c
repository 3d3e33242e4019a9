/* `freshberg partitions`. */
#include "base/url.h"
#include "cli/commands.h"
#include "cli/figures.h"
#include "cli/names.h"
#include "cli/remote.h"
#include "cli/terminal.h"

typedef struct {
    Remote remote;
    const char *table;
    const char *retired;
} PartitionsOptions;

static const Setting settings[] = {
    TABLE_SETTING(PartitionsOptions),
    {.name = "retire",
     .placeholder = "FIELD=VALUE",
     .help = "This value has ended, and no longer counts, unless it gets data again.",
     .offset = offsetof(PartitionsOptions, retired)},
    REMOTE_SETTINGS,
    {0},
};

static const char *remark_on(Arena *arena, const json_t *value)
{
    if (figure_text(value, "retired-at")) {
        return "retired";
    }
    const char *reasons = figure_words(arena, value, "reasons");
    return !reasons && json_is_true(field_get(value, "silent")) ? "silent" : reasons;
}

static void write_values(Buffer *page, const json_t *values)
{
    Arena *arena = page->arena;
    TerminalRows rows = {0};
    TERMINAL_ROW(arena, &rows, "PARTITION", "STATUS", "LAST DATA", "WATERMARK", "WHY");
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *value = json_array_get(values, i);
        const char *status = figure_text(value, "status");
        TERMINAL_ROW(arena, &rows, figure_text(value, "partition"), status,
                     figure_text(value, "as-of"), figure_text(value, "watermark"),
                     remark_on(arena, value));
        if (status) {
            terminal_tint_cell(arena, &rows, 1);
        }
    }
    if (rows.count > 1) {
        terminal_write_rows(page, &rows);
    } else {
        terminal_write_line(page, "No partition of it is followed. To follow a field, set "
                                  "freshness.partition-by.");
    }
}

static Error *run(Arena *arena, const void *given)
{
    const PartitionsOptions *options = given;
    RestClient *client;
    TRY(remote_connect(arena, &options->remote.server, &client));
    Name table;
    TRY(name_find(arena, client, options->table, NAME_TABLE, &table));
    const char *path = name_path(arena, table, "/freshness/partitions");
    if (options->retired) {
        RestReply reply;
        TRY(remote_call(arena, client, "DELETE",
                        arena_printf(arena, "%s/%s", path, url_encode(arena, options->retired, "")),
                        NULL, &reply));
    }
    json_t *answer;
    TRY(remote_list(arena, client, path, "partitions", INT64_MAX, &answer));
    if (remote_print_json(arena, &options->remote, answer)) {
        return NULL;
    }
    Buffer page = {.arena = arena};
    write_values(&page, field_get(answer, "partitions"));
    return terminal_show(&page);
}

const Command partitions_command = {
    .name = "partitions",
    .summary = "List the freshness of each of a table's partitions, or retire one.",
    .details =
        "The values of the table's partition-by field each have a status. Those of its other\n"
        "identity partitions are only watched, and are silent if they stop.",
    .examples = "freshberg partitions sales.orders\n"
                "freshberg partitions sales.orders --retire region=apac",
    .settings = settings,
    .options_size = sizeof(PartitionsOptions),
    .run = run,
};
