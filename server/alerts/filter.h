/* Which events and which tables a webhook is about, and what it may say of them. */
#pragma once

#include "alerts/silence.h"
#include "freshness/output/events.h"
#include "freshness/output/trouble.h"

typedef struct {
    TextList types;
    bool has_namespaces; /* If not, it is about all of them. */
    TextList namespaces;
    bool names_one_namespace; /* The request had the field `namespace`. */
    const char *owner;        /* May be NULL. */
    unsigned statuses;        /* A bit for each `Status`, or 0 for no filter. */
    bool is_confined;         /* Its messages may name nothing outside its namespaces. */
} Filter;

/* As `"sales.eu"` or `["sales", "eu"]`. */
FALLIBLE Error *field_typed_namespace(Arena *arena, const json_t *object, const char *key,
                                      const char **out);

/* The fields `namespace` and `namespaces`. */
FALLIBLE Error *filter_read_namespaces(Arena *arena, const json_t *request, Filter *out);
/* The fields `types`, `status` and `owner`, whose defaults depend on whether the format pages. */
FALLIBLE Error *filter_read_choices(Arena *arena, const json_t *request, bool pages, Filter *out);

/* Worst first. */
TextList filter_status_names(Arena *arena, const Filter *filter);

bool filter_covers(const Filter *filter, const char *namespace_name);
bool filter_takes_owner(const Filter *filter, const char *owner);
bool filter_takes_status(const Filter *filter, const char *status);
/* A source stands for the tables of its warehouse, but has no owner. */
bool filter_takes_source(const Filter *filter, const char *warehouse);

/* Whether the event says that a table's status or health is bad, or good again. */
bool event_is_trouble(const Event *event);
bool event_is_recovery(const Event *event);

/* `is_announced` says that the webhook has sent trouble of this type about this table, and no
 * recovery yet. It then follows the table until it recovers, whatever the owner and the status. */
bool filter_passes(Arena *arena, const Filter *filter, const Silences *silences, const Event *event,
                   bool is_announced);

/* Both take out what a confined webhook may not say, and leave the rest of them alone. */
void filter_conceal_event(Arena *arena, const Filter *filter, const Event *event);
void filter_conceal_trouble(Arena *arena, const Filter *filter, Trouble *trouble);
