/* A page of the contracts that the caller may see, worst first. */
#pragma once

#include "catalog/operations/scan.h"
#include "db/freshness/candidates.h"

typedef struct {
    const char *namespace_name; /* These three may be NULL. */
    const char *owner;
    const char *search; /* Words as typed, each of which must be in the dotted name. */
    unsigned statuses;
    unsigned healths;
    int64_t at_ms; /* NO_TIME for now. */
    /* A healthy table is wanted too, whatever `healths` says, if its orphans are due for removal.
     */
    bool takes_orphans;
    /* Not worst first, so that no table is missed whose status changes between two pages. */
    bool goes_by_name;
    Page page;
    BacklogOrder backlog_order;
} Selection;

#define SELECTION_OF_ALL \
    ((Selection){        \
        .statuses = ~0U, .healths = ~0U, .at_ms = NO_TIME, .backlog_order = BACKLOG_BY_NAME})

/* Gives what is kept of a table on the page. */
typedef Bytes ContractRenderer(Arena *arena, Identifier table, const Contract *contract);

typedef struct {
    SortedItems tables;
    const char *next_after; /* Where the next page starts, or NULL if this is the last. */
    /* Of every table that the namespace, the owner and the search pick, whatever its status. */
    StatusCounts counts;
    int64_t pending_count; /* Of those, the ones that are counted as `unknown` in a backlog. */
} Selected;

FALLIBLE Error *selection_run(Arena *arena, const Services *services, Db *db, const Actor *actor,
                              const Selection *selection, ContractRenderer *render, Selected *out);

/* Adds the words of a search, in the form that the database looks for. `text` may be NULL. */
FALLIBLE Error *search_words(Arena *arena, const char *text, TextList *out);
