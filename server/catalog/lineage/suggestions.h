/* Upstreams that an engine's reports suggest: what an application scanned before it committed. One
 * application may run unrelated queries, so they never bear on a contract. */
#pragma once

#include "catalog/services.h"
#include "db/freshness/lineage.h"

/* `report` is a ScanReport of a table that the actor may read, or a CommitReport. One that names no
 * application is passed over, and so is a failure: the engine could do nothing about it. */
void catalog_note_report(Arena *arena, Db *db, const Actor *actor, Identifier table,
                         const json_t *report);

/* Those that the actor may see, and that are not among `known`. */
FALLIBLE Error *catalog_suggest_upstreams(Arena *arena, Db *db, const Actor *actor,
                                          Identifier table, const IdentifierList *known,
                                          Suggestion *out);
