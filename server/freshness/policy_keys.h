#pragma once

#include "freshness/policy.h"

/* Reads one property into the policy. `key` has its prefix. ERROR_BAD_REQUEST names the key, the
 * cause and the nearest right spelling, and leaves the policy as it was. */
FALLIBLE Error *policy_key_apply(Arena *arena, const char *key, const char *value,
                                 bool is_inherited, Policy *policy);
