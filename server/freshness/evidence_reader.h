/* Brings the evidence of a table's head up to date, by going through the commits that the ledger
 * has recorded since it was last read, in order. */
#pragma once

#include "freshness/snapshot_stats.h"

enum {
    /* Of a longer backlog, the earlier commits are passed over. */
    MAX_UNREAD_COMMITS = 2000,
    /* When nothing has been read yet, or not by this column. Enough to learn a cadence. */
    MAX_REREAD_COMMITS = 120,
};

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
    const TableState *state; /* The table now. */
    int64_t revision;
    const Policy *policy;
    /* Of `main` before the first entry: the last reading's, or a predecessor's. NULL to start from
     * nothing. */
    const SnapshotEvidence *last;
    bool has_last_head; /* Whether that is of a snapshot of this table. */
    int64_t last_head_id;
    bool ignores_stored; /* What earlier readings stored was worked out without the predecessor. */
    bool has_earlier_entries;
    UnreadEntries entries; /* Oldest first. */
} ReadingPlan;

typedef struct {
    SnapshotStats head_stats;
    /* These two mean nothing if the head is unreadable. */
    SnapshotEvidence evidence;
    EntryUpdates updates;
} ReadingResult;

/* It also advances `history`. Everything lives in the reader's arena. */
FALLIBLE Error *evidence_read(ManifestReader *reader, const ReadingPlan *plan,
                              EventHistory *history, ReadingResult *out);

/* The evidence of any snapshot that has been read, such as a branch's head, and its stats. */
FALLIBLE Error *evidence_read_snapshot(ManifestReader *reader, const Snapshot *snapshot,
                                       EventHistory *history, ReadingResult *out);
