#include "cli/manual.h"

#include "base/buffer.h"
#include "cli/help.h"

static const char introduction[] =
    "Spark, Flink, Trino, DuckDB and PyIceberg use Freshberg like any other catalog.\n"
    "Every table response also carries a freshness contract: as of when the table speaks, how "
    "complete it is, whether it is in good shape, and whether that breaks its owner's promise.";

static const HelpEntry exit_codes[] = {
    {"0", "Success, or a clean stop on SIGTERM or SIGINT."},
    {"1", "A failure; the last message says why. For check: a condition does not hold."},
    {"2", "A mistake in an argument, flag or variable. For check: any error."},
    {0},
};

static const HelpEntry files[] = {
    {"/etc/freshberg/freshberg.env", "The variables of the systemd service."},
    {"/var/lib/freshberg", "The data folder of that service, and of root."},
    {"~/.local/share/freshberg", "The data folder of any other user."},
    {0},
};

/* Roff would take some characters for commands, and set others in a form that cannot be pasted. */
static void add_line(Buffer *page, const char *text)
{
    static const char *const escapes[128] = {
        ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['`'] = "\\(ga",
        ['~'] = "\\(ti", ['^'] = "\\(ha", ['"'] = "\\(dq"};
    for (const char *at = text; *at; at++) {
        size_t code = (unsigned char)*at;
        if (*at == '.' && (at == text || at[-1] == '\n')) {
            buffer_add_text(page, "\\&");
        }
        if (code < COUNT_OF(escapes) && escapes[code]) {
            buffer_add_text(page, escapes[code]);
        } else if (*at != '\n' || at[1]) {
            buffer_add_char(page, *at);
        }
    }
    buffer_add_char(page, '\n');
}

static void add_entry(Buffer *page, const HelpEntry *entry)
{
    buffer_add_text(page, ".TP\n.B ");
    add_line(page, entry->label);
    add_line(page, entry->text);
}

static void add_section(Buffer *page, const char *title, const HelpEntry *entries)
{
    buffer_printf(page, ".SH %s\n", title);
    for (; entries->label; entries++) {
        add_entry(page, entries);
    }
}

static void add_command(Buffer *page, const Command *command)
{
    CommandHelp help = help_describe(page->arena, command);
    buffer_add_text(page, ".SS ");
    add_line(page, help.usage);
    add_line(page, command->summary);
    if (command->details) {
        buffer_add_text(page, ".PP\n");
        add_line(page, command->details);
    }
    LIST_EACH (example, &help.examples) {
        buffer_add_text(page, example == help.examples.items ? ".IP\n" : ".br\n");
        add_line(page, *example);
    }
    LIST_EACH (entry, &help.arguments) {
        add_entry(page, entry);
    }
    LIST_EACH (entry, &help.flags) {
        add_entry(page, entry);
    }
}

const char *manual_page(Arena *arena, const Command *const *commands)
{
    Buffer page = {.arena = arena};
    buffer_add_text(&page, ".TH FRESHBERG 1 \"\" \"Freshberg " FRESHBERG_VERSION "\"\n.nh\n.ad l\n"
                           ".SH NAME\nfreshberg \\- an Apache Iceberg REST catalog that says how "
                           "fresh each table is\n.SH SYNOPSIS\n");
    for (const Command *const *command = commands; *command; command++) {
        buffer_add_text(&page, command == commands ? "" : ".br\n");
        add_line(&page, help_describe(arena, *command).usage);
    }
    buffer_add_text(&page, ".SH DESCRIPTION\n");
    add_line(&page, introduction);
    add_section(&page, "OPTIONS", help_program_flags);
    buffer_add_text(&page, ".SH COMMANDS\n");
    for (; *commands; commands++) {
        add_command(&page, *commands);
    }
    buffer_add_text(&page, ".SH ENVIRONMENT\n");
    add_line(&page, HELP_VARIABLES);
    add_line(&page, "Output has colour only on a terminal, and never if NO_COLOR is set.");
    add_section(&page, "EXIT STATUS", exit_codes);
    add_section(&page, "FILES", files);
    buffer_add_text(&page, ".SH SEE ALSO\nThe full manual is in share/doc/freshberg, under /usr or "
                           "wherever the program is installed.\n");
    return buffer_text(&page);
}
