#pragma once

#include "cli/commands.h"

/* freshberg(1), in roff. `commands` ends with NULL. */
const char *manual_page(Arena *arena, const Command *const *commands);
