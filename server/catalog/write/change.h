/* The one way to change a table or a view. An operation describes what it wants as a PendingChange
 * and calls `changes_apply`, inside `change_with_retries`. README.md in this folder follows a
 * commit through every step. */
#pragma once

#include "catalog/read/metadata_file.h"
#include "catalog/read/succession.h"
#include "freshness/contract/evidence.h"
#include "freshness/ledger/poll_steps.h"
#include "iceberg/commit/create.h"
#include "maintenance/run.h"

/* kinds.c says what each one does. */
typedef enum {
    CHANGE_CREATE,
    CHANGE_COMMIT,
    CHANGE_ASSERT, /* A part of a transaction that only needs its table to be unchanged. */
    CHANGE_REGISTER,
    CHANGE_UNDROP,
    CHANGE_RECOVERY, /* Registers commits that the database has lost. */
    CHANGE_FOLLOW,   /* Registers what a source has under a name: a new table, or a renamed one. */
    CHANGE_POLL, /* The commits that a source has had, or with no new file a change of our policy.
                  */
    CHANGE_RENAME,
    CHANGE_HEARTBEAT,
    CHANGE_RETIREMENT,
    CHANGE_RUN_OUTCOME,
    CHANGE_LINEAGE,
    CHANGE_KIND_COUNT,
} ChangeKind;

typedef enum {
    ROW_EXISTS,
    ROW_IS_NEW,
    ROW_IS_DROPPED, /* It comes back, or a followed one moves, to the name in `relation`. */
} RowState;

typedef struct {
    Run *run; /* As it is to end. */
    const char *from_state;
    bool only_if_lapsed;
} RunEnding;

typedef struct {
    ChangeKind kind;
    Relation relation; /* As it was read, with its intervals; once applied, as it is. */

    /* For the kinds that bring metadata. */
    RowState row;
    Relation *replaced;         /* Another that gives up the name, and is dropped. May be NULL. */
    const MetadataFile *before; /* Of a commit, and of a retirement. Otherwise NULL. */
    MetadataFile after;
    MetadataChange change;       /* Of a table. */
    const char *registered_file; /* A file that holds `after` already, or NULL. */
    /* Of a new one: where it goes unless its request says otherwise. */
    const char *default_location;
    /* Those that the commit sets or removes, whether or not that changes the metadata. */
    TextList named_properties;
    json_t *new_overrides;  /* To add to the state's. May be NULL. */
    Identifier former_name; /* Of a row that has been followed, and gets another. */
    PollSteps steps;        /* Of a table's poll. `change` is the last one's. */
    int64_t earliest_ms;    /* For those: the time of the poll before. */
    bool is_choice;         /* A recovery that an operator has decided on, which ends the hold. */

    /* For the others. */
    Identifier destination; /* Of a rename. */
    const char *writer;     /* Of a heartbeat or a retirement. */
    int64_t watermark_ms;   /* Of a heartbeat, or NO_TIME. */
    RunEnding ending;
    Learned learned; /* Of a change of lineage: all that is known after it. */

    /* Filled in on the way. */
    Evidence evidence;  /* Before the change, but with the settings that it takes over. */
    Policy policy;      /* After it. */
    json_t *properties; /* The state's, after it. */
    Takeover takeover;
    TableChange facts;
    TextList prefixes;
    const char *file; /* Where the pointer goes. */
    Relation result;
    bool awaits_journal; /* It may not be acknowledged before the journal has been written. */
} PendingChange;

/* Checks the changes and makes them take effect: all or none, at one ledger time. ERROR_LOST_SWAP
 * if a row changed or a name was taken since it was read. ERROR_OUTCOME_UNKNOWN if they may have
 * taken effect; after any other error they have not. */
FALLIBLE Error *changes_apply(Arena *arena, const Services *services, Db *db, const Actor *actor,
                              PendingChange *changes, size_t count);

/* One try at a change. It may be called again, and must read afresh each time. */
typedef Error *Attempt(Arena *arena, const Services *services, Db *db, const Actor *actor,
                       void *context);

/* Takes this server's locks on the tables, and repeats `attempt` for as long as it loses the swap
 * to another server. In the end that is ERROR_OVERLOADED. */
FALLIBLE Error *change_with_retries(Arena *arena, const Services *services, Db *db,
                                    const Actor *actor, const Identifier *tables, size_t count,
                                    Attempt *attempt, void *context);

/* Starts the creation of a relation that does not exist. ERROR_ALREADY_EXISTS if its name is taken,
 * ERROR_NO_SUCH_NAMESPACE, or ERROR_BAD_REQUEST for a name that is not allowed. `out_new` gets a
 * fresh UUID and the default location. */
FALLIBLE Error *change_new(Arena *arena, const Services *services, Db *db, const Actor *actor,
                           Identifier identifier, bool is_view, PendingChange *out,
                           NewRelation *out_new);

/* The same, whether or not the name is taken. */
FALLIBLE Error *change_new_over_name(Arena *arena, const Services *services, Db *db,
                                     Identifier identifier, bool is_view, PendingChange *out,
                                     NewRelation *out_new);

/* Refuses a change to the files or the name of a relation that is not ours to change. */
FALLIBLE Error *change_check_writable(Arena *arena, const Services *services,
                                      const Relation *relation);
/* The same for one that is to get this name. */
FALLIBLE Error *change_check_destination(Arena *arena, const Services *services, Identifier name);

/* Makes `after`, which is the content of that file, take effect as it is. */
void change_register_file(Arena *arena, PendingChange *pending, ChangeKind kind, const char *file);

/* Whether a commit that leaves the metadata as it is still removes a setting that is kept
 * here alone: an override, or one that the table took over from its predecessor. */
FALLIBLE Error *change_drops_settings(Arena *arena, const Services *services, Db *db,
                                      const PendingChange *pending, bool *out);

/* ERROR_ALREADY_EXISTS, in the words that clients match. */
NEVER_NULL Error *name_is_taken(Arena *arena, const Relation *holder, bool by_view);

/* Says which table the error, if any, is about. That goes last, since clients match the start. */
FALLIBLE Error *in_transaction_part(Arena *arena, Error *error, Identifier table,
                                    size_t part_count);

/* Reads the view's SQL into `learned`. It names no table that the actor may not see, unless
 * `learned` did before. */
void change_read_view(Arena *arena, const Services *services, const Actor *actor,
                      const Relation *row, const ViewMetadata *view, Learned *learned);

/* Checks the locations and the policy of `after`, and gathers what the ledger will need.
 * `changes_apply` does this itself; a staged create needs it alone. */
FALLIBLE Error *change_check(Arena *arena, const Services *services, Db *db, const Actor *actor,
                             PendingChange *pending);
