#include "freshness/manifests/time_columns.h"

#include <string.h>

#include "base/text.h"

#define MOST_BEHIND_AS_OF_MS (7 * DAY_MS)
#define MOST_AHEAD_OF_AS_OF_MS (15 * HOUR_MS)

enum {
    MOST_CANDIDATES = 50
};

/* These tell when a pipeline handled the row. */
static const char *const stamp_words[] = {"load",  "ingest",  "etl",     "insert", "process",
                                          "sync",  "extract", "import",  "emit",   "written",
                                          "batch", "dbt",     "refresh", "run_",   "snapshot"};

/* From the most telling. A row that is updated is new data too, if its column says so. */
static const char *const event_words[] = {"updat", "modif", "event", "occur", "happen", "creat"};

typedef struct {
    EventTimeColumn column;
    size_t rank; /* The lower the better. */
    int64_t newest_ms;
    bool has_range;    /* Some file's rows differ in it. */
    bool has_one_time; /* Some file of several rows has one instant for all. */
} Candidate;

typedef LIST_OF(Candidate) Candidates;

static size_t first_word_in(const char *name, const char *const *words, size_t count)
{
    size_t index = 0;
    while (index < count && !strstr(name, words[index])) {
        index++;
    }
    return index;
}

static Candidates list_candidates(Arena *arena, const Metadata *metadata, const TimeZone *zone)
{
    Candidates candidates = {0};
    TableColumns columns = columns_list(arena, metadata);
    LIST_EACH (column, &columns) {
        const char *name = text_lower(arena, column->name);
        Candidate candidate = {.rank = first_word_in(name, event_words, COUNT_OF(event_words)),
                               .newest_ms = NO_TIME};
        if (type_tells_time(column->type.kind) && candidates.count < MOST_CANDIDATES &&
            first_word_in(name, stamp_words, COUNT_OF(stamp_words)) == COUNT_OF(stamp_words) &&
            !event_time_column(arena, metadata, &(TableState){0},
                               &(Policy){.zone = zone, .event_time_column = column->name},
                               &candidate.column)) {
            LIST_PUSH(arena, &candidates, candidate);
        }
    }
    return candidates;
}

static Error *read_bounds(Arena *arena, void *context, const ManifestEntry *entry)
{
    (void)arena;
    LIST_EACH (candidate,
               entry->status == ENTRY_DELETED ? &(Candidates){0} : (Candidates *)context) {
        const EventTimeColumn *column = &candidate->column;
        Bytes lower = column_metric(&entry->lower_bounds, column->field_id).bound;
        Bytes upper = column_metric(&entry->upper_bounds, column->field_id).bound;
        EventTime newest = event_time_of_bound(column, upper, true);
        candidate->newest_ms = MAX(candidate->newest_ms, newest.time_ms);
        candidate->has_range |= !bytes_equal(lower, upper);
        candidate->has_one_time |=
            entry->record_count > 1 && bytes_equal(lower, upper) && newest.open_until_ms == NO_TIME;
    }
    return NULL;
}

Error *time_column_propose(Arena *arena, ManifestReader *reader, const TimeZone *zone,
                           int64_t as_of_ms, TimeColumn *out)
{
    *out = (TimeColumn){NULL, NO_TIME};
    const Snapshot *head = reader->reading.metadata->current_snapshot;
    Candidates candidates = list_candidates(arena, reader->reading.metadata, zone);
    if (!head || as_of_ms == NO_TIME || candidates.count == 0) {
        return NULL;
    }
    const ManifestSource *source = &reader->source;
    ManifestList manifests;
    TRY(source->list_manifests(arena, source->self, head, &manifests));
    const ManifestFile *newest = NULL;
    LIST_EACH (manifest, &manifests) {
        bool is_of_head = manifest->added_snapshot_id == head->id && manifest->added_files != 0;
        newest =
            manifest->content == MANIFEST_OF_DATA && (!newest || is_of_head) ? manifest : newest;
    }
    if (!newest) {
        return NULL;
    }
    Bytes file;
    TRY(source->fetch_manifest(arena, source->self, newest, &file));
    TRY(source->visit_manifest(arena, source->self, file, newest, read_bounds, &candidates));
    const Candidate *best = NULL;
    LIST_EACH (candidate, &candidates) {
        if (candidate->newest_ms >= as_of_ms - MOST_BEHIND_AS_OF_MS &&
            candidate->newest_ms <= as_of_ms + MOST_AHEAD_OF_AS_OF_MS &&
            (candidate->has_range || !candidate->has_one_time) &&
            (!best || candidate->rank < best->rank)) {
            best = candidate;
        }
    }
    *out = best ? (TimeColumn){best->column.name, best->newest_ms} : *out;
    return NULL;
}
