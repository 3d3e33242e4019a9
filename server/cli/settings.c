#include "cli/settings.h"

#include "base/system/files.h"
#include "base/system/log.h"
#include "base/text.h"
#include "base/time/duration.h"

#define VARIABLE_PREFIX "FRESHBERG_"

extern char **environ;

/* A value for a setting, and where it came from. */
typedef struct {
    const Setting *setting;
    const char *source; /* The flag or variable, for messages. */
    const char *text;
    bool is_file;   /* `text` names the file that holds the value. */
    bool is_quoted; /* By itself, or as part of a list. */
} Given;

typedef LIST_OF(Given) GivenList;

typedef struct {
    Arena *arena;
    const Setting *settings;
    const TextList *arguments;
    size_t next;
    GivenList given;
    bool has_variables;
    GivenList in_file;
} Scanner;

static const char *flag_name(Arena *arena, const Setting *setting, bool is_file)
{
    return arena_printf(arena, "--%s%s", setting->name, is_file ? "-file" : "");
}

static const char *variable_name(Arena *arena, const Setting *setting, bool is_file)
{
    char *name = arena_printf(arena, VARIABLE_PREFIX "%s", flag_name(arena, setting, is_file) + 2);
    for (char *at = name; *at; at++) {
        if (*at == '-') {
            *at = '_';
        } else if (*at >= 'a' && *at <= 'z') {
            *at = (char)(*at - 'a' + 'A');
        }
    }
    return name;
}

static TextList all_names(Arena *arena, const Setting *settings,
                          const char *(*name_of)(Arena *, const Setting *, bool))
{
    TextList names = {0};
    SETTINGS_EACH (setting, settings) {
        if (!setting->is_positional) {
            LIST_PUSH(arena, &names, name_of(arena, setting, false));
        }
        if (setting->is_secret) {
            LIST_PUSH(arena, &names, name_of(arena, setting, true));
        }
    }
    return names;
}

/* Shows nothing after `=` or `://`, where a mistyped argument may hold a secret. */
static Error *unknown_argument(const Scanner *scanner, const char *kind, const char *argument)
{
    Arena *arena = scanner->arena;
    const char *authority = strstr(argument, "://");
    size_t size = strcspn(argument, "=");
    bool is_url = authority && (size_t)(authority - argument) < size;
    const char *shown =
        is_url ? arena_printf(arena, "%.*s://...", (int)(authority - argument), argument)
               : arena_text(arena, (Bytes){argument, size});
    TextList flags = all_names(arena, scanner->settings, flag_name);
    LIST_PUSH(arena, &flags, "--help");
    const char *nearest = text_nearest(shown, &flags, true);
    return BAD_REQUEST(arena, "%s \"%s\"%s", kind, text_shorten(arena, shown, 80),
                       nearest ? arena_printf(arena, "; did you mean %s?", nearest) : "");
}

const Setting *settings_find_flag(Arena *arena, const Setting *settings, const char *argument,
                                  bool *out_is_file)
{
    const char *flag = arena_text(arena, (Bytes){argument, strcspn(argument, "=")});
    SETTINGS_EACH (setting, settings) {
        *out_is_file = setting->is_secret && text_equal(flag, flag_name(arena, setting, true));
        if (*out_is_file ||
            (!setting->is_positional && text_equal(flag, flag_name(arena, setting, false)))) {
            return setting;
        }
    }
    return NULL;
}

static Error *scan_flag(Scanner *scanner, const char *argument)
{
    Arena *arena = scanner->arena;
    size_t name_size = strcspn(argument, "=");
    Given given = {.source = arena_text(arena, (Bytes){argument, name_size})};
    given.setting = settings_find_flag(arena, scanner->settings, argument, &given.is_file);
    if (!given.setting) {
        return unknown_argument(scanner, "unknown flag", argument);
    }
    const TextList *arguments = scanner->arguments;
    if (argument[name_size]) {
        given.text = argument + name_size + 1;
    } else if (given.setting->type == SETTING_SWITCH) {
        given.text = "true";
    } else if (scanner->next < arguments->count &&
               !text_after(arguments->items[scanner->next], "--")) {
        given.text = arguments->items[scanner->next++];
    } else {
        return BAD_REQUEST(arena, "%s needs a value: %s %s", given.source, given.source,
                           given.is_file ? "FILE" : given.setting->placeholder);
    }
    LIST_PUSH(arena, &scanner->given, given);
    return NULL;
}

static GivenList given_for(Arena *arena, const GivenList *all, const Setting *setting)
{
    GivenList found = {0};
    LIST_EACH (given, all) {
        if (given->setting == setting) {
            LIST_PUSH(arena, &found, *given);
        }
    }
    return found;
}

static GivenList given_as_arguments(const Scanner *scanner, const Setting *setting)
{
    return given_for(scanner->arena, &scanner->given, setting);
}

static Error *scan_positional(Scanner *scanner, const char *argument)
{
    SETTINGS_EACH (setting, scanner->settings) {
        if (setting->is_positional &&
            (setting->type == SETTING_LIST || given_as_arguments(scanner, setting).count == 0)) {
            LIST_PUSH(scanner->arena, &scanner->given,
                      (Given){setting, setting->placeholder, argument, false, false});
            return NULL;
        }
    }
    return unknown_argument(scanner, "unexpected argument", argument);
}

static Error *scan_arguments(Scanner *scanner)
{
    bool takes_flags = true;
    while (scanner->next < scanner->arguments->count) {
        const char *argument = scanner->arguments->items[scanner->next++];
        if (takes_flags && text_equal(argument, "--")) {
            takes_flags = false;
        } else if (takes_flags && argument[0] == '-' && argument[1]) {
            TRY(scan_flag(scanner, argument));
        } else {
            TRY(scan_positional(scanner, argument));
        }
    }
    return NULL;
}

static bool keeps_quotes(const Setting *setting)
{
    return setting->keeps_quotes || setting->name_kinds || setting->is_positional;
}

/* `docker --env-file` and Kubernetes' `args` pass on the quotes that a shell would have removed.
 * In the name of a table or a namespace they are SQL's, and stay. */
static const char *without_quotes(Arena *arena, const Setting *setting, const char *text)
{
    if (!keeps_quotes(setting)) {
        return text_unquote(arena, text);
    }
    return setting->type == SETTING_LIST ? text_trim_lines(arena, text) : text_trim(arena, text);
}

/* A list's items have commas or line breaks between them. */
static TextList list_items(Arena *arena, const Setting *setting, const char *value)
{
    TextList lines = text_split(arena, value, '\n');
    return text_split(arena, without_quotes(arena, setting, text_join(arena, &lines, ",")), ',');
}

static bool has_quotes(Arena *arena, const char *text)
{
    return !text_equal(text_unquote(arena, text), text_trim(arena, text));
}

static void add_variable(Arena *arena, const Setting *setting, bool is_file, GivenList *found)
{
    const char *name = variable_name(arena, setting, is_file);
    const char *value = environment_get(name);
    if (!value) {
        return;
    }
    TextList pieces = {0};
    if (setting->type == SETTING_LIST) {
        pieces = list_items(arena, setting, value);
    } else {
        LIST_PUSH(arena, &pieces, value);
    }
    LIST_EACH (piece, &pieces) {
        if (*without_quotes(arena, setting, *piece)) {
            bool is_quoted = has_quotes(arena, value) || has_quotes(arena, *piece);
            LIST_PUSH(arena, found, (Given){setting, name, *piece, is_file, is_quoted});
        }
    }
}

static GivenList given_as_variables(Arena *arena, const Setting *setting)
{
    GivenList found = {0};
    add_variable(arena, setting, false, &found);
    if (setting->is_secret) {
        add_variable(arena, setting, true, &found);
    }
    return found;
}

/* A variable is easily left over from earlier work, and must not get in the way of what is new. */
static bool is_set_aside(const Scanner *scanner, const Setting *setting)
{
    SETTINGS_EACH (other, scanner->settings) {
        if (text_equal(other->name, setting->alternative)) {
            return given_as_arguments(scanner, other).count > 0 ||
                   (setting->yields && given_as_variables(scanner->arena, other).count > 0);
        }
    }
    return false;
}

/* The values from the first source that has any. */
static GivenList values_of(const Scanner *scanner, const Setting *setting)
{
    Arena *arena = scanner->arena;
    GivenList found = given_as_arguments(scanner, setting);
    if (found.count == 0 && scanner->has_variables && !setting->is_positional &&
        !is_set_aside(scanner, setting)) {
        found = given_as_variables(arena, setting);
    }
    if (found.count == 0) {
        found = given_for(arena, &scanner->in_file, setting);
    }
    if (found.count == 0 && setting->fallback) {
        LIST_PUSH(arena, &found, (Given){setting, "the default", setting->fallback, false, false});
    }
    return found;
}

static Error *read_number(Arena *arena, SettingType type, const char *text, int64_t *out)
{
    if (type == SETTING_SIZE) {
        return text_to_size(arena, text, out);
    }
    if (type == SETTING_DURATION) {
        return duration_parse(arena, text, out);
    }
    return text_to_int64(text, out) ? NULL : BAD_REQUEST(arena, "\"%s\" is no whole number", text);
}

static Error *read_bounded(Arena *arena, const Setting *setting, const char *text, int64_t *out)
{
    TRY(read_number(arena, setting->type, text, out));
    int64_t bound = 0;
    if (setting->least) {
        TRY(read_number(arena, setting->type, setting->least, &bound));
        if (*out < bound) {
            return BAD_REQUEST(arena, "\"%s\" is below the least value, %s", text, setting->least);
        }
    }
    if (setting->most) {
        TRY(read_number(arena, setting->type, setting->most, &bound));
        if (*out > bound) {
            return BAD_REQUEST(arena, "\"%s\" is above the greatest value, %s", text,
                               setting->most);
        }
    }
    return NULL;
}

static Error *store_value(Arena *arena, const Setting *setting, const char *text, void *field)
{
    switch (setting->type) {
    case SETTING_TEXT:
        *(const char **)field = text;
        return NULL;
    case SETTING_LIST:
        LIST_PUSH(arena, (TextList *)field, text);
        return NULL;
    case SETTING_SWITCH:
        return text_to_bool(arena, text, field);
    case SETTING_LOG_LEVEL:
        return log_set_level(text)
                   ? NULL
                   : BAD_REQUEST(arena, "\"%s\" is not one of debug, info, warn and error", text);
    case SETTING_CONFIG: {
        ConfigEntry *file = ARENA_NEW(arena, ConfigEntry);
        *(const ConfigEntry **)field = file;
        /* The file, `warehouses`, and a warehouse. */
        return config_file_read(arena, text, (ConfigLimits){MIB, 3, 20000}, file);
    }
    case SETTING_COUNT:
    case SETTING_SIZE:
    case SETTING_DURATION:
        return read_bounded(arena, setting, text, field);
    }
    BUG("unknown setting type");
}

/* `${NAME}` or `${NAME:-default}`. A generated secret may hold a bare `${`. */
static bool names_a_variable(const char *text)
{
    for (const char *at = strstr(text, "${"); at; at = strstr(at + 1, "${")) {
        const char *name = at + 2;
        const char *end = name;
        while (is_letter(*end) || *end == '_' || (end > name && is_digit(*end))) {
            end++;
        }
        if (end > name && strchr(end, '}') && strchr("}:-?", *end)) {
            return true;
        }
    }
    return false;
}

/* A file of variables is no shell script, and what a shell would have dealt with must not become
 * part of a path or a secret. Quotes around a value say that it is meant as it stands. */
static Error *refuse_shell_syntax(Arena *arena, const Given *given, const char *text)
{
    if (!text_after(given->source, VARIABLE_PREFIX) || keeps_quotes(given->setting) ||
        given->is_quoted) {
        return NULL;
    }
    bool is_secret = given->setting->is_secret && !given->is_file;
    const char *fault = NULL;
    if (strstr(text, " #")) {
        fault = "seems to end in a comment; put that on a line of its own";
    } else if (names_a_variable(text) || (!is_secret && *text == '$')) {
        fault = "names a variable that nothing has expanded; write it out";
    } else if (!is_secret && text_starts_quoted(text)) {
        fault = "starts with a quote that does not close at its end; remove that";
    }
    return fault ? BAD_REQUEST(arena, "the value %s, or put all of the value in quotes", fault)
                 : NULL;
}

static Error *apply_value(Arena *arena, const Given *given, void *options)
{
    const char *text = without_quotes(arena, given->setting, given->text);
    TRY(refuse_shell_syntax(arena, given, text));
    if (given->is_file && *text) {
        /* The message for a missing file quotes its name. */
        if (strstr(text, "://")) {
            return BAD_REQUEST(arena, "it takes the name of a file, not a URL");
        }
        const char *path = NULL;
        TRY(files_absolute_path(arena, text, &path));
        TRY(files_read_text(arena, path, &text));
        text = given->setting->type == SETTING_LIST ? text_trim_lines(arena, text)
                                                    : text_unquote(arena, text);
    }
    if (!utf8_is_valid(bytes_of(text)) && given->setting->is_positional) {
        return BAD_REQUEST(arena, "the value is not UTF-8");
    }
    /* An unset shell variable must not quietly select the default, such as another database. */
    if (!*text) {
        return BAD_REQUEST(arena, "the %s is empty", given->is_file ? "file" : "value");
    }
    return store_value(arena, given->setting, text, (char *)options + given->setting->offset);
}

static Error *apply_setting(const Scanner *scanner, const Setting *setting, void *options)
{
    Arena *arena = scanner->arena;
    GivenList values = values_of(scanner, setting);
    if (values.count == 0 && setting->is_required) {
        return BAD_REQUEST(arena, "%s is missing",
                           setting->is_positional ? setting->placeholder
                                                  : flag_name(arena, setting, false));
    }
    LIST_EACH (given, &values) {
        if (given->is_file != values.items[0].is_file) {
            return BAD_REQUEST(arena, "%s and %s are both set; keep one", values.items[0].source,
                               given->source);
        }
        TRY_IN(arena, apply_value(arena, given, options), "%s", given->source);
    }
    return NULL;
}

static Error *unknown_key(Arena *arena, const Setting *settings, const ConfigEntry *entry,
                          const char *section)
{
    TextList keys = all_names(arena, settings, flag_name);
    LIST_EACH (key, &keys) {
        *key += strlen("--");
    }
    if (section) {
        LIST_PUSH(arena, &keys, section);
    }
    const char *nearest = text_nearest(entry->key, &keys, true);
    /* What follows `=` or a colon with no space is the value, and may be a secret. */
    const char *shown = arena_text(arena, (Bytes){entry->key, strcspn(entry->key, "=:")});
    return BAD_REQUEST(arena, "%s: unknown key \"%s\"%s", entry->place,
                       text_shorten(arena, shown, 80),
                       nearest ? arena_printf(arena, "; did you mean %s?", nearest) : "");
}

/* The file is meant for version control. Of a database's URL only a password is secret. */
static bool holds_secret(const Given *given, const char *written)
{
    if (!given->setting->is_secret || given->is_file || strstr(written, "${")) {
        return false;
    }
    const char *user = strstr(written, "://");
    if (!text_equal(given->setting->placeholder, "URL") || strstr(written, "password")) {
        return true;
    }
    return user && strchr(user, '@') && memchr(user + 1, ':', (size_t)(strchr(user, '@') - user));
}

static bool is_relative_path(const Given *given)
{
    const char *kind = given->is_file ? "FILE" : given->setting->placeholder;
    bool is_path = text_equal(kind, "FILE") || text_equal(kind, "DIR") ||
                   (text_equal(kind, "URI") && !strchr(given->text, ':'));
    return is_path && *given->text && !strchr("/~", *given->text);
}

static Error *scan_entry(Scanner *scanner, const ConfigEntry *entry, Given given)
{
    Arena *arena = scanner->arena;
    bool is_list = given.setting->type == SETTING_LIST;
    if (entry->is_map || (entry->is_list && !is_list) || (!is_list && entry->values.count == 0)) {
        return BAD_REQUEST(arena, "it takes %s",
                           is_list ? "a value, or a list of them" : "one value");
    }
    LIST_EACH (written, &entry->values) {
        if (holds_secret(&given, *written)) {
            return BAD_REQUEST(arena,
                               "a secret does not belong in this file; write ${VARIABLE}, or "
                               "name a file with %s-file",
                               entry->key);
        }
        TRY(config_expand(arena, *written, &given.text));
        given.text = text_trim(arena, given.text);
        if (is_relative_path(&given)) {
            given.text = arena_printf(arena, "%s/%s", entry->folder, given.text);
        }
        LIST_PUSH(arena, &scanner->in_file, given);
    }
    return NULL;
}

static Error *scan_map(Scanner *scanner, const ConfigEntry *map, const char *section)
{
    Arena *arena = scanner->arena;
    LIST_EACH (entry, &map->entries) {
        if (text_equal(entry->key, section)) {
            continue;
        }
        Given given = {.source = arena_printf(arena, "%s: %s", entry->place, entry->key),
                       .is_quoted = true};
        given.setting = settings_find_flag(arena, scanner->settings,
                                           arena_printf(arena, "--%s", entry->key), &given.is_file);
        if (!given.setting || given.setting->type == SETTING_CONFIG || strchr(entry->key, '=')) {
            return unknown_key(arena, scanner->settings, entry, section);
        }
        TRY_IN(arena, scan_entry(scanner, entry, given), "%s", given.source);
    }
    return NULL;
}

/* A file of settings comes first in its table, and so is read before the settings that it holds. */
static Error *apply_all(Scanner *scanner, void *options)
{
    SETTINGS_EACH (setting, scanner->settings) {
        TRY(apply_setting(scanner, setting, options));
        if (setting->type == SETTING_CONFIG) {
            const ConfigEntry *const *file = (void *)((char *)options + setting->offset);
            TRY(*file ? scan_map(scanner, *file, setting->section) : NULL);
        }
    }
    return NULL;
}

Error *settings_parse(Arena *arena, const Setting *settings, const TextList *arguments,
                      void *options)
{
    Scanner scanner = {arena, settings, arguments, .has_variables = true};
    TRY(scan_arguments(&scanner));
    return apply_all(&scanner, options);
}

Error *settings_parse_map(Arena *arena, const Setting *settings, const ConfigEntry *map,
                          void *options)
{
    Scanner scanner = {.arena = arena, .settings = settings};
    TRY(scan_map(&scanner, map, NULL));
    return apply_all(&scanner, options);
}

Error *settings_choose(Arena *arena, const char *choices, const char *typed, size_t *out)
{
    TextList words = text_split(arena, choices, ' ');
    for (*out = 0; *out < words.count; (*out)++) {
        if (text_equal_ignoring_case(typed, words.items[*out])) {
            return NULL;
        }
    }
    const char *nearest = text_nearest(typed, &words, true);
    return BAD_REQUEST(arena, "\"%s\" is not one of %s%s", text_shorten(arena, typed, 40),
                       text_join(arena, &words, ", "),
                       nearest ? arena_printf(arena, "; did you mean %s?", nearest) : "");
}

/* Only a warning, and only for near misses: other commands and Kubernetes also set variables that
 * start with our name. */
void settings_warn_of_typos(const Setting *settings)
{
    SCRATCH_ARENA(arena);
    TextList known = all_names(arena, settings, variable_name);
    LIST_EACH (name, &known) {
        *name += strlen(VARIABLE_PREFIX);
    }
    for (char **entry = environ; *entry; entry++) {
        const char *name = arena_text(arena, (Bytes){*entry, strcspn(*entry, "=")});
        const char *rest = text_after(name, VARIABLE_PREFIX);
        const char *nearest = rest ? text_nearest(rest, &known, true) : NULL;
        if (nearest && !text_list_contains(&known, rest)) {
            LOG(LOG_WARN, "unknown variable ignored", LOG_TEXT("variable", name),
                LOG_TEXT("nearest", arena_printf(arena, VARIABLE_PREFIX "%s", nearest)));
        }
    }
}
