/* What a snapshot's summary says about the commit and its writer. */
#pragma once

#include "base/json.h"

typedef enum {
    KIND_DATA,
    KIND_MAINTENANCE,
    KIND_REWRITE,
    KIND_EMPTY,
    KIND_DELETE,
} SnapshotKind;

typedef struct {
    const char *name; /* The same after a restart of the job. */
    const char *job;  /* The run, where the engine names one. May be NULL. */
    bool is_named;    /* By `freshness.writer`: it has a watermark of its own. */
    bool is_streaming;
} Writer;

typedef struct {
    SnapshotKind kind; /* Before `overwrite-is-data`, which is applied when the table is judged. */
    const char *operation; /* NULL if the snapshot has no summary. */
    Writer writer;
    bool kind_is_declared;
    bool empties_table;
    bool removes_files;
    bool has_source; /* A cherry-pick. */
    int64_t source_id;
    int64_t watermark_ms; /* NO_TIME if it declares none. */
    const char *watermark_key;
    int64_t source_as_of_ms;
    const char *problem; /* A value that could not be read, or NULL. */
} Summary;

enum {
    WRITER_NAME_MAX_BYTES = 200
};

/* `fields` may be NULL. `watermark_key` is one more key to read, or NULL. `caller` names the writer
 * if the summary does not. */
Summary summary_read(Arena *arena, const json_t *fields, const char *watermark_key,
                     const char *caller);

/* A count in the summary, or `fallback` if it is absent or no count. */
int64_t summary_count(const json_t *fields, const char *key, int64_t fallback);
/* The counts that the ledger keeps, as numbers. */
json_t *summary_counts(Arena *arena, const json_t *fields);

const char *snapshot_kind_name(SnapshotKind kind);
