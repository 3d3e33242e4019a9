/* What was last concluded about a table, and the events that lead from there to now. */
#pragma once

#include "freshness/contract.h"
#include "freshness/events.h"

typedef struct {
    int64_t at_ms;  /* NO_TIME before the first verdict. */
    int64_t due_ms; /* When time alone may change it, or NO_TIME. */
    int64_t revision;
    const char *key; /* The table's name. */
    /* NULL before the first verdict, and while the table is dropped. */
    const char *status;
    const char *health;
    /* Enough of the evidence to judge the time that follows, should the evidence change. */
    TableState head;
    json_t *settings;
    int64_t newest_event_ms;
} Verdict;

extern const RecordField verdict_fields[];

typedef LIST_OF(TableState) Heads;

typedef struct {
    int64_t table_id;
    const Evidence *evidence; /* As it is now. */
    const EvidenceList *upstreams;
    Heads heads; /* After each commit since the last verdict, oldest first. */
    /* Of the first and the last change of any kind since then, or NO_TIME. */
    int64_t first_change_ms;
    int64_t last_change_ms;
    int64_t now_ms;
} Review;

/* Brings the verdict up to now, and appends each event with the time at which it occurred. */
void verdict_advance(Arena *arena, Verdict *verdict, const Review *review, Events *events);
