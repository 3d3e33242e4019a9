/* `freshberg status`. */
#include <inttypes.h>

#include "base/system/clock.h"
#include "base/text.h"
#include "base/time/duration.h"
#include "cli/commands.h"
#include "cli/commands/lineage_pages.h"
#include "cli/commands/status_pages.h"
#include "cli/figures.h"
#include "cli/names.h"
#include "cli/remote.h"
#include "cli/terminal.h"
#include "freshness/contract/lineage.h"

/* How long a watch shows its last answer while the server gives no new one. */
#define WATCH_PATIENCE_MS (5 * SECOND_MS)

enum {
    TABLES_ON_A_TERMINAL = 50
};

typedef struct {
    Remote remote;
    const char *name;
    bool lists_downstream;
    bool watches;
    int64_t interval_ms;
    TextList statuses;
    TextList healths;
    const char *owner;
    int64_t limit;
    const char *at;
} StatusOptions;

static const Setting settings[] = {
    {.name = "name",
     .placeholder = "NAME",
     .help = "A namespace, a table or a view. Without it, all tables.",
     .name_kinds = NAME_TABLE | NAME_VIEW | NAME_NAMESPACE,
     .is_positional = true,
     .offset = offsetof(StatusOptions, name)},
    {.name = "downstream",
     .help = "List what is made from the table or view, at any depth.",
     .type = SETTING_SWITCH,
     .offset = offsetof(StatusOptions, lists_downstream)},
    {.name = "at",
     .placeholder = "TIME",
     .help = "As it stood at this time, which is UTC unless it has an offset.",
     .offset = offsetof(StatusOptions, at)},
    {.name = "watch",
     .help = "Keep it up to date until Ctrl-C.",
     .type = SETTING_SWITCH,
     .offset = offsetof(StatusOptions, watches)},
    {.name = "interval",
     .placeholder = "DURATION",
     .help = "How often --watch asks.",
     .type = SETTING_DURATION,
     .fallback = "2s",
     .least = "100ms",
     .most = "1m",
     .offset = offsetof(StatusOptions, interval_ms)},
    {.name = "status",
     .placeholder = "STATUSES",
     .help = "List only these, such as stale,late.",
     .choices = STATUS_CHOICES,
     .type = SETTING_LIST,
     .offset = offsetof(StatusOptions, statuses)},
    {.name = "health",
     .placeholder = "HEALTHS",
     .help = "List only these, such as warning,critical.",
     .choices = HEALTH_CHOICES,
     .type = SETTING_LIST,
     .offset = offsetof(StatusOptions, healths)},
    {.name = "owner",
     .placeholder = "OWNER",
     .help = "List only this owner's tables.",
     .offset = offsetof(StatusOptions, owner)},
    {.name = "limit",
     .placeholder = "N",
     .help = "List only the worst N. Default: 50 on a terminal without --json, or else all.",
     .type = SETTING_COUNT,
     .least = "1",
     .offset = offsetof(StatusOptions, limit)},
    REMOTE_SETTINGS,
    {0},
};

typedef struct {
    const StatusOptions *options;
    RestClient *client;
    Name name; /* The whole catalog is the namespace with no key. */
} Subject;

static Error *describe_tables(Arena *arena, const Subject *subject, Buffer *page)
{
    const StatusOptions *options = subject->options;
    const char *path = remote_with_parameter(arena, "/freshness", "namespace", subject->name.key);
    path = remote_with_parameter(arena, path, "status", remote_joined(arena, &options->statuses));
    path = remote_with_parameter(arena, path, "health", remote_joined(arena, &options->healths));
    path = remote_with_parameter(arena, path, "owner", options->owner);
    path = remote_with_parameter(arena, path, "at", options->at);
    bool is_for_eyes = !options->remote.wants_json && terminal_size(&(TerminalSize){0});
    int64_t limit = is_for_eyes ? TABLES_ON_A_TERMINAL : INT64_MAX;
    json_t *overview;
    TRY(remote_list(arena, subject->client, path, "tables", options->limit ? options->limit : limit,
                    &overview));
    if (options->remote.wants_json) {
        remote_write_json(page, overview);
        return NULL;
    }
    json_t *named = NULL;
    TRY(options->at ? NULL : remote_get(arena, subject->client, "/warehouses", &named));
    status_write_sources(page, field_get(named, "warehouses"), subject->name.key);
    status_write_tables(page, overview);
    return NULL;
}

static Error *describe_table(Arena *arena, const Subject *subject, Buffer *page)
{
    Name name = subject->name;
    /* The last compaction is in any report, however short its window. */
    json_t *report = NULL;
    json_t *policy = NULL;
    const char *at = subject->options->at;
    if (name.kind == NAME_TABLE && !at) {
        TRY(remote_get(arena, subject->client,
                       name_path(arena, name, "/freshness/report?window=1s"), &report));
        TRY(remote_get(arena, subject->client, name_path(arena, name, "/freshness/policy"),
                       &policy));
    }
    json_t *contract;
    TRY(remote_get(arena, subject->client,
                   remote_with_parameter(arena, name_path(arena, name, "/freshness"), "at", at),
                   &contract));
    if (!subject->options->remote.wants_json) {
        status_write_table(page, name, contract, report, field_get(policy, "policy"));
        return NULL;
    }
    json_t *entry = name_entry(arena, name);
    json_t *compaction = field_get(report, "last-compaction");
    json_put(entry, "freshness", contract);
    json_put(entry, "last-compaction", compaction ? compaction : json_null());
    remote_write_json(page, entry);
    return NULL;
}

static Error *describe_downstream(Arena *arena, const Subject *subject, Buffer *page)
{
    int64_t limit = subject->options->limit;
    const char *ending =
        arena_printf(arena, "/freshness/downstream?limit=%" PRId64,
                     limit > 0 ? MIN(limit, LINEAGE_MAX_TABLES) : LINEAGE_MAX_TABLES);
    json_t *answer;
    TRY(remote_get(arena, subject->client, name_path(arena, subject->name, ending), &answer));
    if (subject->options->remote.wants_json) {
        remote_write_json(page, answer);
    } else {
        lineage_write_downstream(page, dotted_name_format(arena, subject->name.key), answer);
    }
    return NULL;
}

/* Writes nothing if it fails. */
static Error *describe(Arena *arena, const Subject *subject, Buffer *page)
{
    if (subject->options->lists_downstream) {
        return describe_downstream(arena, subject, page);
    }
    return subject->name.kind == NAME_NAMESPACE ? describe_tables(arena, subject, page)
                                                : describe_table(arena, subject, page);
}

static void write_failure(Buffer *page, const Remote *remote, const Error *error)
{
    if (!remote->wants_json) {
        terminal_write_fact(page, "Status", "unknown", error->message);
        return;
    }
    json_t *details = JSON_OBJECT_IN(page->arena);
    json_put_string(details, "message", terminal_printable(page->arena, error->message));
    json_t *failure = JSON_OBJECT_IN(page->arena);
    json_put(failure, "error", details);
    remote_write_json(page, failure);
}

/* A failure takes the place of the last answer, which must never pass for the present one. Only
 * those that asking again cannot cure are returned. */
static Error *show_frame(Arena *arena, const Subject *subject)
{
    const StatusOptions *options = subject->options;
    Buffer page = {.arena = arena};
    if (!options->remote.wants_json) {
        terminal_write_line(&page, "%s at %s, every %s", options->remote.server.url,
                            timestamp_format(arena, clock_wall_ms()),
                            duration_format(arena, options->interval_ms));
    }
    Error *error = describe(arena, subject, &page);
    if (error) {
        write_failure(&page, &options->remote, error);
    }
    TRY(options->remote.wants_json ? terminal_show(&page) : terminal_redraw(&page));
    if (error_is(error, ERROR_UNAUTHORIZED) && options->remote.server.token) {
        return error_new(arena, error->kind, "%s; with FRESHBERG_CREDENTIAL a watch signs in again",
                         error->message);
    }
    return error_is(error, ERROR_UNAUTHORIZED) || error_is(error, ERROR_BAD_REQUEST) ? error : NULL;
}

static Error *watch(Arena *arena, const Subject *subject)
{
    rest_set_patience(subject->client, WATCH_PATIENCE_MS);
    rest_keep_token_alive(subject->client);
    for (;;) {
        SCRATCH_ARENA(scratch);
        TRY(error_copy(arena, show_frame(scratch, subject)));
        clock_sleep_ms(subject->options->interval_ms);
    }
}

static Error *run(Arena *arena, const void *given)
{
    const StatusOptions *options = given;
    unsigned unused;
    TRY(remote_read_statuses(arena, "--status", &options->statuses, &unused));
    TRY(remote_read_healths(arena, &options->healths, &unused));
    int64_t at_ms = NO_TIME;
    TRY_IN(arena, options->at ? timestamp_parse(arena, options->at, &at_ms) : NULL, "--at");
    if (options->at && (options->watches || options->lists_downstream)) {
        return BAD_REQUEST(arena, "--at cannot go with --watch or --downstream");
    }
    Subject subject = {.options = options, .name.kind = NAME_NAMESPACE};
    RestOptions server = options->remote.server;
    server.patience_ms = REMOTE_PATIENCE_MS;
    TRY(remote_connect(arena, &server, &subject.client));
    if (options->name) {
        TRY(name_find(arena, subject.client, options->name, NAME_TABLE | NAME_VIEW | NAME_NAMESPACE,
                      &subject.name));
    }
    if (subject.name.kind != NAME_NAMESPACE &&
        (options->statuses.count > 0 || options->healths.count > 0 || options->owner)) {
        return BAD_REQUEST(arena,
                           "--status, --health and --owner filter a list; to test one table, "
                           "use \"freshberg check\"");
    }
    if (options->lists_downstream && subject.name.kind == NAME_NAMESPACE) {
        return BAD_REQUEST(arena, "--downstream needs the name of a table or a view");
    }
    if (options->at && subject.name.kind == NAME_VIEW) {
        return BAD_REQUEST(arena, "a view's past is not recorded; ask about its tables");
    }
    if (options->watches) {
        return watch(arena, &subject);
    }
    Buffer page = {.arena = arena};
    if (options->at && !options->remote.wants_json) {
        terminal_write_line(&page, "As it stood at %s:", timestamp_format(arena, at_ms));
    }
    TRY(describe(arena, &subject, &page));
    return terminal_show(&page);
}

const Command status_command = {
    .name = "status",
    .summary = "Show how fresh tables are, worst first, or all about one.",
    .details = "EVIDENCE is why the last data counts as new; a table's own status explains it.\n"
               "It exits with 0 however stale they are. For a yes or a no, use check.",
    .examples = "freshberg status --status stale,late\n"
                "freshberg status sales --watch\n"
                "freshberg status sales.orders\n"
                "freshberg status sales.orders --at '2026-12-25 09:00'\n"
                "freshberg status sales.orders --downstream",
    .settings = settings,
    .options_size = sizeof(StatusOptions),
    .run = run,
};
