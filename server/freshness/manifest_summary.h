/* What is kept of a manifest, so that it is read only once. */
#pragma once

#include "freshness/event_time.h"
#include "freshness/ledger.h"
#include "freshness/survey.h"
#include "iceberg/id_map.h"
#include "iceberg/manifest.h"

enum {
    MANIFEST_MAX_PARTITIONS = 100000,
    MANIFEST_MAX_LIVE_FILES = 2000000,
};

/* Of the live data files of one manifest, or of several. Absent times are NO_TIME. */
typedef struct {
    int64_t newest_event_ms;
    int64_t files_from_the_future;
    int64_t farthest_future_ms;
    int64_t last_bounded_commit_ms;
    /* Files that lack a bound, and came no earlier than the last that has one. */
    int64_t files_without_bounds;
    int64_t last_unbounded_commit_ms;
    int64_t unbounded_cause;
} EventSummary;

extern const RecordField event_summary_fields[];

typedef struct {
    int64_t key;
    const char *label;
    int64_t data_files;
    int64_t small_files;
    int64_t delete_files;
    int64_t size_bytes; /* Of the data files. */
    int32_t spec_id;
    const char *field_values; /* From `partition_values`. NULL if it is not known. */
    /* The last snapshot of a streaming writer that added a file to it, or 0, and its time. */
    int64_t streamed_snapshot_id;
    int64_t streamed_at_ms;
} PartitionCount;

typedef LIST_OF(PartitionCount) PartitionCounts;

/* A live data file's bound, which means little until the time of its commit is known. */
typedef struct {
    int64_t snapshot_id; /* 0 if the manifest does not say. */
    int64_t time_ms;
    int64_t unbounded_cause;
} FileBound;

typedef struct {
    PartitionCounts partitions;
    LIST_OF(FileBound) bounds;
    IdList snapshot_ids; /* Those of the bounds and of the partitions, each once. */
} ManifestScan;

typedef struct {
    const Metadata *metadata;
    EventTimeColumn column;
    int64_t small_file_bytes;
    /* Called with the path of each live file. May be NULL. */
    void (*note_file)(void *context, const char *path);
    void *context;
} ManifestReading;

/* Differs between manifests, and between readings that could give different summaries. */
int64_t manifest_key(const ManifestReading *reading, const ManifestFile *listed);

/* ERROR_CORRUPT_FILE or ERROR_TOO_LARGE. */
FALLIBLE Error *manifest_scan(Arena *arena, const ManifestReading *reading,
                              const ManifestFile *listed, Bytes file, ManifestScan *out);

/* `fallback_ms` is a time by which the snapshots that `commits` lacks had been committed. */
EventSummary events_of_scan(Arena *arena, const ManifestScan *scan, const KnownSnapshots *commits,
                            int64_t fallback_ms);

EventSummary events_none(void);
void events_add(EventSummary *total, const EventSummary *more);

/* Fills in the survey's fields about event times. */
void events_into_survey(Arena *arena, const EventSummary *events, Survey *survey);

/* Gives the partitions the catalog's times of their streamed snapshots. */
void partitions_of_scan_date(const ManifestScan *scan, const KnownSnapshots *commits);
