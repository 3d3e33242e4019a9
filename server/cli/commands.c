#include "cli/commands.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "cli/completion.h"
#include "cli/help.h"
#include "cli/manual.h"
#include "cli/remote.h"
#include "cli/terminal.h"

enum {
    EXIT_USAGE = 2
};

static const Command *const commands[] = {
    &serve_command,   &status_command,     &check_command,
    &events_command,  &history_command,    &report_command,
    &policy_command,  &partitions_command, &lineage_command,
    &webhook_command, &silence_command,    &maintenance_command,
    &undrop_command,  &purges_command,     &import_command,
    &login_command,   &logout_command,     &client_command,
    &grant_command,   &revoke_command,     &grants_command,
    &audit_command,   &backup_command,     &restore_command,
    &recover_command, &completion_command, NULL,
};

static int print(const char *text)
{
    return fputs(text, stdout) >= 0 && fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int fail(Arena *arena, const Error *error, const Command *command)
{
    terminal_note(arena, "%s", error->message);
    if (command->is_gate) {
        return error->kind == ERROR_STALE_TABLE ? EXIT_FAILURE : EXIT_USAGE;
    }
    return error->kind == ERROR_BAD_REQUEST ? EXIT_USAGE : EXIT_FAILURE;
}

static int fail_usage(Arena *arena, const Error *error, const Command *command)
{
    terminal_note(arena, "%s", error->message);
    (void)fprintf(stderr, "See \"freshberg %s%s--help\".\n", command ? command->name : "",
                  command ? " " : "");
    return EXIT_USAGE;
}

static bool is_help_flag(const char *argument)
{
    return text_equal(argument, "--help") || text_equal(argument, "-h");
}

static bool asks_for_help(const TextList *arguments)
{
    LIST_EACH (argument, arguments) {
        if (is_help_flag(*argument) || text_equal(*argument, "--")) {
            return is_help_flag(*argument);
        }
    }
    return false;
}

static Error *find_command(Arena *arena, const char *name, const Command **out)
{
    TextList names = {0};
    for (const Command *const *command = commands; *command; command++) {
        if (text_equal((*command)->name, name)) {
            *out = *command;
            return NULL;
        }
        LIST_PUSH(arena, &names, (*command)->name);
    }
    const char *choices = text_join(arena, &names, ", ");
    LIST_PUSH(arena, &names, "--help");
    LIST_PUSH(arena, &names, "--version");
    name = arena_text(arena, (Bytes){name, strcspn(name, "=")});
    const char *nearest = text_nearest(name, &names, true);
    if (nearest) {
        return BAD_REQUEST(arena, "unknown command \"%s\"; did you mean %s?", name, nearest);
    }
    return BAD_REQUEST(arena, "unknown command \"%s\"; start with one of: %s", name, choices);
}

static int run_command(Arena *arena, const Command *command, const TextList *arguments)
{
    void *options = arena_alloc(arena, 1, command->options_size);
    Error *error = settings_parse(arena, command->settings, arguments, options);
    if (error) {
        return fail_usage(arena, error, command);
    }
    settings_warn_of_typos(command->settings);
    error = command->run(arena, options);
    /* What was printed may yet fail to be written. */
    error = error ? error : terminal_show(&(Buffer){.arena = arena});
    return error ? fail(arena, error, command) : EXIT_SUCCESS;
}

int commands_run(Arena *arena, const TextList *typed)
{
    TextList ordered = remote_command_first(arena, typed);
    const TextList *arguments = &ordered;
    if (arguments->count == 0) {
        (void)fputs(help_overview(arena, commands), stderr);
        return EXIT_USAGE;
    }
    const char *first = arguments->items[0];
    TextList rest = {.items = arguments->items + 1, .count = arguments->count - 1};
    if (text_equal(first, "--version") || text_equal(first, "version")) {
        return print("freshberg " FRESHBERG_VERSION "\n");
    }
    if (text_equal(first, "--manual-page")) {
        return print(manual_page(arena, commands));
    }
    if (text_equal(first, COMPLETE_FLAG)) {
        return print(completion_offers(arena, commands, &rest));
    }
    bool starts_with_help = is_help_flag(first) || text_equal(first, "help");
    if (starts_with_help && rest.count == 0) {
        return print(help_overview(arena, commands));
    }
    const Command *command = NULL;
    Error *error = find_command(arena, starts_with_help ? rest.items[0] : first, &command);
    if (error) {
        return fail_usage(arena, error, NULL);
    }
    if (starts_with_help || asks_for_help(&rest)) {
        return print(help_for_command(arena, command));
    }
    return run_command(arena, command, &rest);
}
