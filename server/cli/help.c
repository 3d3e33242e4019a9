#include "cli/help.h"

#include "base/buffer.h"
#include "base/text.h"

enum {
    HELP_COLUMN = 30,
    LINE_WIDTH = 80,
};

/* A label, and its text wrapped in a column beside it. */
static void add_entry(Buffer *help, const char *label, const char *text)
{
    buffer_printf(help, "  %s", label);
    size_t column = 2 + strlen(label);
    TextList words = text_split(help->arena, text, ' ');
    LIST_EACH (word, &words) {
        bool is_first = word == words.items;
        if (is_first ? column >= HELP_COLUMN - 1 : column + 1 + strlen(*word) > LINE_WIDTH) {
            buffer_add_char(help, '\n');
            column = 0;
        }
        size_t gap = column < HELP_COLUMN ? HELP_COLUMN - column : 1;
        buffer_printf(help, "%*s%s", (int)gap, "", *word);
        column += gap + strlen(*word);
    }
    buffer_add_char(help, '\n');
}

const char *help_overview(Arena *arena, const Command *const *commands)
{
    Buffer help = {.arena = arena};
    buffer_add_text(&help,
                    "Freshberg is an Apache Iceberg REST catalog that says how fresh each table "
                    "is.\n\nUsage: freshberg COMMAND [FLAGS]\n\nCommands:\n");
    for (; *commands; commands++) {
        add_entry(&help, (*commands)->name, (*commands)->summary);
    }
    buffer_add_text(&help, "\nFlags:\n");
    add_entry(&help, "--help", "Show this help or, after a command, its flags.");
    add_entry(&help, "--version", "Show the version.");
    return buffer_text(&help);
}

static void add_flag(Buffer *help, const Setting *setting)
{
    Arena *arena = help->arena;
    const char *label = setting->type == SETTING_SWITCH
                            ? arena_printf(arena, "--%s", setting->name)
                            : arena_printf(arena, "--%s %s", setting->name, setting->placeholder);
    add_entry(help, label,
              arena_printf(
                  arena, "%s%s%s%s", setting->help, setting->is_required ? " Required." : "",
                  setting->type == SETTING_LIST ? " May be repeated." : "",
                  setting->fallback ? arena_printf(arena, " Default: %s", setting->fallback) : ""));
    if (setting->is_secret) {
        add_entry(help, arena_printf(arena, "--%s-file FILE", setting->name),
                  "The same, read from a file.");
    }
}

const char *help_for_command(Arena *arena, const Command *command)
{
    Buffer usage = {.arena = arena};
    Buffer positionals = {.arena = arena};
    Buffer flags = {.arena = arena};
    SETTINGS_EACH (setting, command->settings) {
        if (!setting->is_positional) {
            add_flag(&flags, setting);
            continue;
        }
        buffer_printf(&usage, setting->is_required ? " %s%s" : " [%s%s]", setting->placeholder,
                      setting->type == SETTING_LIST ? "..." : "");
        add_entry(&positionals, setting->placeholder, setting->help);
    }
    return arena_printf(
        arena,
        "%s\n\nUsage: freshberg %s [FLAGS]%s\n%s%s\nFlags:\n%s\n"
        "Each flag is also a variable: --some-flag is FRESHBERG_SOME_FLAG, with commas\n"
        "between repeated values. The flag wins.\n",
        command->summary, command->name, buffer_text(&usage),
        positionals.size > 0 ? "\nArguments:\n" : "", buffer_text(&positionals),
        buffer_text(&flags));
}
