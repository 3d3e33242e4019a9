/* Proposes limits for a table from the times of its past loads, and tries them on those loads. */
#pragma once

#include "freshness/ledger/volume.h"
#include "freshness/policy/policy.h"

#define BACKTEST_MS (30 * DAY_MS)
/* Enough to see four month ends. */
#define SUGGESTED_FROM_MS (130 * DAY_MS)

typedef struct {
    const char *key;
    const char *value;
    const char *reason; /* A sentence. */
} SuggestedSetting;

typedef struct {
    LIST_OF(SuggestedSetting) settings;
    const char *no_limit;    /* A sentence on why it proposes no limit, or NULL if it does. */
    json_t *file_properties; /* What a policy file has set for the table. May be NULL. */
    int64_t tested_from_ms;
    IdList alerts_ms; /* When the table would have turned stale since then. */
} Suggestion;

/* `loads` are in order. */
Suggestion suggest_limits(Arena *arena, const Policy *policy, const Loads *loads, int64_t now_ms);

/* "Would have alerted twice in 30 days, on 2026-12-01 and 2026-12-09." NULL if it has no limit. */
const char *suggestion_backtest(Arena *arena, const Suggestion *suggestion, const TimeZone *zone,
                                int64_t now_ms);

/* The table's lines under `tables:` in a file of policies, which is YAML. */
const char *suggestion_entry(Arena *arena, const Suggestion *suggestion, Identifier table,
                             const char *backtest);
