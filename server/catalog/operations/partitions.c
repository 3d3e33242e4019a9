#include "catalog/operations/partitions.h"

#include "base/system/clock.h"
#include "base/text.h"
#include "catalog/operations/relations.h"
#include "catalog/read/manifest_waits.h"
#include "db/freshness/partition_values.h"
#include "freshness/contract/value_contract.h"
#include "freshness/manifests/value_data.h"

#define RETIREMENT_POLL_MS 20

static bool is_silent(const EventHistory *history, const Evidence *table, const ValueState *value)
{
    LIST_EACH (field, &history->partitions.fields) {
        if (text_equal(field->name, value->field)) {
            return value_is_silent(value, field, &table->head_stats.evidence);
        }
    }
    return false;
}

Error *catalog_list_values(Arena *arena, Db *db, const Actor *actor, const EvaluatedTable *table,
                           const Page *page, ListedValues *out)
{
    TRY(access_require(arena, actor, PRIVILEGE_MONITOR, target_relation(&table->row)));
    const Evidence *evidence = table->evaluation.evidence;
    const char *promised =
        evidence->policy.partition_by ? evidence->head_stats.evidence.values.field : NULL;
    ValueStates values;
    TRY(db_list_values(arena, db, table->row.id, page, &values));
    EventHistory history;
    TRY(db_read_event_history(arena, db, table->row.id, &history));
    *out = (ListedValues){0};
    LIST_EACH (value, &values) {
        ListedValue listed = {*value, is_silent(&history, evidence, value), NULL};
        if (text_equal(value->field, promised)) {
            Contract *contract = ARENA_NEW(arena, Contract);
            *contract = contract_by_own_limits(
                arena, evidence_of_value(arena, evidence, value->label, value, listed.is_silent),
                relation_now_ms(&table->row));
            listed.contract = contract;
        }
        LIST_PUSH(arena, out, listed);
    }
    return NULL;
}

/* As it was typed, or else tidied, or else in another case. `*out` is NULL if there is none. */
static Error *find_value(Arena *arena, Db *db, int64_t table_id, const char *typed,
                         const char *label, const ValueState **out)
{
    ValueStates found;
    TRY(db_read_value(arena, db, table_id, typed, label, &found));
    *out = found.count > 0 ? found.items : NULL;
    return found.count > 1 ? BAD_REQUEST(arena, "\"%s\" is ambiguous: the table has %s and %s",
                                         text_shorten(arena, label, 100), found.items[0].label,
                                         found.items[1].label)
                           : NULL;
}

Error *catalog_narrow_to_value(Arena *arena, Db *db, const Actor *actor, const Relation *table,
                               const char *typed, Evaluation *evaluation)
{
    TRY(access_require(arena, actor, PRIVILEGE_MONITOR, target_relation(table)));
    const Evidence *evidence = evaluation->evidence;
    const char *field;
    const char *label;
    TRY_IN(arena, value_label_parse(arena, typed, &field, &label), "partition");
    if (!text_equal_ignoring_case(field, evidence->policy.partition_by)) {
        return BAD_REQUEST(arena,
                           "cannot tell the freshness of one \"%s\" in %s: set "
                           "freshness.partition-by to that field first",
                           text_shorten(arena, field, 100), evidence->name);
    }
    /* Until the values have been read, or if they cannot be, nothing is known of any one. */
    bool is_known = evidence->head_stats.evidence.values.field != NULL;
    if (evidence->head_stats.evidence.values.problem) {
        return NULL;
    }
    const ValueState *value = NULL;
    EventHistory history = {0};
    TRY(is_known ? find_value(arena, db, table->id, typed, label, &value) : NULL);
    TRY(value ? db_read_event_history(arena, db, table->id, &history) : NULL);
    evaluation->evidence =
        evidence_of_value(arena, evidence, value ? value->label : text_shorten(arena, label, 100),
                          value, value && is_silent(&history, evidence, value));
    evaluation->contract = contract_evaluate(
        arena, evaluation->evidence, &evaluation->upstreams.evidence, relation_now_ms(table));
    return NULL;
}

typedef struct {
    int64_t table_id;
    const char *label;
    int64_t number;
} Retirement;

static Error *retire(Arena *arena, Db *transaction, void *context)
{
    Retirement *retirement = context;
    return db_retire_value(arena, transaction, retirement->table_id, retirement->label,
                           &retirement->number);
}

Error *catalog_retire_value(Arena *arena, const Services *services, Db *db, const Actor *actor,
                            Identifier table, const char *typed)
{
    Relation row;
    TRY(catalog_find(arena, services, db, actor, table, false, &row));
    TRY(access_require(arena, actor, PRIVILEGE_WRITE, target_relation(&row)));
    const char *field;
    const char *label;
    TRY(value_label_parse(arena, typed, &field, &label));
    const ValueState *value;
    TRY(find_value(arena, db, row.id, typed, label, &value));
    if (!value) {
        return error_new(arena, ERROR_NO_SUCH_OBJECT, "%s has no partition %s",
                         identifier_display(arena, table), text_shorten(arena, label, 100));
    }
    Retirement retirement = {row.id, value->label, 0};
    TRY(request_in_transaction(arena, db, actor, retire, &retirement));
    manifest_waits_note_commit(services->manifest_waits, row.id);
    /* So that the caller's next contract leaves the value out. It is retired in any case. */
    bool is_read = false;
    for (int64_t deadline_ms = reader_deadline_ms();
         !is_read && clock_monotonic_ms() < deadline_ms;) {
        clock_sleep_ms(RETIREMENT_POLL_MS);
        is_read |= db_is_retirement_read(arena, db, row.id, retirement.number, &is_read) != NULL;
    }
    return NULL;
}
