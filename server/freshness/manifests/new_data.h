/* What counts as new data. A summary says what was written; these rules say whether it was new.
 *
 * They take one request at a time, from the evidence of the snapshot before it to that of its
 * last snapshot, since an overwrite or an upsert may be several snapshots. */
#pragma once

#include "freshness/manifests/manifest_stats.h"

/* A day ends up to this much later than in UTC. */
#define MOST_BEHIND_MS (12 * HOUR_MS)

/* What the ledger and the summaries say of a request. */
typedef struct {
    int64_t at_ms;
    const Progress *progress; /* Of its last snapshot. */
    bool needs_manifests;     /* False if it counts or not on its word alone. */
    bool is_compaction;
    bool is_append; /* It removes no file. */
    bool is_stream; /* An append or a row delta of a streaming engine. */
    bool is_overwrite;
    bool replaces_table; /* It has no parent. */
    bool is_cherry_pick;
    /* These three are believed only if the manifests are closed to us. */
    bool claims_data;
    bool claims_empty;
    int64_t claimed_rows;
} Request;

/* What the manifests say of it. */
typedef struct {
    bool is_closed; /* They cannot be read, by design. */
    bool has_column;
    ManifestStats stats;
    int64_t allowed_lateness_ms;
    bool counts_changed_rows;
    bool lacks_time_zone; /* The column holds local times, and the policy does not say where. */
    /* Each of these takes a closer look, and is needed only if its question below says so. */
    bool are_rows_deleted;
    bool is_load_deleted;
    bool widens_bounds;
} Observation;

bool new_data_asks_if_rows_are_deleted(const SnapshotEvidence *before, const Request *request,
                                       const ManifestStats *stats);
/* About `before->load.one_file`. */
bool new_data_asks_if_load_is_deleted(const SnapshotEvidence *before, const ManifestStats *stats);
bool new_data_asks_about_bounds(const SnapshotEvidence *before, const Request *request,
                                const ManifestStats *stats);

/* `before` lacks files if nothing is known of the table before the request. */
SnapshotEvidence new_data_evaluate(const SnapshotEvidence *before, const Request *request,
                                   const Observation *seen, const EventHistory *history);

/* For a snapshot whose own request cannot be evaluated: it keeps the times of `known`, and takes
 * its files from the manifests. If it removed rows, the newest may have been among them. */
SnapshotEvidence new_data_baseline(const SnapshotEvidence *known, const Progress *progress,
                                   bool removes_rows, const Observation *seen,
                                   const EventHistory *history);

/* The table has lost its head, or has none yet. */
SnapshotEvidence new_data_emptied(const SnapshotEvidence *before);
