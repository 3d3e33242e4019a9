/* Requests to read a table's manifests, and the leases on them. */
#pragma once

#include "db/catalog/relations.h"
#include "db/work.h"
#include "freshness/manifests/reading_plan.h"

/* For tables that have just committed. */
FALLIBLE Error *db_request_manifest_reads(Arena *arena, Db *db, const IdList *table_ids);

/* For somebody who waits, so the table gets no rest. A request for the inputs key that is already
 * waiting keeps its backoff. It waits for no lock, and is to be tried again if it gives false. */
FALLIBLE Error *db_hurry_manifest_read(Arena *arena, Db *db, int64_t table_id,
                                       const char *inputs_key, bool *out_is_done);

/* Gives the row the present head stats, with the evidence of the row's own head. */
FALLIBLE Error *db_refresh_manifest_read(Arena *arena, Db *db, Relation *table);
/* Unless the table has moved on to another metadata file. The reader then looks for itself. */
FALLIBLE Error *db_note_unreadable(Arena *arena, Db *db, const Relation *table, const char *cause);

/* One server's right to read a table's manifests, and what a reading usually needs to know. */
typedef struct {
    WorkLease lease;
    bool is_awaited;
    bool is_probe; /* It is time to look whether the head's files are still there. */
    Relation table;
    const char *history; /* JSON with `event_history_fields`, or NULL. */
    TextList prefixes;
    int64_t retirements; /* Of its partition values so far, if its stats lack any. Else 0. */
    /* The entries since the last reading. If they are many, none, and a revision of -1. */
    int64_t entries_after_revision;
    UnreadEntries entries;
    const Error *error; /* Why its rows could not be read, or NULL. */
} ManifestRead;

typedef LIST_OF(ManifestRead) ManifestReads;

#define MANIFEST_LEASE_MS (10 * SECOND_MS)

/* Leases a few tables that somebody waits for, and up to `limit` that are due or are to be probed.
 * Those are in no warehouse that `behind` names, where the default one has an empty name.
 * `out_is_cut_short` says that there may be more. */
FALLIBLE Error *db_take_manifest_reads(Arena *arena, Db *db, size_t limit, const TextList *behind,
                                       ManifestReads *out, bool *out_is_cut_short);

/* ERROR_LOST_SWAP if another server has taken over. */
FALLIBLE Error *db_renew_manifest_read(Arena *arena, Db *db, const WorkLease *lease);
