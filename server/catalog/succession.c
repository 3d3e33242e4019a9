#include "catalog/succession.h"

#include "catalog/judge.h"
#include "freshness/successor.h"

Error *takeover_find(Arena *arena, const Catalog *catalog, const Relation *table, TableState *state,
                     Takeover *out)
{
    *out = (Takeover){0};
    if (table->is_view) {
        return NULL;
    }
    TRY(store_find_predecessor(arena, catalog->store, table->identifier, table->id, &out->row));
    if (out->row.id == 0) {
        return NULL;
    }
    out->row.predecessor.policy_version = table->policy_version;
    TRY(judge_evidence_uncached(arena, catalog, &out->row.predecessor, &out->predecessor));
    state->predecessor_properties = successor_settings(arena, &out->predecessor.state);
    return NULL;
}

void takeover_record(Arena *arena, Takeover *takeover, LedgerRecord *record)
{
    if (takeover->row.id != 0) {
        successor_record(arena, record, &takeover->predecessor, takeover->row.id);
        takeover->taken_at_ms = record->occasion.now_ms;
    }
}

Error *takeover_store(Arena *arena, Store *transaction, const Takeover *takeover)
{
    if (takeover->row.id == 0) {
        return NULL;
    }
    SnapshotEvidence evidence = successor_evidence(&takeover->predecessor);
    return store_add_succession(arena, transaction, &takeover->row, &evidence,
                                takeover->taken_at_ms);
}

Error *takeover_is_expected(Arena *arena, const Catalog *catalog, Identifier name, bool *out)
{
    int64_t age_ms;
    TRY(store_read_vacancy_age(arena, catalog->store, name, &age_ms));
    *out = age_ms != NO_TIME && age_ms < SUCCESSION_GAP_MS && age_ms > -SUCCESSION_GAP_MS;
    return NULL;
}
