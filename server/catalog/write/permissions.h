/* What a change to a table or a view needs beyond `write` on it. Without these checks a writer
 * could reach other tables through its own: by a location, a UUID, a file or an upstream. */
#pragma once

#include "catalog/write/change.h"

/* The change's new prefixes lie where the caller may put files, and its policy sets nothing that is
 * not the caller's to set. */
FALLIBLE Error *permissions_check_change(Arena *arena, const Services *services, Db *db,
                                         const Actor *actor, const PendingChange *pending);

/* Whether `permissions_check_overlap` has anything to do. */
bool permissions_guard_overlap(const Actor *actor, const PendingChange *pending);

/* Nobody else has the prefixes that the change gains, or its UUID. An administrator is stopped only
 * from sharing unawares. The answer holds only in a transaction that has called
 * `db_lock_locations`. */
FALLIBLE Error *permissions_check_overlap(Arena *arena, const Services *services, Db *db,
                                          const Actor *actor, const PendingChange *pending);

/* Whether the caller may have the server read this file, to register it under the change's name.
 * `holder` has that name now, or is NULL. */
FALLIBLE Error *permissions_check_file(Arena *arena, const Services *services, Db *db,
                                       const Actor *actor, const PendingChange *pending,
                                       const Relation *holder, const char *file);

/* A new name needs `write` on both namespaces, and must not raise the caller's own privilege on the
 * relation. */
FALLIBLE Error *permissions_check_move(Arena *arena, const Actor *actor, const Relation *relation,
                                       const char *namespace_name);

/* The same for a dropped relation, which is the business of the namespace that it was in. */
bool permissions_allow_undrop(const Actor *actor, const Relation *dropped,
                              const char *namespace_name);

/* `before` is NULL for a new namespace. */
FALLIBLE Error *permissions_check_namespace(Arena *arena, const Services *services,
                                            const Actor *actor, const char *name, json_t *before,
                                            json_t *after);

/* These two are for properties from anywhere. `before` may be NULL. */
FALLIBLE Error *permissions_check_maintenance(Arena *arena, const Actor *actor, Target target,
                                              json_t *before, json_t *after);
FALLIBLE Error *permissions_check_upstreams(Arena *arena, const Actor *actor, const json_t *before,
                                            const IdentifierList *upstreams);
