/* What the manifests of a snapshot and of its ancestors have shown. The manifest reader works it
 * out from that of the snapshot before (new_data.h), and keeps it in the ledger. Absent times are
 * NO_TIME. */
#pragma once

#include "freshness/ledger/event_history.h"
#include "freshness/ledger/progress.h"
#include "freshness/ledger/value_state.h"
#include "freshness/ledger/volume.h"

/* Data files, told apart from others by their partitions, rows, bounds and sizes. The fingerprint
 * is a sum over the files, so sets can be added and subtracted without listing them. */
typedef struct {
    int64_t rows;
    int64_t fingerprint;
} FileSet;

extern const RecordField file_set_fields[];

FileSet file_set_add(FileSet a, FileSet b);
FileSet file_set_subtract(FileSet a, FileSet b);

/* One data file, as position deletes name it. */
typedef struct {
    int64_t path_key;
    int64_t rows;     /* 0 if there is no such file. */
    int64_t revision; /* The table's, when it was added. 0 if that is not known. */
} FileReference;

extern const RecordField file_reference_fields[];

/* The last commit that changed rows, kept so that deleting its files takes back what it earned,
 * and adding them again earns nothing more. */
typedef struct {
    FileSet files;
    FileReference one_file;
    Arrival commit;
    Arrival changed_rows_before;
    Arrival newer_events_before;
    int64_t declared_before_ms;
} LastLoad;

typedef struct {
    int64_t column_key; /* How event times were read. 0 if no manifests have been. */
    int64_t revision;   /* The table's last change that this covers. */
    int64_t removals;   /* As in the table's state then. */

    /* One as-of for each way of counting, so that a change of policy needs no new commit. They
     * outlive the rows: an empty table keeps them, and goes on ageing. */
    Arrival newer_events;
    Arrival changed_rows;
    Arrival overwrite;
    int64_t vouched_at_ms;    /* The `Progress.data` that these have taken in. */
    Arrival unreadable;       /* The first commit since then whose manifests could not be read. */
    int64_t rewritten_at_ms;  /* The last commit that added rows, and no newer ones. */
    int64_t taken_back_at_ms; /* The last that removed the newest. */

    bool is_empty;
    int64_t newest_bound_ms; /* The newest event. An empty table keeps its last. */
    int64_t newest_event_ms; /* The same, held to its commit, and only while its file is live. */
    bool newest_is_date;
    int64_t highest_bound_ms; /* The newest event that `main` has ever had. */
    int64_t ahead_bound_ms;   /* The greatest so far of `AddedFiles.ahead_bound_ms`. */
    int64_t declared_ms;      /* The declared watermark. */
    bool lacks_bounds; /* The newest files tell no event time, so the table's is not known. */
    WatermarkCap watermark_cap;

    bool has_files; /* False if the manifests cannot be read, and the next three are not known. */
    FileSet live;
    int64_t position_deletes;
    int64_t delete_files;
    int64_t last_added; /* These two are fingerprints. */
    int64_t last_removed;
    LastLoad load;
    FutureLoad future_load;
    /* What the table held before it was last emptied or replaced, and its `changed_rows` then. */
    int64_t former_fingerprint;
    Arrival former_changed_rows;
    int64_t former_rows;

    Load last_load;
    int64_t shown_lateness_ms; /* What the watermark allows for, unless the policy says. */
    WorstValues values;

    /* The learned cadence: how long after its last data more is due, and how much longer it may
     * be resting. */
    int64_t learned_limit_ms;
    int64_t learned_rest_ms;
} SnapshotEvidence;

extern const RecordField snapshot_evidence_fields[];
/* The part that a contract is made from, without what only the manifest reader needs. */
extern const RecordField snapshot_evidence_contract_fields[];

SnapshotEvidence snapshot_evidence_none(void);
