/* `freshberg recover`. */
#include "base/text.h"
#include "base/url.h"
#include "cli/commands.h"
#include "cli/figures.h"
#include "cli/names.h"
#include "cli/remote.h"
#include "cli/terminal.h"

typedef struct {
    Remote remote;
    const char *which;
    const char *choice;
    bool takes_all;
} RecoverOptions;

static const Setting settings[] = {
    {.name = "which",
     .placeholder = "TABLE",
     .help = "The name or id of a held table or view. Without it, show them all.",
     .name_kinds = NAME_TABLE | NAME_VIEW,
     .is_positional = true,
     .offset = offsetof(RecoverOptions, which)},
    {.name = "take",
     .placeholder = "CHOICE",
     .help = "End the hold at this metadata file: current, newest, or a candidate's location.",
     .choices = "current newest",
     .offset = offsetof(RecoverOptions, choice)},
    {.name = "all",
     .help = "Make that choice for every held table.",
     .type = SETTING_SWITCH,
     .offset = offsetof(RecoverOptions, takes_all)},
    REMOTE_SETTINGS,
    {0},
};

static const char *title_of(Arena *arena, const json_t *entry)
{
    return arena_printf(arena, "%s (%sid %s)", dotted_name_format(arena, name_key_in(arena, entry)),
                        json_is_true(field_get(entry, "dropped")) ? "dropped, " : "",
                        field_string_or(entry, "id", "?"));
}

static void write_held(Buffer *page, const json_t *entry)
{
    Arena *arena = page->arena;
    terminal_write_line(page, "%s is held: %s.", title_of(arena, entry),
                        field_string_or(entry, "cause", "?"));
    TerminalRows rows = {0};
    TERMINAL_ROW(arena, &rows, "  TAKE", "WRITTEN", "SNAPSHOT", "OPERATION", "ROWS", "FILE");
    size_t index;
    json_t *candidate;
    json_array_foreach (field_get(entry, "candidates"), index, candidate) {
        TERMINAL_ROW(arena, &rows, index == 0 ? "  newest" : "",
                     figure_text(candidate, "written-at"), figure_text(candidate, "snapshot-id"),
                     figure_text(candidate, "operation"), figure_text(candidate, "total-records"),
                     figure_text(candidate, "metadata-location"));
    }
    TERMINAL_ROW(arena, &rows, "  current", NULL, NULL, NULL, NULL,
                 figure_text(entry, "metadata-location"));
    terminal_write_rows(page, &rows);
    terminal_write_line(page, "%s", "");
}

static void write_list(Buffer *page, const json_t *held, int64_t pending)
{
    size_t index;
    json_t *entry;
    json_array_foreach (held, index, entry) {
        write_held(page, entry);
    }
    terminal_write_line(page, "%s",
                        json_array_size(held) == 0
                            ? "No table is held."
                            : "If a candidate's writer saw its commit succeed, take it: "
                              "freshberg recover TABLE --take newest");
    if (pending > 0) {
        terminal_write_line(page, "Still being checked against storage: %s.",
                            text_from_count(page->arena, pending));
    }
}

/* Narrows the list to the one that was named. */
static Error *pick(Arena *arena, const char *typed, json_t *list)
{
    const char *key;
    TRY(remote_read_namespace(arena, typed, &key));
    json_t *fitting = JSON_ARRAY_IN(arena);
    Names all = {0};
    size_t index;
    json_t *entry;
    json_array_foreach (field_get(list, "held"), index, entry) {
        LIST_PUSH(arena, &all, (Name){NAME_TABLE, name_key_in(arena, entry)});
        if (text_equal(figure_text(entry, "id"), key) ||
            name_fits(arena, name_key_in(arena, entry), key)) {
            json_push(fitting, entry);
        }
    }
    const char *shown = text_shorten(arena, typed, 300);
    if (json_array_size(fitting) > 1) {
        return BAD_REQUEST(arena, "%s fits %zu held tables; give an id from \"freshberg recover\"",
                           shown, json_array_size(fitting));
    }
    if (json_array_size(fitting) == 0) {
        return error_new(arena, ERROR_NO_SUCH_OBJECT, "%s is not held for recovery%s", shown,
                         names_suggest(arena, &all, key));
    }
    json_put(list, "held", fitting);
    return NULL;
}

static Error *file_chosen(Arena *arena, const json_t *entry, const char *choice, const char **out)
{
    *out = choice;
    if (text_equal_ignoring_case(choice, "current")) {
        *out = field_string_or(entry, "metadata-location", "");
    } else if (text_equal_ignoring_case(choice, "newest")) {
        const json_t *first = json_array_get(field_get(entry, "candidates"), 0);
        *out = field_string_or(first, "metadata-location", NULL);
    } else if (text_equal(choice, field_string_or(entry, "metadata-location", NULL))) {
        /* It may have been a candidate when the user looked, and have later ones now. */
        return BAD_REQUEST(arena,
                           "that is the current file of %s; to leave its candidates out, "
                           "give --take current",
                           title_of(arena, entry));
    } else if (!strchr(choice, '/')) {
        return BAD_REQUEST(arena,
                           "--take: \"%s\" is not current, newest or a file's whole location",
                           text_shorten(arena, choice, 300));
    }
    return *out ? NULL
                : error_new(arena, ERROR_NO_SUCH_OBJECT, "%s has no candidate: %s",
                            title_of(arena, entry), field_string_or(entry, "cause", "?"));
}

static Error *take(Arena *arena, RestClient *client, const RecoverOptions *options,
                   const json_t *entry)
{
    const char *file;
    TRY(file_chosen(arena, entry, text_trim(arena, options->choice), &file));
    json_t *body = JSON_OBJECT_IN(arena);
    json_put_string(body, "hold-id", field_string_or(entry, "hold-id", ""));
    json_put_string(body, "metadata-location", file);
    const char *path = arena_printf(arena, "/recovery/%s",
                                    url_encode(arena, field_string_or(entry, "id", ""), ""));
    RestReply reply;
    TRY(remote_call(arena, client, "POST", path, body, &reply));
    Buffer page = {.arena = arena};
    if (options->remote.wants_json) {
        remote_write_json(&page, reply.body);
    } else {
        terminal_write_line(&page, "Recovered %s at %s", title_of(arena, entry), file);
    }
    return terminal_show(&page);
}

/* One table that cannot be recovered does not keep the others held. */
static Error *take_each(Arena *arena, RestClient *client, const RecoverOptions *options,
                        const json_t *held)
{
    Error *last = NULL;
    size_t index;
    json_t *entry;
    json_array_foreach (held, index, entry) {
        Error *error = take(arena, client, options, entry);
        if (error && last) {
            terminal_note(arena, "%s", last->message);
        }
        last = error ? error : last;
    }
    return last;
}

static Error *check_usage(Arena *arena, const RecoverOptions *options)
{
    if (options->takes_all && (options->which || !options->choice)) {
        return BAD_REQUEST(arena, "--all goes with --take, and with no table");
    }
    if (options->choice && !utf8_is_valid(bytes_of(options->choice))) {
        return BAD_REQUEST(arena, "--take: the location is not UTF-8");
    }
    return options->choice && !options->which && !options->takes_all
               ? BAD_REQUEST(arena, "--take needs a table, or --all")
               : NULL;
}

static Error *run(Arena *arena, const void *given)
{
    const RecoverOptions *options = given;
    TRY(check_usage(arena, options));
    RestClient *client;
    TRY(remote_connect(arena, &options->remote.server, &client));
    json_t *list;
    TRY(remote_list(arena, client, "/recovery", "held", INT64_MAX, &list));
    TRY(options->which ? pick(arena, options->which, list) : NULL);
    const json_t *held = field_get(list, "held");
    int64_t pending = field_int64_or(list, "pending", 0);
    if (options->choice && json_array_size(held) > 0) {
        if (options->takes_all && pending > 0) {
            terminal_note(arena, "some tables are still being checked; run this again afterwards");
        }
        return take_each(arena, client, options, held);
    }
    Buffer page = {.arena = arena};
    if (options->remote.wants_json) {
        remote_write_json(&page, list);
    } else {
        write_list(&page, held, pending);
    }
    return terminal_show(&page);
}

const Command recover_command = {
    .name = "recover",
    .summary = "Show the tables that a restore or a failover left in doubt, or choose their files.",
    .examples = "freshberg recover\n"
                "freshberg recover sales.orders --take newest\n"
                "freshberg recover --all --take newest",
    .settings = settings,
    .options_size = sizeof(RecoverOptions),
    .run = run,
};
