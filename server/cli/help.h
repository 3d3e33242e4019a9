#pragma once

#include "cli/commands.h"

#define HELP_VARIABLES                                                                \
    "Each flag is also a variable: --some-flag is FRESHBERG_SOME_FLAG, with commas\n" \
    "between repeated values. The flag wins.\n"

typedef struct {
    const char *label;
    const char *text;
} HelpEntry;

typedef LIST_OF(HelpEntry) HelpEntries;

/* What `--help` and the manual page both say of a command. */
typedef struct {
    const char *usage;
    HelpEntries arguments;
    HelpEntries flags;
    TextList examples;
} CommandHelp;

/* Those that need no command. It ends with a row that has no label. */
extern const HelpEntry help_program_flags[];

CommandHelp help_describe(Arena *arena, const Command *command);

/* `commands` ends with NULL. */
const char *help_overview(Arena *arena, const Command *const *commands);
const char *help_for_command(Arena *arena, const Command *command);
