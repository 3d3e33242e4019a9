/* The live files of some manifests, summed up for each value of the tracked partition fields. */
#pragma once

#include "freshness/manifests/snapshot_stats.h"
#include "freshness/manifests/tracked_fields.h"

/* What the summary of a file's snapshot says, from the least to the most that it proves. */
typedef enum {
    WRITE_NOT_DATA, /* A compaction, or declared to be no data. */
    WRITE_EXPIRED,
    WRITE_OVERWRITE,
    WRITE_APPEND,
    WRITE_STREAM,
    WRITE_DECLARED_DATA,
} WriteKind;

/* The files that one commit added to one value. */
typedef struct {
    int64_t at_ms;
    WriteKind kind;
    AddedFiles added;
    int64_t open_until_ms; /* Of the newest bound. */
    int64_t position_deletes;
} ValueCommit;

typedef struct {
    const char *label;            /* `region=eu`. */
    size_t field;                 /* Its position among the tracked ones. */
    LIST_OF(ValueCommit) commits; /* The last few, oldest first. */
    int64_t last_manifest_key;    /* One with a file of the last of them. */
    bool has_rows;
    /* Of the file with the newest event. */
    NewestEvent newest;
    int64_t newest_at_ms;
    WriteKind newest_kind;
    int64_t newest_manifest_key;
} ValueFiles;

typedef struct {
    LIST_OF(ValueFiles) values;
    /* By field. One that has too many values, or those of a date or an id, is left out. */
    bool is_unfit[MAX_TRACKED_FIELDS];
} GatheredValues;

/* Reads the snapshot's manifests whose keys `skipped` lacks. `out` must have no values yet. */
FALLIBLE Error *value_files_gather(Arena *arena, ManifestReader *reader, const SnapshotStats *stats,
                                   const TrackedFields *fields, const IdMap *skipped,
                                   const FileFilter *filter, GatheredValues *out);
