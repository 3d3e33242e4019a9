/* When a policy's `deadline` next falls due. A deadline on a holiday is not due, and one outside
 * the active hours is due when they resume. */
#pragma once

#include "freshness/policy/policy.h"

/* The first after this time. */
int64_t deadline_after_ms(const Policy *policy, int64_t at_ms);

/* The first that a load at this time does not serve. A load serves each deadline that it follows,
 * and the next if it falls in that one's window. */
int64_t deadline_unserved_ms(const Policy *policy, int64_t load_ms);
