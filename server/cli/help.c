#include "cli/help.h"

#include "base/buffer.h"
#include "base/text.h"

enum {
    HELP_COLUMN = 30,
    LINE_WIDTH = 80,
};

const HelpEntry help_program_flags[] = {
    {"--help", "Show this help or, after a command, its flags."},
    {"--version", "Show the version."},
    {"--manual-page", "Print the manual page, in roff."},
    {0},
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
    for (const HelpEntry *flag = help_program_flags; flag->label; flag++) {
        add_entry(&help, flag->label, flag->text);
    }
    return buffer_text(&help);
}

static void add_entries(Buffer *help, const char *title, const HelpEntries *entries)
{
    if (entries->count > 0) {
        buffer_printf(help, "\n%s:\n", title);
    }
    LIST_EACH (entry, entries) {
        add_entry(help, entry->label, entry->text);
    }
}

static void describe_flag(Arena *arena, const Setting *setting, HelpEntries *flags)
{
    const char *label = setting->type == SETTING_SWITCH
                            ? arena_printf(arena, "--%s", setting->name)
                            : arena_printf(arena, "--%s %s", setting->name, setting->placeholder);
    const char *text = arena_printf(
        arena, "%s%s%s%s", setting->help, setting->is_required ? " Required." : "",
        setting->type == SETTING_LIST ? " May be repeated." : "",
        setting->fallback ? arena_printf(arena, " Default: %s", setting->fallback) : "");
    LIST_PUSH(arena, flags, (HelpEntry){label, text});
    if (setting->is_secret) {
        LIST_PUSH(arena, flags,
                  (HelpEntry){arena_printf(arena, "--%s-file FILE", setting->name),
                              "The same, read from a file."});
    }
}

CommandHelp help_describe(Arena *arena, const Command *command)
{
    CommandHelp help = {0};
    Buffer usage = {.arena = arena};
    buffer_printf(&usage, "freshberg %s [FLAGS]", command->name);
    SETTINGS_EACH (setting, command->settings) {
        if (!setting->is_positional) {
            describe_flag(arena, setting, &help.flags);
            continue;
        }
        buffer_printf(&usage, setting->is_required ? " %s%s" : " [%s%s]", setting->placeholder,
                      setting->type == SETTING_LIST ? "..." : "");
        LIST_PUSH(arena, &help.arguments, (HelpEntry){setting->placeholder, setting->help});
    }
    if (command->examples) {
        help.examples = text_split(arena, command->examples, '\n');
    }
    help.usage = buffer_text(&usage);
    return help;
}

const char *help_for_command(Arena *arena, const Command *command)
{
    CommandHelp parts = help_describe(arena, command);
    Buffer help = {.arena = arena};
    buffer_printf(&help, "%s\n\nUsage: %s\n", command->summary, parts.usage);
    if (command->details) {
        buffer_printf(&help, "\n%s\n", command->details);
    }
    add_entries(&help, "Arguments", &parts.arguments);
    add_entries(&help, "Flags", &parts.flags);
    LIST_EACH (example, &parts.examples) {
        buffer_printf(&help, "%s  %s\n", example == parts.examples.items ? "\nExamples:\n" : "",
                      *example);
    }
    buffer_add_text(&help, "\n" HELP_VARIABLES);
    return buffer_text(&help);
}
