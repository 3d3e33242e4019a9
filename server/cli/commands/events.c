/* `freshberg events`. */
#include "freshness/output/events.h"

#include "base/system/clock.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/figures.h"
#include "cli/names.h"
#include "cli/remote.h"
#include "cli/terminal.h"

#define POLL_MS SECOND_MS

typedef struct {
    Remote remote;
    const char *name;
    TextList types;
    int64_t limit;
    bool follows;
} EventsOptions;

static const Setting settings[] = {
    {.name = "name",
     .placeholder = "NAME",
     .help = "A namespace or a table. Without it, all tables.",
     .name_kinds = NAME_TABLE | NAME_NAMESPACE,
     .is_positional = true,
     .offset = offsetof(EventsOptions, name)},
    {.name = "type",
     .placeholder = "TYPES",
     .help = "List only these, such as status,health.",
     .choices = EVENT_TYPES,
     .type = SETTING_LIST,
     .offset = offsetof(EventsOptions, types)},
    {.name = "limit",
     .placeholder = "N",
     .help = "How many of the latest to show.",
     .type = SETTING_COUNT,
     .fallback = "20",
     .least = "0",
     .offset = offsetof(EventsOptions, limit)},
    {.name = "watch",
     .help = "Go on to print each new one, until Ctrl-C.",
     .type = SETTING_SWITCH,
     .offset = offsetof(EventsOptions, follows)},
    REMOTE_SETTINGS,
    {0},
};

static void write_event(Buffer *page, const Remote *remote, json_t *entry)
{
    if (remote->wants_json) {
        remote_write_json(page, entry);
        return;
    }
    Arena *arena = page->arena;
    Event event = {
        .type = field_string_or(entry, "type", "?"), .identifier = {"", ""}, .details = entry};
    identifier_from_key(arena, name_key_in(arena, entry), &event.identifier);
    terminal_write_line(page, "%s  %-11s  %s", field_string_or(entry, "time", "?"), event.type,
                        event_describe(arena, &event));
}

/* Moves the cursor past what it has printed. */
static Error *print_new(Arena *arena, const Remote *remote, RestClient *client, const char *path,
                        int64_t *cursor, bool *out_has_more)
{
    json_t *answer;
    TRY(remote_get(arena, client,
                   remote_with_parameter(arena, path, "cursor",
                                         arena_printf(arena, "%lld", (long long)*cursor)),
                   &answer));
    Buffer page = {.arena = arena};
    const json_t *events = field_get(answer, "events");
    for (size_t i = 0; i < json_array_size(events); i++) {
        write_event(&page, remote, json_array_get(events, i));
    }
    text_to_int64(field_string_or(answer, "cursor", ""), cursor);
    *out_has_more = figure_text(answer, "next-page-token") != NULL;
    return terminal_show(&page);
}

static Error *follow(Arena *arena, const Remote *remote, RestClient *client, const char *path,
                     int64_t cursor)
{
    rest_keep_token_alive(client);
    for (bool was_down = false;;) {
        SCRATCH_ARENA(scratch);
        bool has_more = false;
        Error *error = print_new(scratch, remote, client, path, &cursor, &has_more);
        bool is_down = error_is(error, ERROR_UNAVAILABLE);
        TRY(is_down ? NULL : error_copy(arena, error));
        if (is_down && !was_down) {
            terminal_note(scratch, "%s; trying again", error->message);
        }
        was_down = is_down;
        clock_sleep_ms(has_more ? 0 : POLL_MS);
    }
}

static Error *find_path(Arena *arena, const EventsOptions *options, RestClient *client,
                        const char **out)
{
    *out = remote_with_parameter(arena, "/freshness/events", "type",
                                 remote_joined(arena, &options->types));
    if (options->name) {
        Name name;
        TRY(name_find(arena, client, options->name, NAME_TABLE | NAME_NAMESPACE, &name));
        *out = name.kind == NAME_TABLE
                   ? remote_with_parameter(arena, *out, "table", namespace_display(arena, name.key))
                   : remote_with_parameter(arena, *out, "namespace", name.key);
    }
    return NULL;
}

static Error *run(Arena *arena, const void *given)
{
    const EventsOptions *options = given;
    const char *types = remote_joined(arena, &options->types);
    TRY_IN(arena, types ? event_types_parse(arena, types, &(TextList){0}) : NULL, "--type");
    RestClient *client;
    TRY(remote_connect(arena, &options->remote.server, &client));
    const char *path;
    TRY(find_path(arena, options, client, &path));
    json_t *latest;
    TRY(remote_list(arena, client, remote_with_parameter(arena, path, "order", "newest"), "events",
                    MAX(options->limit, 1), &latest));
    Buffer page = {.arena = arena};
    const json_t *events = field_get(latest, "events");
    for (size_t i = MIN(json_array_size(events), (size_t)options->limit); i > 0; i--) {
        write_event(&page, &options->remote, json_array_get(events, i - 1));
    }
    if (json_array_size(events) == 0 && !options->follows && !options->remote.wants_json) {
        terminal_write_line(&page, "No events to list.");
    }
    TRY(terminal_show(&page));
    int64_t cursor = 0;
    text_to_int64(field_string_or(latest, "cursor", ""), &cursor);
    return options->follows ? follow(arena, &options->remote, client, path, cursor) : NULL;
}

const Command events_command = {
    .name = "events",
    .summary = "List the latest changes of status, health and policy.",
    .details = "The newest comes last. With --json, each event is one line.",
    .examples = "freshberg events sales --type status\n"
                "freshberg events sales.orders --watch",
    .settings = settings,
    .options_size = sizeof(EventsOptions),
    .run = run,
};
