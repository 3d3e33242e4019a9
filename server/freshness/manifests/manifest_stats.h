/* What is kept of a manifest, so that it is seldom read twice. */
#pragma once

#include "freshness/ledger/event_history.h"
#include "freshness/ledger/event_time.h"
#include "freshness/ledger/ledger.h"
#include "iceberg/id_map.h"
#include "iceberg/manifest/manifest.h"

enum {
    MANIFEST_MAX_PARTITIONS = 100000,
    MANIFEST_MAX_LIVE_FILES = 2000000,
};

/* The newest event of some data files. Absent times are NO_TIME. */
typedef struct {
    int64_t bound_ms;
    int64_t event_ms; /* The same, held to its file's commit. */
    bool is_date;
    /* If the bound stands for a bucket or a partition, the time at which that closes. */
    int64_t open_until_ms;
    FileReference file;
} NewestEvent;

/* The live files that one request added. */
typedef struct {
    FileSet files;
    FileReference one_file;
    int64_t delete_files;
    bool has_row_lineage;
    int64_t changed_rows; /* Inserted or updated, as opposed to copied. */
    int64_t files_without_bounds;
    bool has_bounds; /* Of any column. */
    int64_t newest_bound_ms;
    int64_t oldest_bound_ms;
    /* The greatest bound that is ahead of its commit by no more than a time zone can explain. */
    int64_t ahead_bound_ms;
} AddedFiles;

void added_files_add(AddedFiles *total, const AddedFiles *more);

/* Of the live files of one manifest, or of several. Files of no rows are left out. */
typedef struct {
    FileSet live;
    int64_t position_deletes;
    int64_t delete_files;
    int64_t last_revision; /* At which the last of them was added. INT64_MAX if not known. */

    int64_t request_key; /* Of the request that wrote the manifest. */
    AddedFiles added;
    int64_t older_bound_ms; /* The newest event of the other files. */

    NewestEvent newest;
    int64_t inexact_files; /* They may hold a newer event than that. */
    int64_t files_from_the_future;
    int64_t farthest_future_ms;
    FutureBounds future_bounds; /* The first few. */
    int64_t last_bounded_commit_ms;
    /* Files that lack a bound, and came no earlier than the last that has one. */
    int64_t files_without_bounds;
    int64_t last_unbounded_commit_ms;
    int64_t unbounded_cause;
    bool partition_stands_in; /* For the last of them. */
} ManifestStats;

extern const RecordField manifest_stats_fields[];

ManifestStats manifest_stats_none(void);
/* `more`'s added files join those of `total` if the same request added them. */
void manifest_stats_add(ManifestStats *total, const ManifestStats *more);
/* What to set so that files get bounds. NULL if none lacks them. */
const char *manifest_stats_remedy(Arena *arena, const ManifestStats *stats, const char *column);
/* Whether the newest files may hold events of which nothing is known. */
bool manifest_stats_lack_bounds(const ManifestStats *stats);

typedef struct {
    int64_t key;
    const char *label;
    int64_t data_files;
    int64_t small_files;
    int64_t delete_files;
    int64_t size_bytes; /* Of the data files. */
    int32_t spec_id;
    const char *field_values; /* From `partition_values`. NULL if it is not known. */
    int64_t streamed_at_ms;   /* When a streaming writer last added a file to it, or NO_TIME. */
} PartitionCount;

typedef LIST_OF(PartitionCount) PartitionCounts;

/* When the catalog recorded a snapshot. */
typedef struct {
    int64_t snapshot_id;
    int64_t at_ms; /* NO_TIME if the ledger no longer has it. */
    int64_t revision;
} CommitTime;

typedef LIST_OF(CommitTime) CommitTimeList;

typedef struct {
    CommitTimeList list;
    IdMap positions;
} CommitTimes;

void commit_times_put(Arena *arena, CommitTimes *times, CommitTime time);
/* The same for all snapshots of one request. Those of a registered file each have their own. */
int64_t request_key(int64_t revision, int64_t at_ms);

/* Which files and bounds to pass over. A zeroed one passes over none. */
typedef struct {
    const IdMap *deleted_rows; /* By path key. May be NULL. */
    FutureBounds future_bounds;
    /* Tomorrow's date is a mistake today and true tomorrow, so this request's buckets are taken
     * at their word. */
    int64_t appending_request_key;
} FileFilter;

typedef struct {
    const Metadata *metadata;
    EventTimeColumn column;
    int64_t small_file_bytes;
    int64_t now_ms;
} ManifestReading;

int64_t path_key(Bytes path);
/* Differs between manifests, and between readings that could give different stats. */
int64_t manifest_key(const ManifestReading *reading, const ManifestFile *listed);

/* One pass over a manifest's entries. */
typedef struct ManifestScan ManifestScan;

ManifestScan *manifest_scan_new(Arena *arena, const ManifestReading *reading,
                                const ManifestFile *listed, const CommitTimes *commits,
                                const FileFilter *filter);
/* One live file, as the scan has read it. */
typedef struct {
    ManifestStats stats;
    int64_t at_ms; /* Its commit, or by when it had been committed. */
    bool has_rows; /* It is a data file, and not all of its rows are deleted. */
} ScannedFile;

typedef void ScannedFileVisitor(void *context, const ManifestEntry *entry, const ScannedFile *file);

/* The scan then tells of each file, and counts no partitions. */
void manifest_scan_visit_files(ManifestScan *scan, ScannedFileVisitor *visit, void *context);

/* A ManifestVisitor whose context is the scan. ERROR_TOO_LARGE past the limits above. */
FALLIBLE Error *manifest_scan_entry(Arena *arena, void *scan, const ManifestEntry *entry);

typedef struct {
    ManifestStats stats;
    PartitionCounts partitions;
    int64_t undeleted_rows;
    /* Snapshots that `commits` lacked. If there are any, look them up and scan again. */
    IdList unknown_snapshot_ids;
} ScanResult;

const ScanResult *manifest_scan_result(const ManifestScan *scan);
