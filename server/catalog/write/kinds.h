/* For this folder alone: what sets one kind of change apart from the others. */
#pragma once

#include "catalog/write/change.h"

typedef enum {
    FILE_KEPT,  /* The pointer stays. */
    FILE_NEW,   /* The change writes a metadata file. */
    FILE_GIVEN, /* The pointer moves to a file that exists. */
} FileRule;

/* Runs before anything is written. It may refuse, and fills in `evidence` and `policy`. */
typedef Error *CheckStep(Arena *arena, const Services *services, Db *db, const Actor *actor,
                         PendingChange *pending);
/* Advances the table's state, and adds the ledger entries. It writes nothing, and may refuse. */
typedef Error *RecordStep(Arena *arena, Db *db, PendingChange *pending, LedgerRecord *record);
typedef Error *TransactionStep(Arena *arena, Db *transaction, PendingChange *pending);
/* Runs once the change is durable, so it cannot fail. `relation` is still the row as it was read.
 */
typedef void FinishStep(Arena *arena, const Services *services, Db *db, PendingChange *pending);

/* Any step may be NULL. Without the two that need a transaction, a change is one statement. */
typedef struct {
    FileRule file;
    /* Its snapshots were committed elsewhere, so their writers' clocks date them, not ours. */
    bool is_dated_by_writers;
    bool swaps_only_with_entries;
    CheckStep *check;
    RecordStep *record;
    TransactionStep *before_swap;
    TransactionStep *after_swap;
    FinishStep *finish;
} KindRules;

const KindRules *kind_rules(ChangeKind kind);

/* metadata_steps.c. Their check is `change_check`. */
RecordStep record_metadata;
TransactionStep give_row, complete_row, save_followed;
FinishStep finish_metadata;

/* rename_steps.c */
CheckStep check_rename;
RecordStep record_rename;
TransactionStep vacate_name, take_name;
FinishStep finish_rename;

/* lineage_steps.c */
CheckStep check_lineage;
RecordStep record_lineage;

/* ledger_steps.c */
CheckStep read_current_evidence;
RecordStep record_heartbeat, record_retirement, record_run_outcome;
TransactionStep end_run_row, announce_run_outcome;
