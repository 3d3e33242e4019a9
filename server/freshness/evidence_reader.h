/* Brings the evidence of a table's head up to date, by going through the commits that the ledger
 * has recorded since it was last read, in order. */
#pragma once

#include "freshness/snapshot_stats.h"

/* A ledger entry that added a snapshot, or that moved `main`. */
typedef struct {
    int64_t revision;
    int64_t position;
    int64_t at_ms;
    bool adds_snapshot;
    int64_t snapshot_id;
    bool has_parent;
    int64_t parent_id;
    bool is_on_main;
    bool needs_manifests;
    Progress progress;
    const TableState *head;           /* After the commit, on its last entry. Else NULL. */
    const SnapshotEvidence *evidence; /* What an earlier reading stored, or NULL. */
} UnreadEntry;

typedef LIST_OF(UnreadEntry) UnreadEntries;

/* What is to be written into one of those entries. */
typedef struct {
    int64_t revision;
    int64_t position;
    const char *kind;                 /* NULL to keep it. */
    const SnapshotEvidence *evidence; /* NULL to keep it. */
} EntryUpdate;

typedef LIST_OF(EntryUpdate) EntryUpdates;

typedef struct {
    const Evidence *table; /* As it is now. */
    int64_t revision;
    /* Of `main` before the first entry: the last reading's, or a predecessor's. NULL to start from
     * nothing. */
    const SnapshotEvidence *last;
    bool is_continued; /* It goes on from the last reading. If not, recent commits are read anew. */
    bool ignores_stored; /* What earlier readings stored was worked out without the predecessor. */
    /* The caller fills in the last `entry_limit` entries after that revision, oldest first. */
    int64_t after_revision;
    size_t entry_limit;
    UnreadEntries entries;
} ReadingPlan;

/* `history` is the table's, or the predecessor's if the table has yet to take that in; `inherited`
 * is then the predecessor's evidence, and else NULL. */
ReadingPlan evidence_plan_reading(const ManifestReader *reader, const Evidence *table,
                                  int64_t revision, const SnapshotEvidence *inherited,
                                  EventHistory *history);

typedef struct {
    SnapshotStats head_stats;
    /* All but its partitions. If the head is unreadable, it has the evidence of the last reading.
     */
    Survey survey;
    EntryUpdates updates;
} ReadingResult;

/* It also advances `history`. Everything lives in the reader's arena. */
FALLIBLE Error *evidence_read(ManifestReader *reader, const ReadingPlan *plan,
                              EventHistory *history, ReadingResult *out);

/* The same for another head than `main`'s, from what was stored when that snapshot was read. */
FALLIBLE Error *evidence_read_snapshot(ManifestReader *reader, const Snapshot *snapshot,
                                       ReadingResult *out);
