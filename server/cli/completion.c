#include "cli/completion.h"

#include "base/text.h"
#include "base/time/timestamp.h"
#include "cli/help.h"
#include "cli/names.h"
#include "cli/remote.h"
#include "cli/terminal.h"

/* Someone is waiting at a prompt. */
#define PATIENCE_MS (2 * SECOND_MS)

typedef struct {
    Buffer lines;
    const char *kept;    /* The start of the word that is settled, such as `--require=fresh,`. */
    const char *partial; /* The rest. */
    TextList server_flags;
} Offers;

/* A shell puts an offer on the command line as it is, and anyone may have named a table. */
static bool is_inert(Arena *arena, const char *word)
{
    for (const char *at = word; *at; at++) {
        if (!is_letter(*at) && !is_digit(*at) && !strchr("_-.", *at) && (unsigned char)*at < 0x80) {
            return false;
        }
    }
    return text_equal(word, terminal_printable(arena, word)) &&
           text_equal(word, text_trim(arena, word));
}

static void offer(Offers *offers, const char *word, const char *description)
{
    if (text_after(word, offers->partial) && is_inert(offers->lines.arena, word)) {
        buffer_printf(&offers->lines, "%s%s%s%s\n", offers->kept, word, description ? "\t" : "",
                      description ? description : "");
    }
}

static Names dropped_names(Arena *arena, RestClient *client)
{
    Names names = {0};
    json_t *list;
    if (remote_list(arena, client, "/dropped", "dropped", INT64_MAX, &list)) {
        return names;
    }
    size_t index;
    json_t *entry;
    json_array_foreach (field_get(list, "dropped"), index, entry) {
        LIST_PUSH(arena, &names, (Name){NAME_DROPPED, name_key_in(arena, entry)});
    }
    return names;
}

static void offer_names(Arena *arena, Offers *offers, unsigned kinds)
{
    Remote remote = {.server = {.patience_ms = PATIENCE_MS, .tries_once = true}};
    RestClient *client;
    if (settings_parse(arena, remote_settings, &offers->server_flags, &remote) ||
        remote_connect(arena, &remote.server, &client)) {
        return;
    }
    Names names = kinds == NAME_DROPPED
                      ? dropped_names(arena, client)
                      : names_along(arena, client, offers->partial, kinds | NAME_NAMESPACE);
    LIST_EACH (name, &names) {
        const char *word = namespace_display(arena, name->key);
        /* The dot leads on to what the namespace holds. */
        if (name->kind == NAME_NAMESPACE && kinds != NAME_NAMESPACE) {
            word = arena_printf(arena, "%s.", word);
        }
        if (*word != '-' && !(text_equal(word, offers->partial) && text_ends_with(word, "."))) {
            offer(offers, word, NULL);
        }
    }
}

static void settle_through(Arena *arena, Offers *offers, const char *last)
{
    if (last) {
        offers->kept = arena_printf(arena, "%s%.*s", offers->kept,
                                    (int)(last + 1 - offers->partial), offers->partial);
        offers->partial = last + 1;
    }
}

static void offer_values(Arena *arena, Offers *offers, const Setting *setting, bool is_file)
{
    if (is_file || text_equal(setting->placeholder, "FILE") ||
        text_equal(setting->placeholder, "DIR")) {
        buffer_add_text(&offers->lines, COMPLETE_FILES "\n");
        return;
    }
    if (setting->type == SETTING_LIST && !setting->is_positional) {
        settle_through(arena, offers, strrchr(offers->partial, ','));
    }
    TextList choices = setting->list_choices ? setting->list_choices(arena)
                       : setting->choices    ? text_split(arena, setting->choices, ' ')
                                             : (TextList){0};
    LIST_EACH (choice, &choices) {
        offer(offers, *choice, NULL);
    }
    if (setting->name_kinds && offers->lines.size == 0) {
        offer_names(arena, offers, setting->name_kinds);
    }
}

static void offer_flags(Arena *arena, Offers *offers, const Command *command)
{
    CommandHelp help = help_describe(arena, command);
    LIST_EACH (flag, &help.flags) {
        offer(offers, arena_text(arena, (Bytes){flag->label, strcspn(flag->label, " ")}),
              flag->text);
    }
    offer(offers, "--help", "Show this command's help.");
}

static const Setting *positional_at(const Command *command, size_t place)
{
    SETTINGS_EACH (setting, command->settings) {
        if (setting->is_positional && (place-- == 0 || setting->type == SETTING_LIST)) {
            return setting;
        }
    }
    return NULL;
}

/* An argument that takes both choices and names is an action, which a name may stand in place of.
 */
static size_t places_taken(Arena *arena, const Setting *argument, const char *word)
{
    size_t choice;
    bool is_left_out = argument && argument->choices && argument->name_kinds &&
                       settings_choose(arena, argument->choices, word, &choice);
    return is_left_out ? 2 : 1;
}

/* `before` holds the words between the command and the cursor's. */
static void offer_arguments(Arena *arena, Offers *offers, const Command *command,
                            const TextList *before)
{
    size_t place = 0;
    bool is_file = false;
    for (size_t i = 0; i < before->count; i++) {
        const char *word = before->items[i];
        const Setting *flag = settings_find_flag(arena, command->settings, word, &is_file);
        bool takes_next = flag && flag->type != SETTING_SWITCH && !strchr(word, '=');
        if (takes_next && i + 1 == before->count) {
            offer_values(arena, offers, flag, is_file);
            return;
        }
        for (size_t part = 0; flag && part < remote_flag_size(arena, word); part++) {
            LIST_PUSH(arena, &offers->server_flags, before->items[i + part]);
        }
        place += *word == '-' ? 0 : places_taken(arena, positional_at(command, place), word);
        i += takes_next;
    }
    const char *sign = strchr(offers->partial, '=');
    const Setting *flag = settings_find_flag(arena, command->settings, offers->partial, &is_file);
    const Setting *argument = positional_at(command, place);
    if (flag && sign) {
        settle_through(arena, offers, sign);
        offer_values(arena, offers, flag, is_file);
    } else if (*offers->partial == '-' || !argument) {
        offer_flags(arena, offers, command);
    } else {
        offer_values(arena, offers, argument, false);
    }
}

/* Not every shell takes the quotes off a word before it passes it on. */
static const char *unquoted(Arena *arena, const char *word)
{
    Buffer plain = {.arena = arena};
    for (; *word; word++) {
        if (*word != '"' && *word != '\'') {
            buffer_add_char(&plain, *word);
        }
    }
    return buffer_text(&plain);
}

const char *completion_offers(Arena *arena, const Command *const *commands, const TextList *words)
{
    Offers offers = {.lines.arena = arena, .kept = "", .partial = ""};
    TextList before = {0};
    LIST_EACH (word, words) {
        offers.partial = unquoted(arena, *word);
        if (word + 1 < words->items + words->count) {
            LIST_PUSH(arena, &before, offers.partial);
        }
    }
    before = remote_command_first(arena, &before);
    const char *first = before.count > 0 ? before.items[0] : NULL;
    bool wants_command = !first || (before.count == 1 && text_equal(first, "help"));
    for (; *commands; commands++) {
        if (wants_command) {
            offer(&offers, (*commands)->name, (*commands)->summary);
        } else if (text_equal((*commands)->name, first)) {
            TextList rest = {.items = before.items + 1, .count = before.count - 1};
            offer_arguments(arena, &offers, *commands, &rest);
        }
    }
    for (const HelpEntry *flag = help_program_flags; !first && flag->label; flag++) {
        if (*offers.partial == '-') {
            offer(&offers, flag->label, flag->text);
        }
    }
    return buffer_text(&offers.lines);
}
