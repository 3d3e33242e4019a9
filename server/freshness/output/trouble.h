/* Why a table is not fresh, as it stands now. Events tell only of changes of status. This also
 * follows the owner and the cause, so that those who page can go by the present. */
#pragma once

#include "base/json/record.h"
#include "freshness/contract/contract.h"

typedef struct {
    Identifier table;   /* Not stored. A source has its warehouse here, with an empty name. */
    const char *status; /* NULL if there is no trouble. */
    const char *owner;
    const char *reasons; /* With commas between. */
    const char *warning;
    Identifier upstream; /* The stale table where it starts. It has no name if there is none. */
    int64_t at_ms;       /* When the warning was written. */
} Trouble;

typedef LIST_OF(Trouble) Troubles;

extern const RecordField trouble_fields[];

/* It borrows nothing from the contract. */
Trouble trouble_of(Arena *arena, const Contract *contract);

/* Changes with the name and with all but the warning, whose ages grow. 0 if the table is fresh. */
int64_t trouble_digest(const Contract *contract);
