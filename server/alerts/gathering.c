#include "alerts/gathering.h"

#include "base/time/timestamp.h"

#define SHORTEST_QUIET_MS (2 * SECOND_MS)
#define LONGEST_QUIET_MS (30 * SECOND_MS)
#define SHORTEST_WAIT_MS (10 * SECOND_MS)
#define LONGEST_WAIT_MS (5 * MINUTE_MS)

enum {
    /* By then both times are at their longest. */
    LONGEST_STREAK = 6
};

int64_t gathering_streak(int64_t stored_streak, int64_t last_sent_ms, int64_t first_ms)
{
    bool follows_closely = last_sent_ms != NO_TIME && first_ms - last_sent_ms < LONGEST_QUIET_MS;
    return follows_closely ? MIN(stored_streak, LONGEST_STREAK) : 0;
}

int64_t gathering_due_ms(int64_t streak, int64_t first_ms, int64_t last_ms)
{
    /* The second message is often the first one's recovery, and need not wait longer. */
    int64_t quiet_ms = MIN(SHORTEST_QUIET_MS << MAX(streak - 1, 0), LONGEST_QUIET_MS);
    int64_t wait_ms = MIN(SHORTEST_WAIT_MS << streak, LONGEST_WAIT_MS);
    return MIN(last_ms + quiet_ms, first_ms + wait_ms);
}
