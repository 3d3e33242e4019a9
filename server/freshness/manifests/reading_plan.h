/* Which of a table's commits the manifest reader is to go through, and where it starts from. */
#pragma once

#include "freshness/manifests/head_stats.h"
#include "freshness/manifests/snapshot_stats.h"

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

/* The table as it is now. */
typedef struct {
    const TableState *state;
    const Policy *policy;
    const HeadStats *head_stats; /* Of the last reading. */
} TableToRead;

/* The values that a reading may change. */
typedef struct {
    int64_t table_id;
    bool wants_all;
    TextList labels;
    IdList manifest_keys;
    int64_t last_data_ms; /* The table's, by which values are overdue or have ended. */
} ValueQuery;

/* The stored values of the table's partition fields. */
typedef struct {
    void *self;
    /* Of the values that the query does not ask for, `out_others` gets at least the worst by each
     * measure of WorstValues, and the first few that may be silent. */
    Error *(*find)(Arena *arena, void *self, const ValueQuery *query, ValueStates *out,
                   ValueStates *out_others);
    int64_t table_id;
    const StoredStatsList *counted; /* The manifests of the head when they were last written. */
} ValueSource;

typedef struct {
    TableToRead table;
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
    ValueSource values; /* It fills this in too. */
} ReadingPlan;

/* `history` is the table's, or the predecessor's if the table has yet to take that in; `inherited`
 * is then the predecessor's evidence, and else NULL. */
ReadingPlan reading_plan(const ManifestReader *reader, TableToRead table, int64_t revision,
                         const SnapshotEvidence *inherited, EventHistory *history);

/* The entry's, with the age of the input filled in if the table was built under another name. */
Progress reading_plan_progress(const ReadingPlan *plan, const UnreadEntry *entry);

/* Whether the table had data before the plan's entries, from which nothing has been learned. */
bool reading_plan_skips_loads(const ReadingPlan *plan, const EventHistory *history);

/* Learns from those loads, which are in order. */
void reading_plan_learn(Arena *arena, const Loads *loads, EventHistory *history);
