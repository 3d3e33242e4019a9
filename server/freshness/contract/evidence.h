/* Everything from which one table is evaluated, but the time. Immutable once made. */
#pragma once

#include "freshness/contract/last_poll.h"
#include "freshness/ledger/clock_steps.h"
#include "freshness/manifests/head_stats.h"

/* Why the catalog cannot vouch for what it has recorded of a table. */
typedef struct {
    const char *reason; /* As in a contract. NULL if there is no doubt. */
    const char *cause;
} Doubt;

typedef struct {
    Identifier identifier;
    const char *name;    /* For messages. */
    bool is_view;        /* A view has a name, a policy and upstreams, and nothing else. */
    bool is_concealed;   /* An upstream that the caller may not see: no message may describe it. */
    bool conceals_names; /* A view whose SQL names a table that the caller may not see. */
    TableState state;
    Policy policy;
    json_t *conflict_counts; /* May be NULL. */
    HeadStats head_stats;
    ClockSteps clock_steps;
    Doubt doubt;
    bool is_followed;
    LastPoll last_poll; /* Only if it is. */
    /* What head_stats.h's tests say of it, kept so that a load need not repeat them. */
    bool head_stats_are_current;
    bool newest_event_stands;
    bool is_pending; /* Manifests that are yet to be read may change the as-of time. */
} Evidence;

/* Fills in the fields that follow from the others. */
void evidence_complete(Arena *arena, Evidence *evidence);

/* Gives the policy of the table of this name the upstreams that were learned, unless it has a list
 * of its own. An empty list counts. */
void policy_add_learned(Arena *arena, Policy *policy, const Learned *learned, Identifier name);

static inline bool policy_lists_upstreams(const Policy *policy)
{
    return policy_setting(policy, "upstreams") != NULL;
}

/* Why a view's tables are not known, or NULL. */
const char *evidence_view_problem(const Evidence *evidence);

/* A view has one only through its tables. */
static inline bool evidence_has_contract(const Evidence *evidence)
{
    return !evidence->is_view || evidence->policy.upstreams.count > 0 ||
           evidence_view_problem(evidence);
}

#define CONCEALED_NAME "a table that you may not see"

/* A copy that is concealed. */
const Evidence *evidence_concealed(Arena *arena, const Evidence *evidence);

/* Whether the manifest reader has anything to do. */
bool evidence_needs_reading(const Evidence *evidence);
/* Changes with everything that the reader's result depends on. */
const char *evidence_inputs_key(Arena *arena, const Evidence *evidence);
/* Whether a commit awaits the reading of its manifests. */
bool evidence_has_unread_commit(const Evidence *evidence);
/* Whether what has been read says nothing of the present head, as just after a rollback. */
bool evidence_is_unproven(const Evidence *evidence);
/* Whether the store has said that a file of the head is missing or damaged. */
bool evidence_is_unreadable(const Evidence *evidence);
bool evidence_is_empty(const Evidence *evidence);
bool evidence_has_event_time_column(const Evidence *evidence);
/* Whether Kafka Connect writes the table, and its event time is Debezium's source time. A job that
 * copies those columns into a table of its own does not count. */
bool evidence_is_fed_by_debezium(const Evidence *evidence);

/* When the table last got data, as the policy counts it, even if those rows are gone. Its time is
 * the recorded one, or NO_TIME. */
Arrival evidence_last_data(const Evidence *evidence);
/* The same of the data that it has, with the time as the clock would show it now. */
Arrival evidence_as_of(const Evidence *evidence);
/* What a table that reads this one inherits: NO_TIME if unknown, or SOURCE_IS_STATIC. */
int64_t evidence_source_as_of_ms(const Evidence *evidence);

/* The table after one of its commits. */
typedef struct {
    TableState state; /* Only its `table_head_fields`. */
    SnapshotEvidence evidence;
} Head;

/* The evidence as it was at an earlier head, as far as the status depends on it. `settings` are
 * those of `policy_settings`, from which it takes what was inherited. */
Evidence evidence_in_past(Arena *arena, const Evidence *now, const Head *head, json_t *settings);
