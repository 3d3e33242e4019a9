#include "freshness/contract/deadline.h"

int64_t deadline_after_ms(const Policy *policy, int64_t at_ms)
{
    ActiveTime active = policy_active_time(policy);
    ActiveTime holidays = {policy->zone, NULL, policy->holidays};
    int64_t firing_ms = cron_next(policy->deadline, policy->zone, at_ms);
    while (active_time_is_holiday(&holidays, firing_ms)) {
        int64_t next_day_ms = active_time_add(&holidays, firing_ms, 0);
        firing_ms = cron_next(policy->deadline, policy->zone, MAX(next_day_ms - 1, firing_ms));
    }
    return active_time_add(&active, firing_ms, 0);
}

int64_t deadline_unserved_ms(const Policy *policy, int64_t load_ms)
{
    if (policy->deadline_window_ms != NO_TIME) {
        return deadline_after_ms(policy, load_ms + policy->deadline_window_ms);
    }
    int64_t previous_ms = cron_previous(policy->deadline, policy->zone, load_ms);
    int64_t next_ms = cron_next(policy->deadline, policy->zone, load_ms);
    bool serves_next = load_ms >= next_ms - (next_ms - previous_ms) / 2;
    return deadline_after_ms(policy, serves_next ? next_ms : load_ms);
}
