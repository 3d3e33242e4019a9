/* Everything from which one table is judged, but the time. Immutable once made. */
#pragma once

#include "freshness/survey.h"

typedef struct {
    Identifier identifier;
    const char *name;  /* For messages. */
    bool is_view;      /* A view has a name and a policy, and nothing else. */
    bool is_concealed; /* An upstream that the caller may not see: no message may describe it. */
    TableState state;
    Policy policy;
    json_t *conflict_tally; /* May be NULL. */
    Survey survey;
    /* What survey.h's tests say of it, kept so that a load need not repeat them. */
    bool survey_is_current;
    bool survey_stands;
} Evidence;

/* Fills in the fields that follow from the others. */
void evidence_complete(Arena *arena, Evidence *evidence);

#define CONCEALED_NAME "a table that you may not see"

/* A copy that is concealed. */
const Evidence *evidence_concealed(Arena *arena, const Evidence *evidence);

/* When the newest data was committed, as the policy counts data. NO_TIME if there is none. */
Moment progress_as_of(const Progress *progress, const Policy *policy);
/* What a table that reads this one inherits: NO_TIME if unknown, or SOURCE_IS_STATIC. */
int64_t evidence_source_as_of_ms(const Evidence *evidence);

/* The evidence as it was at an earlier head, as far as the status depends on it. `settings` are
 * those of `policy_settings`, from which it takes what was inherited. */
Evidence evidence_in_past(Arena *arena, const Evidence *now, const TableState *head,
                          json_t *settings, int64_t newest_event_ms);
