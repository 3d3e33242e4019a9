/* Vended storage keys, or the offer to sign requests, in the answers that carry a table. */
#pragma once

#include "api/call.h"
#include "catalog/operations/vending.h"

typedef struct {
    Vended vended;
    const char *refresh_path;
    const char *signer_path; /* NULL unless the client is to have its requests signed. */
    const char *failure;     /* Why a create or a register, which stands, comes with no keys. */
} Delegation;

static inline bool delegation_is_present(const Delegation *delegation)
{
    return delegation->vended.count > 0 || delegation->signer_path || delegation->failure;
}

/* Gets keys if the route gives any and the client asked for them, and forbids caching then. */
FALLIBLE Error *delegation_prepare(Arena *arena, Call *call, const Relation *relation,
                                   Delegation *out);

/* Members of `config`, where older clients look for keys. */
void delegation_write_config(JsonWriter *writer, const Call *call, const Delegation *delegation);

/* The member `storage-credentials`, if there are keys. */
void delegation_write_credentials(JsonWriter *writer, const Call *call,
                                  const Delegation *delegation);

/* The table of the path, or the staged create that the parameter `staged` names. */
FALLIBLE Error *delegation_find_table(Arena *arena, Call *call, Relation *out);
