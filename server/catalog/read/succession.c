#include "catalog/read/succession.h"

#include "catalog/read/evaluate.h"
#include "freshness/contract/successor.h"

Error *takeover_find(Arena *arena, const Services *services, Db *db, const Relation *table,
                     TableState *state, Takeover *out)
{
    *out = (Takeover){0};
    if (table->is_view) {
        return NULL;
    }
    TRY(db_find_predecessor(arena, db, table->identifier, table->id, &out->row));
    if (out->row.id == 0) {
        return NULL;
    }
    out->row.predecessor.policy_version = table->policy_version;
    TRY(evaluate_evidence_uncached(arena, services, db, &out->row.predecessor, &out->predecessor));
    state->predecessor_properties = successor_settings(arena, &out->predecessor);
    learned_take_over(arena, &state->learned, &out->predecessor.state.learned, table->identifier);
    return NULL;
}

void takeover_record(Arena *arena, Takeover *takeover, int64_t source_as_of_ms,
                     LedgerRecord *record)
{
    if (takeover->row.id != 0) {
        successor_record(arena, record, &takeover->predecessor, takeover->row.id, source_as_of_ms);
        takeover->taken_at_ms = record->origin.now_ms;
    }
}

Error *takeover_save(Arena *arena, Db *transaction, const Takeover *takeover)
{
    if (takeover->row.id == 0) {
        return NULL;
    }
    Succession row = takeover->row;
    EventHistory history;
    TRY(record_parse(arena, row.history, event_history_fields, &history));
    int64_t previous_id = takeover->predecessor.state.succession_id;
    bool is_unread = previous_id > history.succession_id;
    Inheritance earlier;
    if (is_unread) {
        TRY(db_read_inheritance(arena, transaction, previous_id, &earlier));
        row.history = record_to_text(arena, event_history_fields, &earlier.history);
    }
    SnapshotEvidence evidence =
        successor_evidence(&takeover->predecessor, is_unread ? &earlier.evidence : NULL);
    return db_add_succession(arena, transaction, &row, &evidence, takeover->taken_at_ms);
}

Error *takeover_is_expected(Arena *arena, Db *db, Identifier name, bool *out)
{
    int64_t age_ms;
    TRY(db_read_vacancy_age(arena, db, name, &age_ms));
    *out = age_ms != NO_TIME && age_ms < SUCCESSION_GAP_MS && age_ms > -SUCCESSION_GAP_MS;
    return NULL;
}
