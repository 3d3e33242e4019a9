#include "files.h"

#include <inttypes.h>

#include "base/digest.h"

bool files_contain(const Files *files, const File *file)
{
    LIST_EACH (other, files) {
        if (*other == file) {
            return true;
        }
    }
    return false;
}

Files files_of(Arena *arena, const Manifests *manifests)
{
    Files files = {0};
    LIST_EACH (manifest, manifests) {
        LIST_EACH (entry, &(*manifest)->entries) {
            if (entry->status != ENTRY_DELETED) {
                LIST_PUSH(arena, &files, entry->file);
            }
        }
    }
    return files;
}

static bool is_deleted(const File *file, const Row *row, const Files *live)
{
    LIST_EACH (deletes, live) {
        LIST_EACH (deleted, (*deletes)->target == file ? &(*deletes)->rows : &(RowList){0}) {
            if (deleted->id == row->id) {
                return true;
            }
        }
    }
    return false;
}

RowList file_live_rows(Arena *arena, const File *file, const Files *live)
{
    RowList rows = {0};
    LIST_EACH (row, &file->rows) {
        if (file->content == FILE_OF_DATA && !is_deleted(file, row, live)) {
            LIST_PUSH(arena, &rows, *row);
        }
    }
    return rows;
}

static int64_t cell(const Row *row, int64_t column_id, Layout layout)
{
    if (column_id == TIME_COLUMN_ID) {
        return layout.is_date ? row->time_ms / DAY_MS : row->time_ms * 1000;
    }
    return column_id == ID_COLUMN_ID ? row->id : row->value;
}

/* Other rows pack to another size. */
static int64_t size_of(const File *file, Layout layout)
{
    int64_t key = 0;
    LIST_EACH (row, &file->rows) {
        key = digest_numbers(digest_numbers(key, row->id),
                             digest_numbers(cell(row, TIME_COLUMN_ID, layout), row->value));
    }
    return (key & INT64_C(0xffffffffff)) + file->padding_bytes;
}

static ColumnMetric bound_of(Arena *arena, const File *file, int64_t column_id, Layout layout,
                             bool is_upper)
{
    int64_t bound = is_upper ? INT64_MIN : INT64_MAX;
    LIST_EACH (row, &file->rows) {
        int64_t value = cell(row, column_id, layout);
        bound = is_upper ? MAX(bound, value) : MIN(bound, value);
    }
    size_t size = column_id == TIME_COLUMN_ID && layout.is_date ? sizeof(int32_t) : sizeof(int64_t);
    unsigned char *bytes = arena_alloc_raw(arena, size);
    for (size_t i = 0; i < size; i++) {
        bytes[i] = (unsigned char)((uint64_t)bound >> 8 * i);
    }
    return (ColumnMetric){column_id, MANIFEST_UNKNOWN, {(const char *)bytes, size}};
}

static void add_metrics(Arena *arena, const File *file, Layout layout, ManifestEntry *entry)
{
    for (int64_t id = ID_COLUMN_ID; id <= VALUE_COLUMN_ID && file->rows.count > 0; id++) {
        if (id != TIME_COLUMN_ID || !layout.lacks_bounds) {
            LIST_PUSH(arena, &entry->lower_bounds, bound_of(arena, file, id, layout, false));
            LIST_PUSH(arena, &entry->upper_bounds, bound_of(arena, file, id, layout, true));
        }
    }
    int64_t changed = 0;
    LIST_EACH (row, &file->rows) {
        changed += !row->is_copy;
    }
    if (file->has_row_lineage) {
        LIST_PUSH(arena, &entry->null_counts,
                  (ColumnMetric){LAST_UPDATED_SEQUENCE_COLUMN_ID, .count = changed});
    }
}

Error *manifest_visit(Arena *arena, const Manifest *manifest, Layout layout, ManifestVisitor *visit,
                      void *context)
{
    LIST_EACH (listed, &manifest->entries) {
        const File *file = listed->file;
        PartitionValue day = {1000,
                              {AVRO_LONG, .integer = file->rows.count > 0
                                                         ? file->rows.items[0].time_ms / DAY_MS
                                                         : 0}};
        PartitionValue value = {
            1000, {AVRO_LONG, .integer = file->rows.count > 0 ? file->rows.items[0].value : 0}};
        ManifestEntry entry = {listed->status,
                               true,
                               listed->added_by,
                               file->content,
                               file->path,
                               "PARQUET",
                               (int64_t)file->rows.count,
                               size_of(file, layout),
                               MANIFEST_UNKNOWN,
                               layout.is_by_value ? &value : &day,
                               .partition_count = layout.is_partitioned || layout.is_by_value};
        if (file->content == FILE_OF_DATA) {
            add_metrics(arena, file, layout, &entry);
        } else if (file->target && !file->hides_target) {
            entry.referenced_file = bytes_of(file->target->path);
        }
        TRY(visit(arena, context, &entry));
    }
    return NULL;
}

typedef struct {
    int64_t files;
    int64_t rows;
} Count;

static Count count_of(const Files *files, FileContent content)
{
    Count count = {0};
    LIST_EACH (file, files) {
        count.files += (*file)->content == content;
        count.rows += (*file)->content == content ? (int64_t)(*file)->rows.count : 0;
    }
    return count;
}

static void put_total(Arena *arena, json_t *summary, const char *key, int64_t count)
{
    json_put_string(summary, key, arena_printf(arena, "%" PRId64, count));
}

static void put_change(Arena *arena, json_t *summary, const char *key, int64_t count)
{
    if (count > 0) {
        put_total(arena, summary, key, count);
    }
}

json_t *summary_make(Arena *arena, const char *operation, SummaryStyle style, const Files *added,
                     const Files *removed, const Files *live)
{
    json_t *summary = JSON_OBJECT_IN(arena);
    json_put_string(summary, "operation", operation);
    if (style == SUMMARY_BARE) {
        return summary;
    }
    const Files none = {0};
    live = style == SUMMARY_ZEROED ? &none : live;
    added = style == SUMMARY_ZEROED ? &none : added;
    put_total(arena, summary, "total-data-files", count_of(live, FILE_OF_DATA).files);
    put_total(arena, summary, "total-records", count_of(live, FILE_OF_DATA).rows);
    put_total(arena, summary, "total-position-deletes",
              count_of(live, FILE_OF_POSITION_DELETES).rows);
    put_change(arena, summary, "added-data-files", count_of(added, FILE_OF_DATA).files);
    put_change(arena, summary, "added-records",
               count_of(added, FILE_OF_DATA).rows + (style == SUMMARY_INFLATED ? 1000 : 0));
    put_change(arena, summary, "added-delete-files",
               (int64_t)added->count - count_of(added, FILE_OF_DATA).files);
    put_change(arena, summary, "added-position-deletes",
               count_of(added, FILE_OF_POSITION_DELETES).rows);
    put_change(arena, summary, "deleted-data-files", count_of(removed, FILE_OF_DATA).files);
    put_change(arena, summary, "deleted-records", count_of(removed, FILE_OF_DATA).rows);
    return summary;
}
