/* Learning a table's upstreams from the runs that write it. */
#pragma once

#include "catalog/services.h"
#include "lineage/learned.h"
#include "lineage/run_event.h"

typedef struct {
    Identifier table;
    bool is_view;             /* Nothing was set: its SQL says what it reads. */
    bool is_typed;            /* Its own list stays in force. */
    IdentifierList upstreams; /* Those of this run. */
} RunOutput;

typedef struct {
    LIST_OF(RunOutput) outputs;
    LIST_OF(DatasetName) unmatched;
} RunOutcome;

/* Takes in one event. `host` and `warehouse` are as in a Matcher. Nothing is changed unless the
 * actor may write each output and monitor each input that is in this catalog. Sending an event
 * again does no harm. */
FALLIBLE Error *catalog_take_run_event(Arena *arena, const Services *services, Db *db,
                                       const Actor *actor, const RunEvent *event, const char *host,
                                       const char *warehouse, RunOutcome *out);
