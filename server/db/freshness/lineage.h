/* What learning lineage keeps and looks up. The upstreams themselves are in each table's state. */
#pragma once

#include "base/json/json.h"
#include "db/catalog/relations.h"

/* Live tables and views that name one of these as an upstream, up to `limit`, in order of name. */
FALLIBLE Error *db_read_readers(Arena *arena, Db *db, const IdentifierList *upstreams,
                                int64_t limit, Relations *out);

/* The table with files at exactly this place: a live one, or else the last that was dropped.
 * ERROR_NO_SUCH_OBJECT if there is none. */
FALLIBLE Error *db_read_table_at(Arena *arena, Db *db, const char *location, Relation *out);

/* Live views with ids above `after_id`, in order, whose SQL has not been read under `key`. With a
 * key of 0, those whose SQL has not been read at all. */
FALLIBLE Error *db_read_unread_views(Arena *arena, Db *db, int64_t key, int64_t after_id,
                                     int64_t limit, Relations *out);

/* What the events of a run have said. */
typedef struct {
    const char *principal; /* Who sent them. May be NULL, here and below. */
    const char *id;
    int64_t started_at_ms;
    json_t *datasets; /* As in lineage/run_event.h. */
} LineageRun;

/* Adds one event to those before it. `run` then has them all. */
FALLIBLE Error *db_add_to_run(Arena *arena, Db *db, LineageRun *run);
/* The same, but nothing is stored. */
FALLIBLE Error *db_read_run_so_far(Arena *arena, Db *db, LineageRun *run);
FALLIBLE Error *db_delete_lineage_run(Arena *arena, Db *db, const LineageRun *run);

FALLIBLE Error *db_note_scan(Arena *arena, Db *db, const char *principal, const char *application,
                             Identifier table);
/* Forgets the application's scans. If there were any of other tables, and `table` is not NULL, they
 * become its suggested upstreams. */
FALLIBLE Error *db_take_scans(Arena *arena, Db *db, const char *principal, const char *application,
                              const Identifier *table);

typedef struct {
    const char *application;
    int64_t seen_at_ms;
    IdentifierList upstreams;
} Suggestion;

/* It has no upstreams if there is none. */
FALLIBLE Error *db_read_suggestion(Arena *arena, Db *db, Identifier table, Suggestion *out);
