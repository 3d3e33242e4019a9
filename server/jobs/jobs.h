/* All the background work of a server. */
#pragma once

#include "catalog/alerts/send.h"
#include "catalog/read/watch.h"
#include "catalog/services.h"
#include "remote/trino.h"

typedef struct Jobs Jobs;

/* The threads are joined when `arena` ends. `trino` may be NULL. */
FALLIBLE Error *jobs_start(Arena *arena, const Services *services, Db *db, Watch *watch,
                           const Messenger *messenger, const Trino *trino, Jobs **out);

/* Asks them all to stop, without waiting. Cancelling what they may be blocked on comes next. */
void jobs_stop(Jobs *jobs);
