/* Column bounds in manifests, for the types that can tell the time. */
#pragma once

#include "base/timestamp.h"

typedef enum {
    BOUND_DATE,
    BOUND_TIMESTAMP,
    BOUND_TIMESTAMP_NS,
    BOUND_INTEGER,
} BoundType;

/* From the name of a primitive type. False if its bounds cannot be read as times. */
bool bound_type_of(const char *type_name, BoundType *out);

/* The number as it is stored: 4 or 8 bytes, lowest first. False for any other size. */
bool bound_decode(Bytes bound, int64_t *out);

/* The bound as milliseconds since 1970, rounded down and held to the years 0001 to 9999; a date
 * gives the start of its day. A column that was promoted keeps its 4 bytes in older files.
 * `units_per_second` is read only for an integer: 1, 1000, 1000000 or 1000000000.
 * NO_TIME if the bound is absent or its size does not fit the type. */
int64_t bound_time_ms(BoundType type, Bytes bound, int64_t units_per_second);
