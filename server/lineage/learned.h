/* The upstreams that nobody typed, as a table's or a view's state keeps them. */
#pragma once

#include "base/json/record.h"
#include "iceberg/identifier.h"

/* Where an upstream comes from. */
#define ORIGIN_TYPED "typed"
#define ORIGIN_VIEW_SQL "view-sql"
#define ORIGIN_OPENLINEAGE "openlineage"
#define ORIGIN_DBT "dbt"

enum {
    LEARNED_MAX_UPSTREAMS = 100, /* Of one job, or of one view. */
    LEARNED_MAX_JOBS = 4,
};

/* What one job reads to write the table. A view's SQL counts as a job with no name. */
typedef struct {
    const char *origin;
    const char *name;
    int64_t at_ms; /* Its last run, to within a day. NO_TIME for a view. */
    IdentifierList upstreams;
    int64_t outside_count; /* Its inputs that are not in this catalog. */
    bool takes_turns;      /* It has run again after another job, so they share the table. */
} LearnedJob;

/* How old the input of one data commit was, as its run reported afterwards. */
typedef struct {
    int64_t committed_at_ms;
    int64_t source_as_of_ms;
} ReportedSource;

/* Earlier states share the lists, so they are replaced and never changed. */
typedef struct {
    LIST_OF(LearnedJob) jobs;        /* The latest first. */
    LIST_OF(ReportedSource) sources; /* Likewise. */
    int64_t view_key;                /* The `view_tables_key` of its SQL's reading, or 0. */
    const char *view_problem;        /* Why the view's tables are not known, or NULL. */
    bool is_denied; /* The problem is that whoever defined it may not see one of them. */
} Learned;

extern const RecordField learned_fields[];

bool identifiers_contain(const IdentifierList *list, Identifier identifier);
/* Unless it is there already. */
void identifiers_add(Arena *arena, IdentifierList *list, Identifier identifier);

/* Those of all the jobs, without `own_name`: a table that reads itself is not its own upstream. */
IdentifierList learned_upstreams(Arena *arena, const Learned *learned, Identifier own_name);
/* The latest job that reads it, or NULL. */
const LearnedJob *learned_job_reading(const Learned *learned, Identifier upstream);

/* Takes in a run. It replaces the upstreams of earlier jobs, but for those that take turns with
 * others and have run in the last eight days. False if that leaves nothing to store. */
bool learned_add_run(Arena *arena, Learned *learned, LearnedJob run);
/* The same for a statement of all that the table is made from. */
bool learned_declare(Arena *arena, Learned *learned, LearnedJob job);

void learned_add_source(Arena *arena, Learned *learned, ReportedSource source);
/* `recorded_ms`, unless a run has reported on the commit at that time. */
int64_t learned_source_as_of_ms(const Learned *learned, int64_t committed_at_ms,
                                int64_t recorded_ms);

/* For a table that takes the name `name` over: it keeps its own upstreams, if it has any. */
void learned_take_over(Arena *arena, Learned *learned, const Learned *predecessor, Identifier name);
