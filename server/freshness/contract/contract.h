/* The freshness contract: a pure function of a table's evidence and the time. */
#pragma once

#include "freshness/contract/health.h"
#include "freshness/contract/lineage.h"
#include "freshness/contract/watermark.h"

/* From best to worst. */
typedef enum {
    STATUS_FRESH,
    STATUS_UNKNOWN,
    STATUS_LATE,
    STATUS_STALE,
    STATUS_COUNT,
} Status;

/* Absent times are NO_TIME, and absent texts NULL. */
typedef struct {
    const char *name; /* The table's. */
    Status status;
    /* It is followed, or made from a table that is, and its status may be another once the source
     * has been seen again. */
    bool awaits_poll;
    TextList reasons; /* Worst first. */
    size_t reason_counts[STATUS_COUNT];
    const char *warning;
    Identifier stale_upstream; /* The one that `upstream-stale` is about. */
    int64_t evaluated_at_ms;
    int64_t stale_at_ms;
    bool has_head;
    int64_t head_id;
    Arrival as_of;
    bool is_pending; /* Manifests that are yet to be read may change `as_of`. */
    int64_t last_heartbeat_ms;
    Watermark watermark;
    Health health;
    const char *authority;
    const char *owner;
    int64_t source_as_of_ms;
    int64_t stale_after_ms;
    int64_t warn_after_ms;
    const char *policy_from;
    bool is_static;
    int64_t orphan_interval_ms; /* NO_TIME unless its orphan files are to be removed. */
    /* If nothing is committed, the status and health hold through this time. May be INT64_MAX. */
    int64_t changes_after_ms;
    /* The rest is for followed tables. */
    int64_t source_seen_at_ms;
    int64_t poll_at_ms; /* When its own limits call for a poll. May be INT64_MAX. */
} Contract;

/* `known` holds the upstreams, at any depth, that exist. A view gets the worst of its upstreams'
 * contracts. */
Contract contract_evaluate(Arena *arena, const Evidence *evidence, const EvidenceList *known,
                           int64_t now_ms);

/* With no regard to upstreams, and no health. */
Contract contract_by_own_limits(Arena *arena, const Evidence *evidence, int64_t now_ms);

const char *status_name(Status status);
/* The reverse. Any other text gives STATUS_UNKNOWN. */
Status status_named(const char *name);

/* Sets of statuses or of health values, as bits, from lists such as "fresh, late". */
FALLIBLE Error *status_set_parse(Arena *arena, const char *text, unsigned *out);
FALLIBLE Error *health_set_parse(Arena *arena, const char *text, unsigned *out);
/* The same for any `names`, whose positions give the bits. */
FALLIBLE Error *word_set_parse(Arena *arena, const char *text, const TextList *names,
                               unsigned *out);
