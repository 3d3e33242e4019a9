/* `freshberg undrop` and `freshberg purges`, which both work on the list of dropped tables. */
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
    const char *new_name;
} UndropOptions;

static const Setting settings[] = {
    {.name = "which",
     .placeholder = "TABLE",
     .help = "The name, id or UUID of a dropped table or view. Without it, list them.",
     .name_kinds = NAME_DROPPED,
     .is_positional = true,
     .offset = offsetof(UndropOptions, which)},
    {.name = "as",
     .placeholder = "NAME",
     .help = "Restore it under this name: TABLE in the same namespace, or NAMESPACE.TABLE.",
     .keeps_quotes = true,
     .offset = offsetof(UndropOptions, new_name)},
    REMOTE_SETTINGS,
    {0},
};

/* Those whose purge has failed, or else those that can be restored. */
static json_t *select_dropped(Arena *arena, const json_t *list, bool has_failed)
{
    json_t *selected = JSON_ARRAY_IN(arena);
    size_t index;
    json_t *entry;
    json_array_foreach (field_get(list, "dropped"), index, entry) {
        if ((field_get(entry, "purge-failure") != NULL) == has_failed) {
            json_push(selected, entry);
        }
    }
    return selected;
}

static void write_dropped(Buffer *page, const json_t *dropped)
{
    Arena *arena = page->arena;
    if (json_array_size(dropped) == 0) {
        terminal_write_line(page, "There is nothing that you could restore.");
        return;
    }
    TerminalRows rows = {0};
    TERMINAL_ROW(arena, &rows, "ID", "NAME", "TYPE", "DROPPED", "RESTORABLE UNTIL", "THEN");
    size_t index;
    json_t *entry;
    json_array_foreach (dropped, index, entry) {
        TERMINAL_ROW(arena, &rows, figure_text(entry, "id"),
                     dotted_name_format(arena, name_key_in(arena, entry)),
                     figure_text(entry, "type"), figure_text(entry, "dropped-at"),
                     figure_text(entry, "restorable-until"),
                     json_is_true(field_get(entry, "purge-requested")) ? "purged" : "files stay");
    }
    terminal_write_rows(page, &rows);
}

static bool is_meant(Arena *arena, const json_t *entry, const char *key)
{
    return text_equal(figure_text(entry, "id"), key) ||
           text_equal_ignoring_case(figure_text(entry, "uuid"), key) ||
           name_fits(arena, name_key_in(arena, entry), key);
}

/* Where several fit, none is guessed: the wrong one would look restored. */
static Error *find_dropped(Arena *arena, const json_t *dropped, const char *typed,
                           const char *among, const char *lister, json_t **out)
{
    const char *key;
    TRY(remote_read_namespace(arena, typed, &key));
    Names all = {0};
    TextList fitting = {0};
    size_t index;
    json_t *entry;
    json_array_foreach (dropped, index, entry) {
        LIST_PUSH(arena, &all, (Name){NAME_DROPPED, name_key_in(arena, entry)});
        if (is_meant(arena, entry, key)) {
            *out = entry;
            LIST_PUSH(arena, &fitting,
                      arena_printf(arena, "%s (dropped %s)", field_string_or(entry, "id", "?"),
                                   field_string_or(entry, "dropped-at", "?")));
        }
    }
    const char *shown = text_shorten(arena, typed, 300);
    if (fitting.count > 1) {
        return BAD_REQUEST(arena, "%s fits %zu dropped tables; give one of the ids %s", shown,
                           fitting.count,
                           text_shorten(arena, text_join(arena, &fitting, ", "), 400));
    }
    if (fitting.count == 0) {
        const char *hint = names_suggest(arena, &all, key);
        return error_new(arena, ERROR_NO_SUCH_OBJECT, "%s is not among %s%s", shown, among,
                         *hint ? hint
                               : arena_printf(arena, "; \"freshberg %s\" lists that", lister));
    }
    return NULL;
}

static Error *read_destination(Arena *arena, const char *typed, Name *name)
{
    const char *key;
    TRY_IN(arena, remote_read_namespace(arena, typed, &key), "--as");
    const char *home = namespace_parent(arena, name->key);
    name->key = namespace_parent(arena, key) || !home
                    ? key
                    : identifier_key(arena, (Identifier){home, key});
    return NULL;
}

static Error *restore(Arena *arena, RestClient *client, const UndropOptions *options,
                      const json_t *dropped, Buffer *page)
{
    json_t *entry = NULL;
    TRY(find_dropped(arena, dropped, options->which, "what you could restore", "undrop", &entry));
    Name name = {text_equal(figure_text(entry, "type"), "view") ? NAME_VIEW : NAME_TABLE,
                 name_key_in(arena, entry)};
    const char *was = name_described(arena, name);
    TRY(options->new_name ? read_destination(arena, options->new_name, &name) : NULL);
    json_t *restored = name_entry(arena, name);
    const char *path = arena_printf(arena, "/dropped/%s/undrop",
                                    url_encode(arena, field_string_or(entry, "id", ""), ""));
    RestReply reply;
    Error *error =
        remote_call(arena, client, "POST", path, field_get(restored, "identifier"), &reply);
    if (error_is(error, ERROR_ALREADY_EXISTS) || error_is(error, ERROR_NO_SUCH_OBJECT)) {
        return error_new(arena, error->kind, "%s (--as NAMESPACE.TABLE)", error->message);
    }
    TRY(error);
    json_t *contract = field_get(reply.body, "freshness");
    if (options->remote.wants_json) {
        json_put(restored, "freshness", contract ? contract : json_null());
        remote_write_json(page, restored);
    } else {
        terminal_write_line(page, "Restored %s%s%s.", was, options->new_name ? " as " : "",
                            options->new_name ? dotted_name_format(arena, name.key) : "");
    }
    return NULL;
}

static Error *run(Arena *arena, const void *given)
{
    const UndropOptions *options = given;
    if (options->new_name && !options->which) {
        return BAD_REQUEST(arena, "--as needs a table to restore");
    }
    RestClient *client;
    TRY(remote_connect(arena, &options->remote.server, &client));
    json_t *list;
    TRY(remote_list(arena, client, "/dropped", "dropped", INT64_MAX, &list));
    Buffer page = {.arena = arena};
    if (options->which) {
        TRY(restore(arena, client, options, select_dropped(arena, list, false), &page));
    } else if (options->remote.wants_json) {
        remote_write_json(&page, list);
    } else {
        write_dropped(&page, select_dropped(arena, list, false));
        size_t failed = json_array_size(select_dropped(arena, list, true));
        if (failed > 0) {
            terminal_write_line(&page, "%zu purge%s failed: see \"freshberg purges\".", failed,
                                failed == 1 ? " has" : "s have");
        }
    }
    return terminal_show(&page);
}

const Command undrop_command = {
    .name = "undrop",
    .summary = "List dropped tables, or restore one.",
    .examples = "freshberg undrop\n"
                "freshberg undrop sales.orders\n"
                "freshberg undrop 17 --as archive.orders_old",
    .settings = settings,
    .options_size = sizeof(UndropOptions),
    .run = run,
};

#define PURGE_ACTIONS "list retry cancel"

/* In the order of PURGE_ACTIONS. */
typedef enum {
    PURGES_LIST,
    PURGES_RETRY,
    PURGES_CANCEL,
} PurgeAction;

typedef struct {
    Remote remote;
    const char *action;
    const char *which;
} PurgesOptions;

static const Setting purges_settings[] = {
    {.name = "action",
     .placeholder = "ACTION",
     .help = "list, retry, or cancel (the remaining files stay).",
     .choices = PURGE_ACTIONS,
     .is_positional = true,
     .offset = offsetof(PurgesOptions, action)},
    {.name = "which",
     .placeholder = "TABLE",
     .help = "The name, id or UUID of a table whose purge has failed.",
     .name_kinds = NAME_DROPPED,
     .keeps_quotes = true,
     .is_positional = true,
     .offset = offsetof(PurgesOptions, which)},
    REMOTE_SETTINGS,
    {0},
};

static void write_failed(Buffer *page, const json_t *failed)
{
    Arena *arena = page->arena;
    if (json_array_size(failed) == 0) {
        terminal_write_line(page, "No purge that you could retry has failed.");
        return;
    }
    TerminalRows rows = {0};
    TERMINAL_ROW(arena, &rows, "ID", "NAME", "FAILED", "CAUSE");
    size_t index;
    json_t *entry;
    json_array_foreach (failed, index, entry) {
        const json_t *failure = field_get(entry, "purge-failure");
        TERMINAL_ROW(arena, &rows, figure_text(entry, "id"),
                     dotted_name_format(arena, name_key_in(arena, entry)),
                     figure_text(failure, "failed-at"), figure_text(failure, "message"));
    }
    terminal_write_rows(page, &rows);
}

static Error *settle(Arena *arena, RestClient *client, const PurgesOptions *options, bool retries,
                     const json_t *failed, Buffer *page)
{
    json_t *entry = NULL;
    TRY(find_dropped(arena, failed, options->which, "the tables whose purge has failed", "purges",
                     &entry));
    const char *path = arena_printf(arena, "/dropped/%s/purge",
                                    url_encode(arena, field_string_or(entry, "id", ""), ""));
    RestReply reply;
    TRY(remote_call(arena, client, retries ? "POST" : "DELETE", path, NULL, &reply));
    Name name = {NAME_TABLE, name_key_in(arena, entry)};
    if (options->remote.wants_json) {
        remote_write_json(page, name_entry(arena, name));
    } else {
        terminal_write_line(page, "The purge of %s %s.", name_described(arena, name),
                            retries ? "will start again"
                                    : "is cancelled; its remaining files stay");
    }
    return NULL;
}

static Error *run_purges(Arena *arena, const void *given)
{
    const PurgesOptions *options = given;
    size_t action = PURGES_LIST;
    TRY(options->action ? settings_choose(arena, PURGE_ACTIONS, options->action, &action) : NULL);
    if ((action == PURGES_LIST) == (options->which != NULL)) {
        return BAD_REQUEST(arena, "purges %s",
                           options->which ? "list takes no table"
                                          : "needs a table to retry or cancel");
    }
    RestClient *client;
    TRY(remote_connect(arena, &options->remote.server, &client));
    json_t *list;
    TRY(remote_list(arena, client, "/dropped", "dropped", INT64_MAX, &list));
    json_t *failed = select_dropped(arena, list, true);
    Buffer page = {.arena = arena};
    if (options->which) {
        TRY(settle(arena, client, options, action == PURGES_RETRY, failed, &page));
    } else if (options->remote.wants_json) {
        json_put(list, "dropped", failed);
        remote_write_json(&page, list);
    } else {
        write_failed(&page, failed);
    }
    return terminal_show(&page);
}

const Command purges_command = {
    .name = "purges",
    .summary = "List the purges that have failed, or retry or cancel one.",
    .examples = "freshberg purges\n"
                "freshberg purges retry sales.orders\n"
                "freshberg purges cancel 17",
    .settings = purges_settings,
    .options_size = sizeof(PurgesOptions),
    .run = run_purges,
};
