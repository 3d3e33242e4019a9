/* What was last concluded about a table, and the events that lead from there to now. */
#pragma once

#include "freshness/contract/contract.h"
#include "freshness/output/events.h"
#include "freshness/output/trouble.h"

typedef struct {
    int64_t at_ms;  /* NO_TIME before the first evaluation. */
    int64_t due_ms; /* When time alone may change it, or NO_TIME. */
    int64_t revision;
    const char *key; /* The table's name. */
    /* NULL before the first evaluation, and while the table is dropped. */
    const char *status;
    const char *health;
    /* Enough of the evidence to evaluate the time that follows, should the evidence change. */
    Head head;
    bool is_unreadable;
    Doubt doubt;
    bool is_rewound; /* The database has gone back, so the ledger does not tell what came since. */
    json_t *settings;
    json_t *inherited; /* Also those that the table overrides. */
    bool awaits_poll;  /* The next poll of its source is to wake the evaluator. */
    int64_t trouble_digest;
    bool is_trouble_stale;
    /* These are not stored with the rest. While a table awaits a poll, `status` and `at_ms` stay as
     * they were when it began to, so that the time since can be replayed. */
    const char *listed_status;
    int64_t review_at_ms; /* When to evaluate it again, or NO_TIME. */
    int64_t poll_at_ms;   /* As in its contract. */
    Trouble trouble;      /* Filled in only when its digest changes. */
} LastEvaluation;

extern const RecordField last_evaluation_fields[];

/* One that was not read by itself has evidence whose revision is 0. */
typedef LIST_OF(Head) Heads;

/* What readers were last told under the name that the table has taken over. */
typedef struct {
    const char *uuid;
    const char *status; /* Both may be NULL. */
    const char *health;
} Predecessor;

/* How an upstream stood before one of its commits. */
typedef struct {
    size_t index; /* Among the upstreams. */
    int64_t until_ms;
    const Evidence *evidence; /* NULL if it did not exist. */
} EarlierUpstream;

typedef struct {
    int64_t table_id;
    const Evidence *evidence; /* As it is now, like the upstreams. */
    const EvidenceList *upstreams;
    /* The rest is what has happened since the last evaluation. */
    Heads heads;                                /* After each commit, oldest first. */
    LIST_OF(EarlierUpstream) earlier_upstreams; /* Those of one upstream, oldest first. */
    int64_t first_change_ms;                    /* Of any kind, or NO_TIME. */
    /* Of the last that was no commit, such as a change of inherited policy, or NO_TIME. */
    int64_t outside_change_ms;
    int64_t now_ms;
    const char *uuid;
    Predecessor predecessor; /* If it has taken a name over since the last evaluation. */
} Review;

/* The upstreams that the table names now, and those that it named at any of the heads. */
IdentifierList review_upstream_names(Arena *arena, const LastEvaluation *last_evaluation,
                                     const Review *review);

/* Notes how an upstream stood from the last evaluation until it took its present form. `heads` are
 * those after each of its commits since; `before` is NULL if it did not exist yet. */
void review_add_earlier_upstream(Arena *arena, Review *review, size_t index, const Head *before,
                                 const Heads *heads);

/* Brings the last evaluation up to now, and appends each event with the time at which it occurred.
 */
void last_evaluation_advance(Arena *arena, LastEvaluation *last_evaluation, const Review *changes,
                             Events *events);

/* Lists go worst first: by status, then health, then name. A sort key is a digit for each of the
 * first two, and then the table's `identifier_key`. */
const char *sort_key_prefix(Arena *arena, Status status, Severity health);
/* NULL if it has no status. */
const char *sort_key_of_evaluation(Arena *arena, const LastEvaluation *last_evaluation);
