#include "iceberg/bounds.h"

#include "base/text.h"

static const struct {
    const char *name;
    BoundType type;
} types[] = {
    {"date", BOUND_DATE},
    {"timestamp", BOUND_TIMESTAMP},
    {"timestamptz", BOUND_TIMESTAMP},
    {"timestamp_ns", BOUND_TIMESTAMP_NS},
    {"timestamptz_ns", BOUND_TIMESTAMP_NS},
    {"int", BOUND_INTEGER},
    {"long", BOUND_INTEGER},
};

bool bound_type_of(const char *type_name, BoundType *out)
{
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (text_equal_ignoring_case(type_name, types[i].name)) {
            *out = types[i].type;
            return true;
        }
    }
    return false;
}

bool bound_decode(Bytes bound, int64_t *out)
{
    if (bound.size != sizeof(int32_t) && bound.size != sizeof(int64_t)) {
        return false;
    }
    uint64_t bits = 0;
    for (size_t i = bound.size; i-- > 0;) {
        bits = bits << 8 | (unsigned char)bound.data[i];
    }
    *out = bound.size == sizeof(int32_t) ? (int32_t)bits : (int64_t)bits;
    return true;
}

static int64_t held_in_range(int64_t time_ms)
{
    return MIN(MAX(time_ms, EARLIEST_TIME_MS), LATEST_TIME_MS);
}

int64_t bound_time_ms(BoundType type, Bytes bound, int64_t units_per_second)
{
    int64_t number;
    if (!bound_decode(bound, &number)) {
        return NO_TIME;
    }
    /* Only a date can be promoted to a timestamp, so four bytes there are days. */
    if (type != BOUND_INTEGER && bound.size == sizeof(int32_t)) {
        return held_in_range(number * DAY_MS);
    }
    if (type == BOUND_DATE) {
        return NO_TIME;
    }
    if (type != BOUND_INTEGER) {
        units_per_second = type == BOUND_TIMESTAMP ? 1000000 : 1000000000;
    }
    return held_in_range(units_per_second < SECOND_MS
                             ? held_in_range(number) * SECOND_MS
                             : floor_divide(number, units_per_second / SECOND_MS));
}
