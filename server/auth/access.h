/* Who is acting, and what they may do. */
#pragma once

#include "db/auth/grants.h"
#include "db/catalog/relations.h"
#include "db/visibility.h"

typedef enum {
    ACTOR_NOBODY,    /* Not signed in. It is the zero value, so a forgotten actor is denied. */
    ACTOR_PRINCIPAL, /* May do what its grants allow. */
    ACTOR_ANYONE,    /* Authentication is off, so everything is allowed. */
    ACTOR_SERVER,    /* The server's own work, which is allowed everything too. */
} ActorKind;

typedef struct RequestContext RequestContext; /* In catalog/request.h. */

typedef struct {
    ActorKind kind;
    const char *principal;   /* The name in the ledger and the logs. May be NULL. */
    TextList groups;         /* Each as `group:NAME`. */
    Grants grants;           /* A principal's own, and its groups'. */
    const char *warning;     /* Why it may have fewer grants than it expects, or NULL. */
    Privilege needs;         /* A table or a view is found only if the actor holds this on it. */
    RequestContext *request; /* Needed only for changes. */
} Actor;

/* For background work that changes no table. */
extern const Actor server_actor;

/* Whether grants do not apply to it. */
static inline bool actor_is_unrestricted(const Actor *actor)
{
    return actor->kind == ACTOR_ANYONE || actor->kind == ACTOR_SERVER;
}

#define WHOLE_CATALOG ((Target){{NULL, NULL}, 0})

static inline Target target_namespace(const char *name)
{
    return (Target){{name, NULL}, 0};
}

/* A name may pass to another table, so whatever is found under it must be checked again. */
static inline Target target_named(Identifier identifier)
{
    return (Target){identifier, 0};
}

static inline Target target_relation(const Relation *relation)
{
    return (Target){relation->identifier, relation->id};
}

/* `the catalog`, `namespace sales` or `table sales.orders`. */
const char *target_display(Arena *arena, Target target);

/* The greatest that any grant gives. */
Privilege access_privilege(const Actor *actor, Target target);

static inline bool access_allows(const Actor *actor, Privilege privilege, Target target)
{
    return actor->kind != ACTOR_NOBODY && access_privilege(actor, target) >= privilege;
}

/* ERROR_FORBIDDEN says what is needed. Nobody gets ERROR_UNAUTHORIZED. */
FALLIBLE Error *access_require(Arena *arena, const Actor *actor, Privilege privilege,
                               Target target);

static inline Error *access_require_admin(Arena *arena, const Actor *actor)
{
    return access_require(arena, actor, PRIVILEGE_ADMIN, WHOLE_CATALOG);
}

/* Adds the caller's warning to an error that a missing grant may have caused. NULL gives NULL. */
Error *access_explain(Arena *arena, const Actor *actor, Error *error);

/* Whether the caller has a grant on the namespace, above it, or on anything under it. */
bool access_leads_through(const Actor *actor, const char *namespace_name);

/* What the caller has at least this privilege on. NULL if that is everything. */
const Visibility *access_visibility(Arena *arena, const Actor *actor, Privilege privilege);

/* The children of `parent`, or with NULL the top level, that lead to a grant. NULL if all do. */
const TextList *access_visible_children(Arena *arena, const Actor *actor, const char *parent);

/* In any case, with spaces around. */
FALLIBLE Error *privilege_parse(Arena *arena, const char *text, Privilege *out);
