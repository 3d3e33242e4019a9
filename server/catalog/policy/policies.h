/* Changing policy other than by an engine's own commit. */
#pragma once

#include "catalog/operations/relations.h"

/* Sets the keys in `settings`, and removes those that are null, by an ordinary commit. */
FALLIBLE Error *catalog_set_policy(Arena *arena, const Services *services, Db *db,
                                   const Actor *actor, Identifier table, json_t *settings,
                                   Relation *out);

/* Gives the policy in its public form. ERROR_ALREADY_EXISTS unless it may replace another. */
FALLIBLE Error *catalog_put_named_policy(Arena *arena, Db *db, const Actor *actor, const char *name,
                                         json_t *request, bool may_replace, json_t **out);

/* ERROR_BAD_REQUEST if there are too many. */
FALLIBLE Error *named_policies_check_count(Arena *arena, Db *transaction);

/* Both give ERROR_NO_SUCH_OBJECT if there is none of that name. */
FALLIBLE Error *catalog_read_named_policy(Arena *arena, Db *db, const Actor *actor,
                                          const char *name, json_t **out);
FALLIBLE Error *catalog_delete_named_policy(Arena *arena, Db *db, const Actor *actor,
                                            const char *name);

/* A JSON array of their public forms, by name. */
FALLIBLE Error *catalog_list_named_policies(Arena *arena, Db *db, const Actor *actor, json_t **out);
