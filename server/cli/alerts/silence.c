/* `freshberg silence`: paging nobody for a table or a namespace, for a while. */
#include "base/text.h"
#include "base/url.h"
#include "cli/commands.h"
#include "cli/figures.h"
#include "cli/names.h"
#include "cli/remote.h"
#include "cli/terminal.h"

#define SILENCES "/freshness/silences"
#define KINDS (NAME_TABLE | NAME_NAMESPACE)

typedef struct {
    Remote remote;
    const char *name;
    const char *duration;
    const char *reason;
    bool ends;
} SilenceOptions;

static const Setting settings[] = {
    {.name = "name",
     .placeholder = "NAME",
     .help = "A table or a namespace. Without one, the silences are listed.",
     .name_kinds = KINDS,
     .is_positional = true,
     .offset = offsetof(SilenceOptions, name)},
    {.name = "for",
     .placeholder = "DURATION",
     .help = "How long, such as 2h. At most 30 days.",
     .alternative = "end",
     .offset = offsetof(SilenceOptions, duration)},
    {.name = "reason",
     .placeholder = "TEXT",
     .help = "Why, for the list and the audit log.",
     .alternative = "end",
     .offset = offsetof(SilenceOptions, reason)},
    {.name = "end",
     .help = "End its silences now.",
     .type = SETTING_SWITCH,
     .offset = offsetof(SilenceOptions, ends)},
    REMOTE_SETTINGS,
    {0},
};

static Name target_of(Arena *arena, const json_t *silence)
{
    Identifier target = {"", figure_text(silence, "table")};
    if (field_namespace(arena, silence, "namespace", &target.namespace_name)) {
        return (Name){NAME_NAMESPACE, ""};
    }
    return target.name ? (Name){NAME_TABLE, identifier_key(arena, target)}
                       : (Name){NAME_NAMESPACE, target.namespace_name};
}

static Error *read_silences(Arena *arena, RestClient *client, json_t **out)
{
    json_t *answer;
    TRY(remote_list(arena, client, SILENCES, "silences", INT32_MAX, &answer));
    *out = field_get(answer, "silences");
    return NULL;
}

static Error *list(Arena *arena, RestClient *client, const SilenceOptions *options)
{
    json_t *silences;
    TRY(read_silences(arena, client, &silences));
    if (remote_print_json(arena, &options->remote, silences)) {
        return NULL;
    }
    TerminalRows rows = {0};
    TERMINAL_ROW(arena, &rows, "SILENCED", "UNTIL", "BY", "REASON");
    size_t index;
    json_t *item;
    json_array_foreach (silences, index, item) {
        TERMINAL_ROW(arena, &rows, name_described(arena, target_of(arena, item)),
                     figure_text(item, "ends-at"), figure_text(item, "principal"),
                     figure_text(item, "reason"));
    }
    terminal_print_rows(arena, &rows);
    return NULL;
}

static Error *add(Arena *arena, RestClient *client, const SilenceOptions *options)
{
    Name name;
    TRY(name_find(arena, client, options->name, KINDS | NAME_VIEW, &name));
    Identifier target = {name.key, NULL};
    if (name.kind != NAME_NAMESPACE) {
        identifier_from_key(arena, name.key, &target);
    }
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_namespace(&writer, "namespace", target.namespace_name);
    write_string(&writer, "table", target.name);
    write_string(&writer, "for", options->duration);
    write_string(&writer, "reason", options->reason);
    write_object_end(&writer);
    json_t *request;
    TRY(json_parse(arena, json_written(&writer), &request));
    RestReply reply;
    TRY(remote_call(arena, client, "POST", SILENCES, request, &reply));
    Buffer page = {.arena = arena};
    if (!remote_print_json(arena, &options->remote, reply.body)) {
        terminal_write_line(&page, "Silenced %s until %s.", name_described(arena, name),
                            field_string_or(reply.body, "ends-at", ""));
    }
    return terminal_show(&page);
}

/* It goes by the list, since the table may have been dropped meanwhile. */
static Error *end(Arena *arena, RestClient *client, const SilenceOptions *options)
{
    const char *key;
    TRY(remote_read_namespace(arena, text_strip_trailing(arena, options->name, '.'), &key));
    json_t *silences;
    TRY(read_silences(arena, client, &silences));
    json_t *ended = JSON_ARRAY_IN(arena);
    const char *advice = "";
    Buffer page = {.arena = arena};
    size_t index;
    json_t *item;
    json_array_foreach (silences, index, item) {
        Name target = target_of(arena, item);
        if (name_fits(arena, target.key, key)) {
            const char *id = url_encode(arena, field_string_or(item, "id", ""), "");
            TRY(remote_call(arena, client, "DELETE", arena_printf(arena, SILENCES "/%s", id), NULL,
                            &(RestReply){0}));
            json_push(ended, item);
            terminal_write_line(&page, "Ended the silence of %s.", name_described(arena, target));
        } else if (target.kind == NAME_NAMESPACE && namespace_contains(target.key, key)) {
            advice = arena_printf(arena, ", but %s has", name_described(arena, target));
        }
    }
    if (json_array_size(ended) == 0) {
        return error_new(arena, ERROR_NO_SUCH_OBJECT, "%s has no silence%s",
                         dotted_name_format(arena, key), advice);
    }
    return remote_print_json(arena, &options->remote, ended) ? NULL : terminal_show(&page);
}

static Error *run(Arena *arena, const void *given)
{
    const SilenceOptions *options = given;
    bool starts = options->duration || options->reason;
    if (!options->name && (starts || options->ends)) {
        return BAD_REQUEST(arena, "name the table or the namespace");
    }
    if (starts && options->ends) {
        return BAD_REQUEST(arena, "--end does not go with --for or --reason");
    }
    if (options->name && !options->ends && !(options->duration && options->reason)) {
        return BAD_REQUEST(arena, "a silence needs --for and --reason, as in --for 2h --reason "
                                  "upgrade; with no name, the silences are listed");
    }
    RestClient *client;
    TRY(remote_connect(arena, &options->remote.server, &client));
    if (!options->name) {
        return list(arena, client, options);
    }
    return (options->ends ? end : add)(arena, client, options);
}

const Command silence_command = {
    .name = "silence",
    .summary = "Page nobody for a table or a namespace, for a while.",
    .details = "The status stays true, and gates still fail. Whatever is still stale when the\n"
               "silence ends pages then.",
    .examples = "freshberg silence sales.orders --for 2h --reason upgrade\n"
                "freshberg silence\n"
                "freshberg silence sales.orders --end",
    .settings = settings,
    .options_size = sizeof(SilenceOptions),
    .run = run,
};
