/* What counts as new data for one value of a partition field. These are the rules of new_data.h,
 * applied to that value's files alone. */
#pragma once

#include "freshness/ledger/event_history.h"
#include "freshness/ledger/snapshot_evidence.h"
#include "freshness/manifests/value_files.h"

typedef struct {
    const Policy *policy;
    const EventHistory *history;
    Arrival table_as_of; /* The last commit that counted for the whole table. */
    int64_t clock_steps;
    bool lacks_time_zone;
    /* The value's earlier files have been seen, or there were none. If not, an overwrite may have
     * copied rows of any age. */
    bool knows_past;
    /* Whatever is new to a value came no earlier than this, though a later commit may have
     * rewritten its file before anyone looked. NO_TIME if that is not known. */
    int64_t unread_since_ms;
} ValueRules;

ValueState value_state_new(Arena *arena, const char *label, const char *field);

/* Takes in a commit that is later than any that it has seen, and says whether that counted. */
bool value_take_commit(ValueState *value, const ValueCommit *commit, const ValueRules *rules);

/* Learns the value's pace from a commit that has just counted. */
void value_note_load(Arena *arena, ValueState *value, FieldState *field,
                     const SnapshotEvidence *table);

/* After the commits, finds the value's newest data among these files, which may be NULL. If they
 * are not all its files and that data is not among them, it gives false. */
bool value_settle(ValueState *value, const ValueFiles *files, bool are_all,
                  const ValueRules *rules);

/* Sets the time by which its next data is due. */
void value_forecast(ValueState *value, const FieldState *field, const ActiveTime *active);

/* Whether a value that kept pace has stopped, while its field has gone on. */
bool value_is_silent(const ValueState *value, const FieldState *field,
                     const SnapshotEvidence *table);
