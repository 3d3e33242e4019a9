#pragma once

#include "cli/commands.h"

/* `commands` ends with NULL. */
const char *help_overview(Arena *arena, const Command *const *commands);
const char *help_for_command(Arena *arena, const Command *command);
