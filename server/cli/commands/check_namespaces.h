/* For `freshberg check`: the tables of a namespace, and their contracts in few requests. */
#pragma once

#include "cli/names.h"

/* Appends its tables and those under it, but for dbt's temporary ones. It is an error if there are
 * none, or if the caller might not see them all. */
FALLIBLE Error *namespace_list_tables(Arena *arena, RestClient *client, Name name, Names *out);

/* A JSON object that maps the key of each of their tables to its contract. */
FALLIBLE Error *namespaces_read_contracts(Arena *arena, RestClient *client, const Names *namespaces,
                                          json_t **out);
