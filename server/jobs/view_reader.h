/* Reads the SQL of stored views that no change has read as this server would: those of earlier
 * releases, and all of them once the engines' names for the catalog have been set anew. */
#pragma once

#include "jobs/context.h"
#include "jobs/worker.h"

typedef struct {
    JobContext job;
    int64_t after_id;
    bool has_failed; /* In this pass. */
    /* After that it leaves alone what another server has read, or two with different settings would
     * take turns for ever. */
    bool has_passed;
} ViewReader;

WorkerTurn view_reader_turn;
