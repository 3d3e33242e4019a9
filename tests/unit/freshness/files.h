/* Rows, and the files, manifests and summaries that a writer would make of them. */
#pragma once

#include "freshness/manifests/snapshot_stats.h"

enum {
    ID_COLUMN_ID = 1,
    TIME_COLUMN_ID = 2,
    VALUE_COLUMN_ID = 3,
};

typedef struct {
    int64_t id;
    int64_t time_ms;
    int64_t value;
    /* The catalog sees neither of these. */
    int64_t written_ms; /* When it was taken from its source. A copy keeps this. */
    bool is_copy;       /* Row lineage says that this commit left it as it was. */
} Row;

typedef LIST_OF(Row) RowList;

typedef struct File {
    const char *path;
    RowList rows;
    int64_t padding_bytes; /* Another order of the same rows packs to another size. */
    bool has_row_lineage;
    FileContent content;
    const struct File *target; /* Of position deletes, whose `rows` are some of its. */
    bool hides_target;
} File;

typedef LIST_OF(const File *) Files;

typedef struct {
    const File *file;
    int64_t added_by;
    EntryStatus status;
} FileEntry;

typedef struct {
    ManifestFile listed;
    LIST_OF(FileEntry) entries;
    bool is_missing;
} Manifest;

typedef LIST_OF(Manifest *) Manifests;

/* How a table's files describe their rows. */
typedef struct {
    bool is_date;        /* The time column keeps only the day. */
    bool is_partitioned; /* By the day of a file's first row. */
    bool lacks_bounds;   /* Of the time column. */
    bool is_by_value;    /* Partitioned by that of a file's first row. */
} Layout;

bool files_contain(const Files *files, const File *file);
Files files_of(Arena *arena, const Manifests *manifests);
/* The rows of a data file that none of the delete files among `live` removes. */
RowList file_live_rows(Arena *arena, const File *file, const Files *live);

FALLIBLE Error *manifest_visit(Arena *arena, const Manifest *manifest, Layout layout,
                               ManifestVisitor *visit, void *context);

typedef enum {
    SUMMARY_TRUE,
    SUMMARY_BARE,     /* Only the operation. */
    SUMMARY_ZEROED,   /* No `added-*`, and every `total-*` 0. */
    SUMMARY_INFLATED, /* It claims rows whether or not there are any. */
    SUMMARY_STYLE_COUNT,
} SummaryStyle;

json_t *summary_make(Arena *arena, const char *operation, SummaryStyle style, const Files *added,
                     const Files *removed, const Files *live);
