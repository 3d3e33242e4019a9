/* Sums up the manifests of a snapshot. The files and the stored stats come through a
 * ManifestSource, so that the rules can be run on tables that exist only in a test. */
#pragma once

#include "freshness/manifests/manifest_stats.h"
#include "freshness/manifests/tracked_fields.h"

typedef struct {
    int64_t key;
    ManifestStats stats;
} StoredStats;

typedef LIST_OF(StoredStats) StoredStatsList;

/* One table's manifests and ledger. An error of a kind that `is_fault_of_file` accepts is about
 * the file; ERROR_FORBIDDEN means that the catalog is not meant to read it. */
typedef struct {
    void *self;
    Error *(*list_manifests)(Arena *arena, void *self, const Snapshot *snapshot, ManifestList *out);
    Error *(*fetch_manifest)(Arena *arena, void *self, const ManifestFile *listed, Bytes *out);
    /* As `manifest_read`. */
    Error *(*visit_manifest)(Arena *arena, void *self, Bytes file, const ManifestFile *listed,
                             ManifestVisitor *visit, void *context);
    /* These three leave out what they do not have. */
    Error *(*find_stats)(Arena *arena, void *self, const IdList *keys, StoredStatsList *out);
    Error *(*find_commit_times)(Arena *arena, void *self, const IdList *ids, CommitTimeList *out);
    Error *(*find_snapshots)(Arena *arena, void *self, const IdList *ids, KnownSnapshots *out);
    Error *(*keep_stats)(Arena *arena, void *self, int64_t key, const ScanResult *scanned);
} ManifestSource;

/* Whether the error is about the file, and so will not pass by itself. */
static inline bool is_fault_of_file(const Error *error)
{
    return error_is(error, ERROR_NO_SUCH_OBJECT) || error_is(error, ERROR_CORRUPT_FILE) ||
           error_is(error, ERROR_TOO_LARGE) || error_is(error, ERROR_BAD_REQUEST);
}

/* What it learns it keeps in `arena`, for the next snapshot. */
typedef struct {
    Arena *arena;
    ManifestSource source;
    ManifestReading reading;
    const char *column_problem; /* Why the column that the policy names cannot be used, or NULL. */
    CommitTimes commits;
    int64_t read_revision; /* The manifests of later commits are not expected to have stats. */
    StoredStatsList known;
    IdMap known_positions;
    TrackedFields tracked;
    /* The first few manifests that it fetched, if they are to be read again for those fields. */
    LIST_OF(Bytes) fetched;
    IdMap fetched_positions;
    size_t fetched_bytes;
} ManifestReader;

ManifestReader manifest_reader_new(Arena *arena, ManifestSource source, const Metadata *metadata,
                                   const TableState *state, const Policy *policy, int64_t now_ms);

/* Spares it asking its source for these. They must live as long as the reader. */
void manifest_reader_remember(ManifestReader *reader, const StoredStatsList *stats);
/* The stats of these manifests, all of which it has read or remembered. */
const StoredStatsList *manifest_reader_copy_stats(Arena *arena, const ManifestReader *reader,
                                                  const IdList *keys);

/* Tells of each live file of a manifest. */
FALLIBLE Error *manifest_reader_visit_files(Arena *arena, ManifestReader *reader,
                                            const ManifestFile *listed, const FileFilter *filter,
                                            ScannedFileVisitor *visit_file, void *context);

typedef struct {
    bool is_closed; /* Encrypted, or not ours to read. Nothing else is then known. */
    int64_t unreadable_count;
    const char *unreadable_cause;
    ManifestList manifests; /* Each once. */
    IdList keys;            /* Of each. */
    ManifestStats total;

    /* Position deletes, from the manifests that have been needed so far. */
    IdMap deleted_rows;
    int64_t unattributed_deletes;
    int64_t deletes_since_revision;
} SnapshotStats;

/* `total.added` is what that request added. A missing or damaged file is part of the result; a
 * failure of the store is an error. */
FALLIBLE Error *snapshot_stats_read(Arena *arena, ManifestReader *reader, const Snapshot *snapshot,
                                    int64_t request, SnapshotStats *out);
/* Makes such a file, met later, part of the result too. Any other error is returned. */
FALLIBLE Error *snapshot_stats_note_fault(Error *error, SnapshotStats *stats);

/* The rest settle what sums cannot, by reading some manifests again. Each first looks whether the
 * sums are enough, as they usually are. */

/* Leaves out of `total.newest` the files whose rows are all deleted, and the bounds that the filter
 * names. Then adds the snapshot's own future bounds to the history. */
FALLIBLE Error *snapshot_stats_settle_newest(Arena *arena, ManifestReader *reader,
                                             SnapshotStats *stats, EventHistory *history,
                                             bool is_append);
/* Fills in `deleted_rows` from all of its delete files. */
FALLIBLE Error *snapshot_stats_read_deletes(Arena *arena, const ManifestReader *reader,
                                            SnapshotStats *stats);

FALLIBLE Error *snapshot_stats_is_file_deleted(Arena *arena, ManifestReader *reader,
                                               SnapshotStats *stats, FileReference file, bool *out);
/* Whether position deletes have removed every row. A delete file may outlive the data file that it
 * names, so the totals alone do not tell. */
FALLIBLE Error *snapshot_stats_are_rows_deleted(Arena *arena, ManifestReader *reader,
                                                SnapshotStats *stats, bool *out);
/* Whether a column has a value outside the bounds that it had in the manifests that went. */
FALLIBLE Error *snapshot_stats_widen_bounds(Arena *arena, ManifestReader *reader,
                                            const Snapshot *before, const SnapshotStats *after,
                                            bool *out);
