/* The tables that are not fresh, and the alerts that each webhook has open for them. */
#pragma once

#include "alerts/paging.h"
#include "db/work.h"

typedef struct {
    int64_t table_id;
    const char *status; /* NULL if its trouble is over. */
    const char *details;
} TroubleChange;

typedef LIST_OF(TroubleChange) TroubleChanges;

/* It borrows nothing from the trouble. */
TroubleChange trouble_change(Arena *arena, int64_t table_id, const Trouble *trouble);

/* For the holder of the evaluator's lock. At most one change for each table. */
FALLIBLE Error *db_write_troubles(Arena *arena, Db *transaction, const TroubleChanges *changes);

typedef struct {
    AlertState state;
    Situation situation; /* It may hold more than the webhook's filter takes. */
    int64_t version;     /* The situation is at least so new. */
} StoredAlerts;

FALLIBLE Error *db_read_alerts(Arena *arena, Db *db, const Webhook *webhook, StoredAlerts *out);

/* Stores the state, and renews the lease. It stores nothing, and says so, if another sender has the
 * lease or the destination has changed. */
FALLIBLE Error *db_write_alerts(Arena *arena, Db *db, const WorkLease *lease, int64_t lease_ms,
                                const Paging *paging, int64_t version, bool *out_is_stored);
