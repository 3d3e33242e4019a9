#include "freshness/ledger/volume.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/time/timestamp.h"
#include "iceberg/id_map.h"

enum {
    WEEK_HOURS = 7 * 24,
    WEEKS_COMPARED = 4,
    /* Loads wander by an hour or two. A job that ran at another time of the day still serves. */
    NEAR_HOURS = 2,
    FAR_HOURS = 12,
    HOURS_KEPT = WEEKS_COMPARED * WEEK_HOURS + FAR_HOURS + 1,
    RECENT_KEPT = 20,
    FEWEST_RECENT = 4,
    SHORTFALLS_KEPT = 30,
    FEW_SHORTFALLS = 8,
    SHORT_LOADS_IN_A_ROW = 3,
    /* Of so few rows, chance alone may bring a fraction. */
    FEWEST_USUAL_ROWS = 20,
};

/* A level is a size in thirds of a doubling, so these are a half, a quarter and a twentieth. */
enum {
    HALF = 3,
    QUARTER = 6,
    TWENTIETH = 13,
    MOST_LEVELS = 90,
    NO_LOAD = ' ',
    LOWEST_LEVEL = '#',
};

const RecordField volume_drop_fields[] = {
    RECORD_FIELD(VolumeDrop, load_at_ms, "at", RECORD_MS),
    RECORD_FIELD(VolumeDrop, since_ms, "since", RECORD_MS),
    RECORD_FIELD(VolumeDrop, rows, "rows", RECORD_NUMBER),
    RECORD_FIELD(VolumeDrop, usual_rows, "usual", RECORD_NUMBER),
    RECORD_FIELD(VolumeDrop, is_rebuild, "rebuild", RECORD_FLAG),
    {0},
};

const RecordField volume_fields[] = {
    RECORD_FIELD(Volume, first_ms, "first", RECORD_MS),
    RECORD_FIELD(Volume, last_ms, "last", RECORD_MS),
    RECORD_FIELD(Volume, hours, "hours", RECORD_TEXT),
    RECORD_FIELD(Volume, recent, "recent", RECORD_NUMBERS),
    RECORD_FIELD(Volume, shortfalls, "shortfalls", RECORD_NUMBERS),
    RECORD_FIELD(Volume, short_loads, "short", RECORD_NUMBER),
    RECORD_FIELD(Volume, has_been_shrunk, "shrunk", RECORD_FLAG),
    RECORD_NESTED_FIELD(Volume, drop, "drop", volume_drop_fields),
    {0},
};

static int64_t level_of(int64_t rows)
{
    return MIN(llround(3 * log2((double)MAX(rows, 1))), MOST_LEVELS);
}

/* To one or two digits, which is all that a level keeps. */
static int64_t rows_of(int64_t level)
{
    double rows = exp2((double)level / 3);
    double unit = pow(10, MAX(floor(log10(rows / 2)), 0));
    return llround(round(rows / unit) * unit);
}

/* The smallest load within `reach` hours of the one that is `back` before the last. Or -1. */
static int64_t least_level(const char *hours, int64_t count, int64_t back, int64_t reach)
{
    int64_t least = -1;
    for (int64_t i = MAX(count - 1 - back - reach, 0); i <= count - 1 - back + reach; i++) {
        if (hours[i] != NO_LOAD && (least < 0 || hours[i] - LOWEST_LEVEL < least)) {
            least = hours[i] - LOWEST_LEVEL;
        }
    }
    return least;
}

typedef struct {
    int64_t rows;   /* 0 if it is not known. */
    bool is_proven; /* If not, this time of the week may be a quieter one than any so far. */
} Usual;

static size_t sort_copy(const IdList *list, size_t most, int64_t *out)
{
    size_t count = MIN(list->count, most);
    for (size_t i = 0; i < count; i++) {
        out[i] = list->items[i];
    }
    qsort(out, count, sizeof *out, ids_compare);
    return count;
}

/* For a load in the last of the hours. */
static Usual usual_load(const Volume *volume)
{
    int64_t hour_count = (int64_t)strlen(volume->hours);
    int64_t levels[WEEKS_COMPARED];
    size_t weeks = 0;
    for (int64_t back = WEEK_HOURS; back < HOURS_KEPT; back += WEEK_HOURS) {
        int64_t level = least_level(volume->hours, hour_count, back, NEAR_HOURS);
        level = level < 0 ? least_level(volume->hours, hour_count, back, FAR_HOURS) : level;
        if (level >= 0) {
            levels[weeks++] = level;
        }
    }
    if (weeks > 0) {
        qsort(levels, weeks, sizeof *levels, ids_compare);
        return (Usual){rows_of(levels[(weeks - 1) / 2]), weeks > 1};
    }
    int64_t recent[RECENT_KEPT];
    size_t count = sort_copy(&volume->recent, RECENT_KEPT, recent);
    return count < FEWEST_RECENT
               ? (Usual){0}
               : (Usual){recent[count >= 10], volume->last_ms - volume->first_ms > 60 * DAY_MS};
}

/* A table whose loads vary widely must fall further. */
static int64_t telling_shortfall(const Volume *volume, Usual usual)
{
    int64_t shortfalls[SHORTFALLS_KEPT];
    size_t count = sort_copy(&volume->shortfalls, SHORTFALLS_KEPT, shortfalls);
    if (count < FEW_SHORTFALLS) {
        return TWENTIETH;
    }
    int64_t median = shortfalls[count / 2];
    int64_t spread = shortfalls[count - 2 - count / 10] - median;
    return MAX(usual.is_proven ? QUARTER : TWENTIETH, median + 4 * spread);
}

/* Notes how the hour of the last load went, and opens that of this one. */
static void move_to_hour(Arena *arena, Volume *volume, int64_t at_ms)
{
    int64_t passed = volume->hours ? at_ms / HOUR_MS - volume->last_ms / HOUR_MS : 1;
    const char *known = volume->hours ? volume->hours : "";
    size_t size = strlen(known);
    Usual usual = size > 0 && passed > 0 ? usual_load(volume) : (Usual){0};
    if (usual.rows > 0 && volume->drop.load_at_ms == NO_TIME) {
        LIST_PUSH(arena, &volume->shortfalls,
                  level_of(usual.rows) - (known[size - 1] - LOWEST_LEVEL));
        ids_keep_last(&volume->shortfalls, SHORTFALLS_KEPT);
    }
    if (passed > 0) {
        size_t added = (size_t)MIN(passed, HOURS_KEPT);
        const char *kept = known + size - MIN(size, HOURS_KEPT - added);
        volume->hours = arena_printf(arena, "%s%*s", kept + strspn(kept, " "), (int)added, "");
    }
}

static void note_in_hour(Arena *arena, Volume *volume, int64_t rows)
{
    size_t last = strlen(volume->hours) - 1;
    char level = (char)(LOWEST_LEVEL + level_of(rows));
    if (volume->hours[last] == NO_LOAD || level < volume->hours[last]) {
        volume->hours = arena_printf(arena, "%.*s%c", (int)last, volume->hours, level);
    }
}

/* Frequent loads that vary widely will have a short one sooner or later. */
static bool needs_several(const Volume *volume, int64_t gap_ms)
{
    int64_t recent[RECENT_KEPT];
    size_t count = sort_copy(&volume->recent, RECENT_KEPT, recent);
    return gap_ms < 30 * MINUTE_MS && count > 0 && recent[count / 10] < recent[count * 9 / 10] / 2;
}

static void remember(Arena *arena, Volume *volume, int64_t rows)
{
    LIST_PUSH(arena, &volume->recent, rows);
    ids_keep_last(&volume->recent, RECENT_KEPT);
}

/* With no earlier rebuild to go by, the table's size is the only measure. */
static bool shrinks_table(Volume *volume, Load load)
{
    bool shrinks = load.replaced_rows / 10 >= FEWEST_USUAL_ROWS &&
                   load.rows <= load.replaced_rows / 10 && !volume->has_been_shrunk;
    volume->has_been_shrunk |= shrinks;
    return shrinks;
}

void volume_add(Arena *arena, Volume *volume, Load load, bool is_stream)
{
    if (load.at_ms <= volume->last_ms) {
        return;
    }
    int64_t gap_ms = volume->last_ms == NO_TIME ? INT64_MAX : load.at_ms - volume->last_ms;
    move_to_hour(arena, volume, load.at_ms);
    volume->first_ms = volume->first_ms == NO_TIME ? load.at_ms : volume->first_ms;
    volume->last_ms = load.at_ms;
    Usual usual = usual_load(volume);
    note_in_hour(arena, volume, load.rows);

    VolumeDrop last = volume->drop;
    bool goes_on = last.load_at_ms != NO_TIME;
    if (goes_on && last.is_rebuild && load.replaced_rows > 0) {
        usual.rows = last.usual_rows;
    }
    int64_t shortfall = level_of(usual.rows) - level_of(load.rows);
    int64_t telling = telling_shortfall(volume, usual);
    /* A drop ends when the loads are nearly back, so that a borderline one does not come and go. */
    bool is_short = usual.rows >= FEWEST_USUAL_ROWS &&
                    shortfall >= telling - (goes_on ? HALF : 0) &&
                    !(goes_on && load.at_ms - last.since_ms > VOLUME_DROP_LIFETIME_MS);
    bool is_rebuild = shrinks_table(volume, load) && !is_short;
    if (is_rebuild) {
        usual.rows = load.replaced_rows;
    } else if (!is_short) {
        if (volume->short_loads > 0) {
            remember(arena, volume, last.rows);
        }
        remember(arena, volume, load.rows);
        volume->short_loads = 0;
        volume->drop = (VolumeDrop){.load_at_ms = NO_TIME, .since_ms = NO_TIME};
        return;
    }
    bool is_shown = ++volume->short_loads >= SHORT_LOADS_IN_A_ROW || is_rebuild || goes_on ||
                    !(is_stream || needs_several(volume, gap_ms));
    volume->drop = (VolumeDrop){
        is_shown ? load.at_ms : NO_TIME, goes_on ? last.since_ms : load.at_ms, load.rows,
        usual.rows, is_rebuild || (goes_on && last.is_rebuild && load.replaced_rows > 0)};
}
