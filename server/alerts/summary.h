/* Many events in a few lines for people. */
#pragma once

#include "alerts/webhook.h"

typedef struct {
    const char *text;
    size_t change_count; /* How many tables' changes it tells of. */
    Identifier subject;  /* The table that it is about or starts from. No name if there are many. */
} SummaryLine;

typedef LIST_OF(SummaryLine) SummaryLines;

/* Worst first. Of several events of a type about one table, only the last is told. A stale table
 * shares its line with those that it spoils, and so do many tables with the same change. */
SummaryLines summary_lines(Arena *arena, const Deliveries *deliveries, int64_t now_ms);
