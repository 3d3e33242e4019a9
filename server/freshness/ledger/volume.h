/* Learns how many rows a table's loads bring, and tells when one falls far short.
 *
 * A quiet Sunday is no incident, so a load is compared with the smallest of the same hours in the
 * last weeks. Sizes are kept as logarithms, one character for each hour. */
#pragma once

#include "base/json/record.h"

/* A commit that brought new rows, or that replaced them all. */
typedef struct {
    int64_t at_ms; /* NO_TIME if there was none. */
    int64_t rows;
    int64_t replaced_rows; /* What the table held before, if none of that is left. Else 0. */
} Load;

typedef LIST_OF(Load) Loads;

typedef struct {
    int64_t load_at_ms; /* NO_TIME if the last load was as usual. */
    int64_t since_ms;   /* The first of the short loads in a row. */
    int64_t rows;
    int64_t usual_rows;
    bool is_rebuild; /* `usual_rows` is then what the table held before. */
} VolumeDrop;

extern const RecordField volume_drop_fields[];

typedef struct {
    int64_t first_ms; /* Of the loads. Both are NO_TIME before any. */
    int64_t last_ms;
    const char *hours;    /* The smallest load of each, up to that of `last_ms`. May be NULL. */
    IdList recent;        /* The rows of the last loads, but for a drop that goes on. */
    IdList shortfalls;    /* By how much the last hours' smallest loads fell short. */
    int64_t short_loads;  /* In a row. */
    bool has_been_shrunk; /* By a rebuild. If that happens again, it is the table's way. */
    VolumeDrop drop;
} Volume;

extern const RecordField volume_fields[];

/* A load that is not later than the last is passed over. A stream's commits are cut by the clock,
 * so one short one means nothing. */
void volume_add(Arena *arena, Volume *volume, Load load, bool is_stream);

/* A drop that lasts this long is the table's new size. */
#define VOLUME_DROP_LIFETIME_MS (7 * DAY_MS)
