/* The tables that a table is made from, at any depth.
 *
 * A typed list, or a view's SQL, says what must be there. What a job was seen to read promises
 * less: it may be a staging table that is empty or gone by now, and two jobs may feed each other's
 * tables. So such an upstream counts when it is stale, but its absence, or a cycle through it, is
 * no fault. */
#pragma once

#include "freshness/contract/evidence.h"

/* A lineage is followed through this many tables and no further. */
enum {
    LINEAGE_MAX_TABLES = 1000
};

/* Tables and views to look upstreams up in. */
typedef LIST_OF(const Evidence *) EvidenceList;

typedef struct {
    Identifier identifier;
    const char *name;          /* For messages. */
    const Evidence *evidence;  /* NULL if there is no such table or view. */
    bool is_direct;            /* Read by the root itself, or through views alone. */
    bool leads_back;           /* It is made from the root in turn, by a learned upstream. */
    const Evidence *needed_by; /* The first that needs it to exist and have data, or NULL. */
} Upstream;

typedef struct {
    LIST_OF(Upstream) upstreams; /* Each after its own upstreams, so the roots come first. */
    const char *cycle;           /* "a -> b -> a", or NULL. */
    bool leads_back;             /* The root is itself part of a cycle. */
    bool is_too_large;
} Lineage;

Lineage lineage_trace(Arena *arena, const Evidence *root, const EvidenceList *known);

/* Whether a table's upstreams are those that a job was seen to read. */
bool lineage_is_observed(const Evidence *evidence);

/* Whether it may read tables, and which is not known: its list is empty, or its SQL is not
 * understood. */
bool lineage_view_hides_tables(const Evidence *view);

/* The oldest of the direct upstreams' times, static tables aside. NO_TIME if one is not known. */
int64_t lineage_source_as_of_ms(const Lineage *lineage);
