/* The keys of a policy. `policy_keys` is their one definition: parsing, defaults and the shell's
 * completion come from it. The dashboard's form, schema/policy*.json and the manual are files of
 * their own, and test_policy_keys.c names any key that one of them lacks. The `health.*` keys
 * follow from thresholds.h. */
#pragma once

#include "freshness/policy/policy.h"

/* Reads one kind of value, which is trimmed, into `member`: the field that the key's row names. */
typedef Error *ValueReader(Arena *arena, const char *value, Policy *policy, void *member);

typedef struct {
    const char *name; /* Without the prefix. */
    ValueReader *read;
    size_t offset; /* Of its field in a Policy. */
    /* Of a duration. Any other field starts as zero: false, NULL or the first of its choices. */
    int64_t default_ms;
    const char *help; /* As the dashboard's form shows it. */
} PolicyKey;

/* Ends with a row that has no name. */
extern const PolicyKey policy_keys[];

/* Of a table that sets and inherits nothing. It has no `zones`. */
Policy policy_defaults(void);
TextList policy_key_names(Arena *arena);
/* Whether the name, without the prefix, is that of a limit on an age. */
bool policy_key_is_limit(const char *name);

/* Reads one property into the policy. `key` has its prefix. ERROR_BAD_REQUEST names the key, the
 * cause and the nearest right spelling, and leaves the policy as it was. */
FALLIBLE Error *policy_key_apply(Arena *arena, const char *key, const char *value,
                                 bool is_inherited, Policy *policy);

/* Whether it is one of our keys with other separators or a slip in its prefix, as
 * `freshness_stale_after` is. Somebody's own `freshness_sla` is not. */
bool policy_key_is_misspelt(Arena *arena, const char *key);
