/* Settings that an administrator gives to many tables at once. */
#pragma once

#include "freshness/policy/policy.h"

typedef struct Pattern Pattern;

/* Tables picked by name, by regular expression, or both. */
typedef struct {
    TextList names;   /* Of tables or namespaces, with their parts joined by 0x1F. */
    Pattern *pattern; /* May be NULL. */
} Selection;

typedef struct {
    const char *name;
    Selection scope;
    Selection exclusions;
    int64_t priority;
    json_t *properties;
    json_t *document; /* The policy in its stored and public form. */
} NamedPolicy;

typedef LIST_OF(NamedPolicy) NamedPolicies;

/* ERROR_BAD_REQUEST names the field and the cause. The settings' values are not checked. */
FALLIBLE Error *named_policy_read(Arena *arena, const char *name, json_t *request,
                                  NamedPolicy *out);

/* The same with every check, for one that is not yet stored. */
FALLIBLE Error *named_policy_read_new(Arena *arena, const ZoneSource *zones, const char *name,
                                      json_t *request, NamedPolicy *out);

/* Appends the policies that cover the table: the most specific first, then by priority and name.
 * Thread-safe. */
void named_policies_add_layers(Arena *arena, const NamedPolicies *policies, Identifier table,
                               PolicyLayers *layers);
