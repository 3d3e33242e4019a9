/* What a table is made from, and what is made from it, as far as a caller may see. */
#pragma once

#include "catalog/read/evaluate.h"

typedef enum {
    LINKED_TABLE,
    LINKED_VIEW,
    LINKED_MISSING,
    LINKED_HIDDEN, /* A typed name that the caller may not see, whether or not it exists. */
} LinkedKind;

/* A table or a view that is reached from another, with the last edge on the way to it. */
typedef struct {
    Identifier identifier;
    LinkedKind kind;
    int64_t depth;
    Identifier through;    /* The edge's other end. It has no name if the caller may not see it. */
    IdentifierList inputs; /* Its own upstreams, as far as they are listed or are the start. */
    const char *origin;
    const LearnedJob *job; /* NULL for a typed edge. */
    const char *contract;  /* As JSON. NULL if it has none, or if the caller may not see it. */
} Linked;

typedef struct {
    LIST_OF(Linked) items; /* Nearest first. */
    int64_t hidden_count;  /* Those that are left out, since the caller may not see them. */
    bool is_truncated;
} Links;

/* Renders a contract, whose working memory then goes. */
typedef void LinkRenderer(JsonWriter *writer, const Contract *contract);

typedef struct {
    const Relation *start;
    size_t limit;
    LinkRenderer *render;
} LinkQuery;

const char *linked_kind_name(LinkedKind kind);

/* It stops at each upstream that the caller may not see. */
FALLIBLE Error *catalog_list_upstreams(Arena *arena, const Services *services, Db *db,
                                       const Actor *actor, const LinkQuery *query, Links *out);
FALLIBLE Error *catalog_list_downstream(Arena *arena, const Services *services, Db *db,
                                        const Actor *actor, const LinkQuery *query, Links *out);
