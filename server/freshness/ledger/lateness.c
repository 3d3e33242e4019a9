#include "freshness/ledger/lateness.h"

#include "base/time/timestamp.h"

/* Rows that are further back are old ones, such as a daily copy of a whole source, not late ones.
 */
#define MOST_LATENESS_MS (7 * DAY_MS)
/* The commits of one backfill count as one. */
#define BACKFILL_MS (6 * HOUR_MS)

enum {
    /* A late load is remembered for a day, and for so many loads. */
    LOADS_REMEMBERED = 14,
    MOST_LATE_LOADS = 24,
    /* Among so few loads, even one is a large share. */
    FEW_LOADS = 10,
};

static const RecordField late_load_fields[] = {
    RECORD_FIELD(LateLoad, at_ms, "at", RECORD_MS),
    RECORD_FIELD(LateLoad, load, "load", RECORD_NUMBER),
    RECORD_FIELD(LateLoad, lateness_ms, "by", RECORD_NUMBER),
    RECORD_FIELD(LateLoad, is_backfill, "backfill", RECORD_FLAG),
    {0},
};

const RecordField late_data_fields[] = {
    RECORD_FIELD(LateData, at_ms, "at", RECORD_MS),
    RECORD_FIELD(LateData, oldest_event_ms, "event", RECORD_MS),
    RECORD_FIELD(LateData, watermark_ms, "watermark", RECORD_MS),
    RECORD_FIELD(LateData, is_usual, "usual", RECORD_FLAG),
    {0},
};

const RecordField lateness_fields[] = {
    RECORD_FIELD(Lateness, last_ms, "last", RECORD_MS),
    RECORD_FIELD(Lateness, load_count, "loads", RECORD_NUMBER),
    RECORD_LIST_FIELD(Lateness, late_loads, "late", LateLoad, late_load_fields),
    RECORD_NESTED_FIELD(Lateness, late_data, "behind", late_data_fields),
    RECORD_FIELD(Lateness, allowed_ms, "allowed", RECORD_NUMBER),
    RECORD_FIELD(Lateness, newest_event_ms, "newest", RECORD_MS),
    {0},
};

/* The second greatest of those that are at most `most_ms`. */
static int64_t recurring_ms(const Lateness *lateness, int64_t most_ms)
{
    LateLoad greatest = {0};
    int64_t second_ms = 0;
    LIST_EACH (late, &lateness->late_loads) {
        if (late->lateness_ms <= most_ms) {
            second_ms = MAX(second_ms, MIN(late->lateness_ms, greatest.lateness_ms));
            greatest = late->lateness_ms > greatest.lateness_ms ? *late : greatest;
        }
    }
    return lateness->load_count <= FEW_LOADS && !greatest.is_backfill ? greatest.lateness_ms
                                                                      : second_ms;
}

static void forget(Lateness *lateness)
{
    LateLoad *loads = lateness->late_loads.items;
    size_t count = lateness->late_loads.count;
    size_t kept = 0;
    for (size_t i = count > MOST_LATE_LOADS; i < count; i++) {
        size_t exceeded = 0;
        for (size_t later = i + 1; later < count; later++) {
            exceeded += loads[later].lateness_ms >= loads[i].lateness_ms &&
                        (loads[later].lateness_ms > MOST_LATENESS_MS) ==
                            (loads[i].lateness_ms > MOST_LATENESS_MS);
        }
        bool is_recent = loads[i].at_ms >= lateness->last_ms - DAY_MS ||
                         loads[i].load >= lateness->load_count - LOADS_REMEMBERED;
        if (is_recent && exceeded < 2) {
            loads[kept++] = loads[i];
        }
    }
    lateness->late_loads.count = kept;
}

static void remember(Arena *arena, Lateness *lateness, LateLoad load)
{
    LIST_EACH (known, &lateness->late_loads) {
        if (load.is_backfill && known->is_backfill && known->at_ms > load.at_ms - BACKFILL_MS) {
            known->lateness_ms = MAX(known->lateness_ms, load.lateness_ms);
            return;
        }
    }
    LIST_PUSH(arena, &lateness->late_loads, load);
}

static void note_late_data(Lateness *lateness, Append append, int64_t lateness_ms)
{
    bool is_usual =
        !append.is_watermark_promised && lateness_ms / 10 < recurring_ms(lateness, INT64_MAX);
    /* Within a minute, the order of events is down to their senders' clocks. */
    is_usual |= !append.is_watermark_promised && lateness_ms < MINUTE_MS;
    const LateData *last = &lateness->late_data;
    bool hides_worse = is_usual && !last->is_usual && last->at_ms != NO_TIME &&
                       last->at_ms >= append.at_ms - LATE_DATA_LIFETIME_MS;
    if (!hides_worse) {
        lateness->late_data =
            (LateData){append.at_ms, append.oldest_event_ms, append.watermark_ms, is_usual};
    }
}

void lateness_add(Arena *arena, Lateness *lateness, Append append)
{
    if (append.at_ms <= lateness->last_ms) {
        return;
    }
    lateness->last_ms = append.at_ms;
    lateness->load_count++;
    if (append.oldest_event_ms != NO_TIME && append.oldest_event_ms < append.newest_event_ms) {
        int64_t lateness_ms = append.newest_event_ms - append.oldest_event_ms;
        if (append.oldest_event_ms < append.watermark_ms) {
            note_late_data(lateness, append, lateness_ms);
        }
        remember(
            arena, lateness,
            (LateLoad){append.at_ms, lateness->load_count, lateness_ms, !append.has_newer_event});
    }
    forget(lateness);
}

int64_t lateness_follow(Lateness *lateness, int64_t newest_event_ms)
{
    if (newest_event_ms == NO_TIME) {
        return lateness->allowed_ms;
    }
    /* The next late row may be a little later still. */
    int64_t wanted_ms = recurring_ms(lateness, MOST_LATENESS_MS) * 5 / 4;
    wanted_ms = (wanted_ms + SECOND_MS - 1) / SECOND_MS * SECOND_MS;
    int64_t advance_ms = lateness->newest_event_ms == NO_TIME
                             ? wanted_ms
                             : MAX(newest_event_ms - lateness->newest_event_ms, 0);
    lateness->allowed_ms = MIN(wanted_ms, lateness->allowed_ms + advance_ms);
    lateness->newest_event_ms = newest_event_ms;
    return lateness->allowed_ms;
}
