/* `freshberg policy`. */
#include "base/text.h"
#include "cli/commands.h"
#include "cli/commands/policy_file.h"
#include "cli/figures.h"
#include "cli/names.h"
#include "cli/remote.h"
#include "cli/terminal.h"
#include "freshness/policy/policy_keys.h"

#define ACTIONS "show set unset suggest export apply"

/* In the order of ACTIONS. */
typedef enum {
    ACTION_SHOW,
    ACTION_SET,
    ACTION_UNSET,
    ACTION_SUGGEST,
    ACTION_EXPORT,
    ACTION_APPLY,
} Action;

typedef struct {
    Remote remote;
    const char *action;
    const char *name;
    TextList words;
    const char *namespace_name;
    bool is_dry_run;
    bool prunes;
} PolicyOptions;

static const Setting settings[] = {
    {.name = "action",
     .placeholder = "ACTION",
     .help = "show, which is the default, set, unset, suggest, export or apply.",
     .choices = ACTIONS,
     .name_kinds = NAME_TABLE | NAME_NAMESPACE,
     .is_positional = true,
     .offset = offsetof(PolicyOptions, action)},
    {.name = "name",
     .placeholder = "NAME",
     .help = "A table, or a namespace, whose tables inherit from it. For apply, a file.",
     .name_kinds = NAME_TABLE | NAME_NAMESPACE,
     .is_positional = true,
     .offset = offsetof(PolicyOptions, name)},
    {.name = "settings",
     .placeholder = "SETTING",
     .help = "KEY=VALUE to set, or KEY to unset.",
     .list_choices = policy_key_names,
     .type = SETTING_LIST,
     .is_positional = true,
     .offset = offsetof(PolicyOptions, words)},
    {.name = "dry-run",
     .help = "With apply: only show the difference, and which tables would change status.",
     .type = SETTING_SWITCH,
     .offset = offsetof(PolicyOptions, is_dry_run)},
    {.name = "prune",
     .help = "With apply: also remove the entries that the file does not have.",
     .type = SETTING_SWITCH,
     .offset = offsetof(PolicyOptions, prunes)},
    {.name = "namespace",
     .placeholder = "NAMESPACE",
     .help = "With export and apply: keep to this namespace and those under it.",
     .name_kinds = NAME_NAMESPACE,
     .offset = offsetof(PolicyOptions, namespace_name)},
    REMOTE_SETTINGS,
    {0},
};

/* The action may be left out, or follow the name. */
static Error *read_action(Arena *arena, const PolicyOptions *options, Action *out,
                          const char **out_name)
{
    size_t choice = ACTION_SHOW;
    Error *error =
        options->action ? settings_choose(arena, ACTIONS, options->action, &choice) : NULL;
    *out_name = error ? options->action : options->name;
    if (error && !options->name) {
        choice = ACTION_SHOW;
    } else if (error && strchr(options->name, '=')) {
        return BAD_REQUEST(arena, "to change a policy, write: freshberg policy set NAME KEY=VALUE");
    } else if (error && settings_choose(arena, ACTIONS, options->name, &choice)) {
        return error;
    }
    *out = (Action)choice;
    const char *word = text_split(arena, ACTIONS, ' ').items[choice];
    if ((*out == ACTION_SET || *out == ACTION_UNSET) && (options->is_dry_run || options->prunes)) {
        return BAD_REQUEST(arena, "--%s goes only with apply, and not with %s",
                           options->prunes ? "prune" : "dry-run", word);
    }
    if (!*out_name && *out != ACTION_EXPORT) {
        return *out == ACTION_APPLY
                   ? BAD_REQUEST(arena, "give the file to apply, or - for standard input")
                   : BAD_REQUEST(arena, "NAME is missing: give a table or a namespace");
    }
    if (*out != ACTION_SET && *out != ACTION_UNSET) {
        return options->words.count == 0 ? NULL : BAD_REQUEST(arena, "%s takes only a name", word);
    }
    return options->words.count > 0
               ? NULL
               : BAD_REQUEST(arena, "give at least one %s",
                             *out == ACTION_SET ? "KEY=VALUE, such as stale-after=5m" : "KEY");
}

static const char *bare_key(Arena *arena, const char *typed)
{
    const char *key = text_trim(arena, typed);
    return figure_or(text_after(key, POLICY_PREFIX), key);
}

/* Whether the two are halves of `key = value`. */
static bool belong_together(const char *first, const char *second)
{
    const char *sign = strchr(first, '=');
    return sign ? sign[1] == '\0' && !strchr(second, '=') : second[0] == '=';
}

/* `key=value`, also with spaces around the sign, or a lone `key value`. */
static Error *read_assignments(Arena *arena, const TextList *words, json_t *changes)
{
    if (words->count == 2 && !strchr(text_join(arena, words, ""), '=')) {
        json_put_string(changes, bare_key(arena, words->items[0]), words->items[1]);
        return NULL;
    }
    for (size_t next = 0; next < words->count;) {
        const char *text = words->items[next++];
        while (next < words->count && belong_together(text, words->items[next])) {
            text = arena_printf(arena, "%s%s", text, words->items[next++]);
        }
        const char *sign = strchr(text, '=');
        if (!sign) {
            return BAD_REQUEST(arena, "\"%s\" is not KEY=VALUE; quote a value that has spaces",
                               text_shorten(arena, text, 80));
        }
        const char *key = bare_key(arena, arena_text(arena, (Bytes){text, (size_t)(sign - text)}));
        json_put_string(changes, key, text_trim_lines(arena, sign + 1));
    }
    return NULL;
}

static const char *origin_of(Arena *arena, Name name)
{
    return name.kind == NAME_TABLE
               ? "table"
               : arena_printf(arena, "namespace:%s", namespace_display(arena, name.key));
}

/* A namespace's is what it sets itself, in the shape of a table's. */
static Error *fetch_policy(Arena *arena, RestClient *client, Name name, json_t **out)
{
    if (name.kind == NAME_TABLE) {
        return remote_get(arena, client, name_path(arena, name, "/freshness/policy"), out);
    }
    json_t *answer;
    TRY(remote_get(arena, client, name_path(arena, name, ""), &answer));
    json_t *policy = JSON_OBJECT_IN(arena);
    const char *key;
    json_t *value;
    json_object_foreach (field_get(answer, "properties"), key, value) {
        if (text_after(key, POLICY_PREFIX)) {
            json_t *setting = JSON_OBJECT_IN(arena);
            json_put(setting, "value", value);
            json_put_string(setting, "from", origin_of(arena, name));
            json_put(policy, text_after(key, POLICY_PREFIX), setting);
        }
    }
    *out = JSON_OBJECT_IN(arena);
    json_put(*out, "policy", policy);
    return NULL;
}

/* The server removes an absent key without a word, which would hide a typo or an inherited value.
 */
static Error *check_is_set(Arena *arena, Name name, json_t *answer, const char *key)
{
    json_t *policy = field_get(answer, "policy");
    const char *origin = figure_text(field_get(policy, key), "from");
    const char *problems = figure_or(figure_words(arena, answer, "problems"), "");
    if (text_equal(origin, origin_of(arena, name)) ||
        field_get(field_get(answer, "overridden"), key) ||
        text_equal(origin, POLICY_FROM_PREDECESSOR) ||
        strstr(problems, arena_printf(arena, POLICY_PREFIX "%s ", key)) ||
        strstr(problems, arena_printf(arena, "property \"" POLICY_PREFIX "%s\"", key)) ||
        strstr(problems, arena_printf(arena, "property \"%s\"", key))) {
        return NULL;
    }
    TextList keys = {0};
    const char *other;
    json_t *setting;
    json_object_foreach (policy, other, setting) {
        LIST_PUSH(arena, &keys, other);
    }
    const char *nearest = text_nearest(key, &keys, true);
    const char *hint = text_equal(origin, POLICY_FROM_FILE)
                           ? "; a policy file does, so take it out there"
                       : origin  ? arena_printf(arena, "; it inherits that from %s", origin)
                       : nearest ? arena_printf(arena, "; did you mean %s?", nearest)
                                 : "";
    return error_new(arena, ERROR_NO_SUCH_OBJECT, "%s does not set \"%s\"%s",
                     name_described(arena, name), text_shorten(arena, key, 80), hint);
}

static Error *read_removals(Arena *arena, RestClient *client, Name name, const TextList *words,
                            json_t *changes)
{
    json_t *before;
    TRY(fetch_policy(arena, client, name, &before));
    LIST_EACH (word, words) {
        TRY(check_is_set(arena, name, before, bare_key(arena, *word)));
        json_put(changes, bare_key(arena, *word), json_null());
    }
    return NULL;
}

static Error *send_changes(Arena *arena, RestClient *client, Name name, json_t *changes)
{
    RestReply reply;
    if (name.kind == NAME_TABLE) {
        return remote_call(arena, client, "PUT", name_path(arena, name, "/freshness/policy"),
                           changes, &reply);
    }
    json_t *updates;
    TextList keys;
    TRY(policy_read_request(arena, changes, &updates, &keys));
    json_t *removals = JSON_ARRAY_IN(arena);
    LIST_EACH (key, &keys) {
        json_push_string(removals, *key);
    }
    json_t *body = JSON_OBJECT_IN(arena);
    json_put(body, "updates", updates);
    json_put(body, "removals", removals);
    return remote_call(arena, client, "POST", name_path(arena, name, "/properties"), body, &reply);
}

static void write_policy(Buffer *page, Name name, json_t *answer)
{
    Arena *arena = page->arena;
    TerminalRows rows = {0};
    TERMINAL_ROW(arena, &rows, "KEY", "VALUE", "FROM");
    const char *key;
    json_t *value;
    bool has_predecessor = false;
    json_object_foreach (field_get(answer, "policy"), key, value) {
        has_predecessor |= text_equal(figure_text(value, "from"), POLICY_FROM_PREDECESSOR);
        TextList lines =
            text_split(arena, text_trim_lines(arena, field_string_or(value, "value", "")), '\n');
        TERMINAL_ROW(arena, &rows, key, text_join(arena, &lines, ", "), figure_text(value, "from"));
    }
    if (rows.count > 1) {
        terminal_write_rows(page, &rows);
    } else if (name.kind == NAME_TABLE) {
        terminal_write_line(page, "No policy applies to %s.", name_described(arena, name));
    } else {
        terminal_write_line(page, "No policy that you may read is set on %s itself.",
                            name_described(arena, name));
    }
    if (has_predecessor) {
        terminal_write_line(page, "The predecessor is the table that had this name before.");
    }
    json_object_foreach (field_get(answer, "overridden"), key, value) {
        terminal_write_line(page, "A policy file overrides the table's own %s of %s.", key,
                            figure_or(json_string_value(value), "?"));
    }
    const char *learned = figure_duration(arena, answer, "learned-limit-ms");
    if (learned) {
        terminal_write_line(page, "With no limit set, it is late after %s, by its past commits.",
                            learned);
    }
    size_t index;
    json_array_foreach (field_get(answer, "problems"), index, value) {
        terminal_write_line(page, "Ignored: %s", figure_or(json_string_value(value), "?"));
    }
}

static Error *fetch_suggestions(Arena *arena, RestClient *client, Name name, json_t **out)
{
    if (name.kind == NAME_NAMESPACE) {
        const char *path =
            remote_with_parameter(arena, "/freshness/suggestions", "namespace", name.key);
        return remote_list(arena, client, path, "tables", INT64_MAX, out);
    }
    json_t *one;
    TRY(remote_get(arena, client, name_path(arena, name, "/freshness/suggestion"), &one));
    *out = JSON_OBJECT_IN(arena);
    json_put(*out, "tables", JSON_ARRAY_IN(arena));
    json_push(field_get(*out, "tables"), one);
    return NULL;
}

static Error *suggest(Arena *arena, const Remote *remote, RestClient *client, Name name)
{
    json_t *answer;
    TRY(fetch_suggestions(arena, client, name, &answer));
    if (remote_print_json(arena, remote, answer)) {
        return NULL;
    }
    TextList lines = {0};
    LIST_PUSH(arena, &lines, "tables:");
    size_t index;
    json_t *table;
    json_array_foreach (field_get(answer, "tables"), index, table) {
        TextList entry = text_split(
            arena, text_strip_trailing(arena, field_string_or(table, "yaml", ""), '\n'), '\n');
        LIST_EACH (line, &entry) {
            LIST_PUSH(arena, &lines, *line);
        }
    }
    return terminal_show_exactly(arena, &lines, "\n");
}

static Error *run_with_file(Arena *arena, const PolicyOptions *options, Action action,
                            const char *typed)
{
    ConfigEntry file;
    TRY(action == ACTION_APPLY ? policy_file_load(arena, typed, &file) : NULL);
    RestClient *client;
    TRY(remote_connect(arena, &options->remote.server, &client));
    const char *scope = action == ACTION_EXPORT && typed ? typed : options->namespace_name;
    Name name = {0};
    TRY(scope ? name_find(arena, client, scope, NAME_NAMESPACE, &name) : NULL);
    return action == ACTION_EXPORT ? policy_export(arena, &options->remote, client, name.key)
                                   : policy_apply(arena, &options->remote, client,
                                                  &(ApplyOptions){&file, name.key, options->prunes,
                                                                  options->is_dry_run});
}

static Error *run(Arena *arena, const void *given)
{
    const PolicyOptions *options = given;
    Action action;
    const char *typed;
    TRY(read_action(arena, options, &action, &typed));
    if (action == ACTION_EXPORT || action == ACTION_APPLY) {
        return run_with_file(arena, options, action, typed);
    }
    json_t *changes = JSON_OBJECT_IN(arena);
    TRY(action == ACTION_SET ? read_assignments(arena, &options->words, changes) : NULL);
    RestClient *client;
    TRY(remote_connect(arena, &options->remote.server, &client));
    Name name;
    TRY(name_find(arena, client, typed, NAME_TABLE | NAME_NAMESPACE, &name));
    if (action == ACTION_SUGGEST) {
        return suggest(arena, &options->remote, client, name);
    }
    TRY(action == ACTION_UNSET ? read_removals(arena, client, name, &options->words, changes)
                               : NULL);
    TRY(action == ACTION_SHOW ? NULL : send_changes(arena, client, name, changes));
    json_t *answer;
    TRY(fetch_policy(arena, client, name, &answer));
    if (remote_print_json(arena, &options->remote, answer)) {
        return NULL;
    }
    Buffer page = {.arena = arena};
    write_policy(&page, name, answer);
    return terminal_show(&page);
}

const Command policy_command = {
    .name = "policy",
    .summary = "Show, change or propose what a table promises.",
    .details = "show, set and unset end by showing a table's settings in force, and where each\n"
               "comes from. For a namespace they show only what the namespace itself sets.\n"
               "suggest changes nothing: it prints a file of policies, in YAML, with a limit for\n"
               "each table, the reason for it, and how often it would have alerted. export\n"
               "prints such a file of what is set now. apply makes each entry as the file has it,\n"
               "all or nothing.",
    .examples = "freshberg policy sales.orders\n"
                "freshberg policy set sales.orders stale-after=5m owner=checkout-team\n"
                "freshberg policy set sales 'deadline=0 6 * * *'\n"
                "freshberg policy unset sales.orders stale-after\n"
                "freshberg policy suggest sales > policies.yaml\n"
                "freshberg policy export > policies.yaml\n"
                "freshberg policy apply policies.yaml --dry-run --prune",
    .settings = settings,
    .options_size = sizeof(PolicyOptions),
    .run = run,
};
