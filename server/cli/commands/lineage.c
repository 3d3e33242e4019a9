/* `freshberg lineage`: showing a table's upstreams, and importing them from dbt. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/system/clock.h"
#include "base/system/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/commands/lineage_pages.h"
#include "cli/figures.h"
#include "cli/names.h"
#include "cli/remote.h"
#include "cli/terminal.h"
#include "lineage/dbt_manifest.h"
#include "lineage/learned.h"

#define ACTIONS "show import"
#define MANIFEST_MAX_BYTES (1024 * MIB)

typedef struct {
    Remote remote;
    const char *action;
    const char *subject;
    const char *warehouse;
} LineageOptions;

static const Setting settings[] = {
    {.name = "action",
     .placeholder = "ACTION",
     .help = "show (what a table or a view is made from), or import (from dbt).",
     .choices = ACTIONS,
     .is_required = true,
     .is_positional = true,
     .offset = offsetof(LineageOptions, action)},
    {.name = "subject",
     .placeholder = "NAME|FILE",
     .help = "The table or view to show, or dbt's manifest.json; - is standard input.",
     .name_kinds = NAME_TABLE | NAME_VIEW,
     .is_required = true,
     .is_positional = true,
     .offset = offsetof(LineageOptions, subject)},
    {.name = "into",
     .placeholder = "WAREHOUSE",
     .help = "With import: the named warehouse that dbt's engine is connected to.",
     .offset = offsetof(LineageOptions, warehouse)},
    REMOTE_SETTINGS,
    {0},
};

static Error *show(Arena *arena, const LineageOptions *options)
{
    RestClient *client;
    TRY(remote_connect(arena, &options->remote.server, &client));
    Name name;
    TRY(name_find(arena, client, options->subject, NAME_TABLE | NAME_VIEW, &name));
    json_t *answer;
    TRY(remote_get(arena, client, name_path(arena, name, "/freshness/upstreams?limit=1000"),
                   &answer));
    if (remote_print_json(arena, &options->remote, answer)) {
        return NULL;
    }
    Buffer page = {.arena = arena};
    lineage_write_upstreams(&page, dotted_name_format(arena, name.key), answer);
    return terminal_show(&page);
}

static Error *read_manifest(Arena *arena, const char *path, DbtManifest *out)
{
    AUTO(close_at)
    int file = text_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    Bytes text;
    if (file < 0 || !files_read_all(arena, file, MANIFEST_MAX_BYTES, &text)) {
        return errno == EFBIG ? BAD_REQUEST(arena, "it is larger than the limit of %s",
                                            text_from_size(arena, MANIFEST_MAX_BYTES))
                              : BAD_REQUEST(arena, "%s", errno_text(arena, errno));
    }
    return dbt_manifest_read(arena, text, out);
}

/* One item of the JSON that the command prints. */
static json_t *result_of(Arena *arena, const DbtModel *model, const json_t *answer)
{
    const json_t *output = json_array_get(field_get(answer, "outputs"), 0);
    json_t *result = JSON_OBJECT_IN(arena);
    json_put_string(result, "model", model->id);
    json_put_string(result, "relation", model->relation);
    json_put_string(result, "result",
                    output ? field_string_or(output, "overruled-by", "set") : "not-found");
    json_t *upstreams = JSON_ARRAY_IN(arena);
    const json_t *found = field_get(output, "upstreams");
    for (size_t i = 0; i < json_array_size(found); i++) {
        json_t *entry = JSON_OBJECT_IN(arena);
        json_put(entry, "identifier", json_array_get(found, i));
        json_push_string(upstreams, figure_or(lineage_name_in(arena, entry, "identifier"), "?"));
    }
    json_put(result, "upstreams", upstreams);
    json_t *outside = JSON_ARRAY_IN(arena);
    const json_t *unmatched = field_get(answer, "unmatched");
    for (size_t i = 0; output && i < json_array_size(unmatched); i++) {
        json_push_string(outside, field_string_or(json_array_get(unmatched, i), "name", "?"));
    }
    json_put(result, "outside", outside);
    return result;
}

/* One model that is refused does not hold up the others. */
static Error *send_model(Arena *arena, RestClient *client, const char *path, json_t *event,
                         const DbtModel *model, json_t *results)
{
    RestReply reply;
    Error *error = remote_call(arena, client, "POST", path, event, &reply);
    if (error && reply.status != 400 && reply.status != 403 && reply.status != 413) {
        return error;
    }
    json_t *result = result_of(arena, model, error ? NULL : reply.body);
    if (error) {
        json_put_string(result, "result", "refused");
        json_put_string(result, "message", error->message);
    }
    json_push(results, result);
    return NULL;
}

static size_t count_results(const json_t *results, const char *kind)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(results); i++) {
        count += text_equal(figure_text(json_array_get(results, i), "result"), kind);
    }
    return count;
}

static Error *print_results(Arena *arena, const json_t *results)
{
    TerminalRows rows = {0};
    TERMINAL_ROW(arena, &rows, "MODEL", "RESULT", "UPSTREAMS", "NOT IN THIS CATALOG");
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        TERMINAL_ROW(
            arena, &rows, figure_text(result, "relation"), figure_text(result, "result"),
            figure_or(figure_text(result, "message"), figure_words(arena, result, "upstreams")),
            figure_words(arena, result, "outside"));
    }
    Buffer page = {.arena = arena};
    terminal_write_rows(&page, &rows);
    terminal_write_line(
        &page, "%zu set, %zu with a typed list, %zu read from a view's SQL, %zu not found.",
        count_results(results, "set"), count_results(results, ORIGIN_TYPED),
        count_results(results, ORIGIN_VIEW_SQL), count_results(results, "not-found"));
    return terminal_show(&page);
}

static Error *import(Arena *arena, const LineageOptions *options)
{
    DbtManifest manifest;
    TRY_IN(arena, read_manifest(arena, options->subject, &manifest),
           "cannot read dbt's manifest \"%s\"", options->subject);
    RestClient *client;
    TRY(remote_connect(arena, &options->remote.server, &client));
    const char *path = remote_with_parameter(arena, "/lineage", "warehouse", options->warehouse);
    json_t *results = JSON_ARRAY_IN(arena);
    LIST_EACH (model, &manifest.models) {
        SCRATCH_ARENA(scratch);
        json_t *event = dbt_model_event(scratch, &manifest, model, clock_wall_ms());
        TRY(error_copy(arena, send_model(scratch, client, path, event, model, results)));
    }
    json_t *answer = JSON_OBJECT_IN(arena);
    json_put(answer, "models", results);
    TRY(remote_print_json(arena, &options->remote, answer) ? NULL : print_results(arena, results));
    if (count_results(results, "refused") > 0) {
        return error_new(arena, ERROR_UNPROCESSABLE, "%zu of the %zu models were refused",
                         count_results(results, "refused"), manifest.models.count);
    }
    return manifest.models.count == 0 || count_results(results, "not-found") < manifest.models.count
               ? NULL
               : error_new(arena, ERROR_NO_SUCH_TABLE,
                           "none of the models (adapter %s) is in this catalog; run dbt first, and "
                           "for a named warehouse give --into",
                           manifest.adapter);
}

static Error *run(Arena *arena, const void *given)
{
    const LineageOptions *options = given;
    size_t action;
    TRY(settings_choose(arena, ACTIONS, options->action, &action));
    if (action == 0 && options->warehouse) {
        return BAD_REQUEST(arena, "--into is for import; to show a table, give its whole name");
    }
    return action == 0 ? show(arena, options) : import(arena, options);
}

const Command lineage_command = {
    .name = "lineage",
    .summary = "Show what a table is made from, or import that from dbt.",
    .details = "An import sets the upstreams of each model that is a table here, so run dbt\n"
               "first. A typed freshness.upstreams stays in force. For what is made from a\n"
               "table, use status --downstream.",
    .examples = "freshberg lineage show marts.revenue\n"
                "freshberg lineage import target/manifest.json",
    .settings = settings,
    .options_size = sizeof(LineageOptions),
    .run = run,
};
