/* Named policies, and the version under which servers cache inherited policy. */
#pragma once

#include "base/json/json.h"
#include "db/db.h"

/* Call after changing what tables inherit: under this namespace or, with NULL, anywhere. */
FALLIBLE Error *db_note_policy_change(Arena *arena, Db *transaction, const char *namespace_name);
/* The same for the tables and the namespaces with these keys. */
FALLIBLE Error *db_note_policy_changes(Arena *arena, Db *transaction, const TextList *keys);
FALLIBLE Error *db_read_policy_version(Arena *arena, Db *db, const char **out_version,
                                       int64_t *out_now_ms);

/* A JSON array of their documents, by name. */
FALLIBLE Error *db_read_named_policies(Arena *arena, Db *db, json_t **out);
/* ERROR_ALREADY_EXISTS if there is one of that name, unless it may be replaced. */
FALLIBLE Error *db_put_named_policy(Arena *arena, Db *transaction, const char *name,
                                    json_t *document, bool may_replace);
FALLIBLE Error *db_delete_named_policy(Arena *arena, Db *transaction, const char *name,
                                       bool *out_existed);
