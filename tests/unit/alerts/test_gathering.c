#include "alerts/gathering.h"
#include "base/time/timestamp.h"
#include "support.h"

/* How many messages it takes for events that come at an even pace. */
static int count_messages(int event_count, int64_t apart_ms)
{
    int messages = 0;
    int64_t streak = 0;
    int64_t sent_ms = NO_TIME;
    for (int next = 0; next < event_count; messages++) {
        int64_t first_ms = next * apart_ms;
        streak = gathering_streak(streak, sent_ms, first_ms);
        do {
            sent_ms = gathering_due_ms(streak, first_ms, next * apart_ms);
            next++;
        } while (next < event_count && next * apart_ms <= sent_ms);
        ck_assert_int_le(sent_ms - first_ms, 5 * MINUTE_MS);
        streak++;
    }
    return messages;
}

static const int64_t paces_ms[] = {0, 10, 100, 500, 1000, 1999, 2001, 3000, 4001, 5000};

START_TEST(a_storm_over_200_tables_is_at_most_ten_messages)
{
    ck_assert_int_le(count_messages(200, paces_ms[_i]), 10);
}
END_TEST

START_TEST(a_lone_alert_waits_two_seconds_also_after_a_storm)
{
    ck_assert_int_eq(gathering_due_ms(gathering_streak(0, NO_TIME, 0), 0, 0), 2000);
    int64_t at_ms = 30 * SECOND_MS;
    ck_assert_int_eq(gathering_due_ms(gathering_streak(99, 0, at_ms), at_ms, at_ms), at_ms + 2000);
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, a_storm_over_200_tables_is_at_most_ten_messages, paces_ms);
    tcase_add_test(tests, a_lone_alert_waits_two_seconds_also_after_a_storm);
}
