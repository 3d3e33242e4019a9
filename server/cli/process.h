/* Signals and limits of a long-running process. */
#pragma once

#include "base/error.h"

typedef struct Process Process;

/* Ignores SIGPIPE, raises the open-file limit, and takes over SIGINT and SIGTERM until `arena`
 * ends. Call it before any other thread starts. */
FALLIBLE Error *process_prepare(Arena *arena, Process **out);

/* Marks start-up as done. Until then, and again after the first, a signal ends the process at
 * once. Call it before telling anyone that the server is up. */
void process_expect_stop(Process *process);
/* Blocks until that first signal, and gives its name. */
const char *process_wait_for_stop(Process *process);
