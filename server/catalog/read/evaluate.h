/* From the row of a table or a view to its contract. */
#pragma once

#include "catalog/services.h"
#include "db/catalog/relations.h"
#include "freshness/contract/contract.h"

/* The policy that the relation would have with the properties and the learned upstreams of this
 * state. Only the row's identifier and policy version are read. */
FALLIBLE Error *evaluate_policy(Arena *arena, const Services *services, Db *db,
                                const Relation *relation, const TableState *state, Policy *out);

#define REASON_RECOVERY_PENDING "recovery-pending"

/* Why the row's pointer may be behind storage. Its reason is NULL if there is no cause to think so.
 */
Doubt evaluate_doubt(Arena *arena, const Relation *relation);

/* Usually from the cache, with no query. It lives as long as `arena`. */
FALLIBLE Error *evaluate_evidence(Arena *arena, const Services *services, Db *db,
                                  const Relation *relation, const Evidence **out);

/* For a row that is no table's present one. */
FALLIBLE Error *evaluate_evidence_uncached(Arena *arena, const Services *services, Db *db,
                                           const Relation *relation, Evidence *out);

typedef struct {
    Relations rows;
    EvidenceList evidence; /* Of each row. */
} Upstreams;

/* An upstream's evidence, concealed if the actor may not see it. */
FALLIBLE Error *evaluate_upstream(Arena *arena, const Services *services, Db *db,
                                  const Actor *actor, const Relation *row, const Evidence **out);
/* Those that exist, at any depth. There is no query if the policy names none. */
FALLIBLE Error *evaluate_upstreams(Arena *arena, const Services *services, Db *db,
                                   const Actor *actor, const Policy *policy, Upstreams *out);
/* What a table of this name would be made from, under this policy. */
FALLIBLE Error *evaluate_lineage(Arena *arena, const Services *services, Db *db, const Actor *actor,
                                 Identifier name, const Policy *policy, Lineage *out);

typedef struct {
    const Evidence *evidence;
    Upstreams upstreams;
    Contract contract;
} Evaluation;

/* The contract now. */
FALLIBLE Error *evaluate(Arena *arena, const Services *services, Db *db, const Actor *actor,
                         const Relation *relation, Evaluation *out);

/* For one table among many, if its records are damaged: a contract whose status is `unknown`. */
FALLIBLE Error *evaluate_damaged(Arena *arena, const Services *services, Db *db,
                                 const Relation *relation, const Error *damage, Contract *out);

static inline bool evaluation_has_contract(const Evaluation *evaluation)
{
    return evidence_has_contract(evaluation->evidence);
}
