/* Shell completion. The shells' scripts only pass the words on, so they never go out of date. */
#pragma once

#include "cli/commands.h"

#define COMPLETE_FLAG "--complete"
/* The only line of an answer that leaves it to the shell to offer files. */
#define COMPLETE_FILES ":files"

/* The words that could take the place of the last one, each on a line, with a tab before any
 * description. No word needs quoting. `commands` ends with NULL. */
const char *completion_offers(Arena *arena, const Command *const *commands, const TextList *words);
