#include "catalog/policy/policies.h"
#include "api/handlers.h"
#include "api/query.h"
#include "base/text.h"
#include "catalog/read/evaluate.h"

/* The table's own values that a policy file sets aside. */
static void write_overridden(JsonWriter *writer, const Policy *policy)
{
    json_t *own = policy_layer_properties(policy, POLICY_FROM_TABLE);
    write_object_start(writer, "overridden");
    const char *key;
    json_t *value;
    json_object_foreach (policy_layer_properties(policy, POLICY_FROM_FILE), key, value) {
        if (field_get(own, key) && !json_equal(field_get(own, key), value)) {
            write_value(writer, text_after(key, POLICY_PREFIX), field_get(own, key));
        }
    }
    write_object_end(writer);
}

static Error *reply_policy(Arena *arena, Call *call, const Relation *table)
{
    Evaluation evaluation;
    TRY(evaluate(arena, call->services, call->db, &call->actor, table, &evaluation));
    const Evidence *evidence = evaluation.evidence;
    bool is_learned = text_equal(evaluation.contract.policy_from, "learned");
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_value(&writer, "policy", policy_settings(arena, &evidence->policy));
    write_overridden(&writer, &evidence->policy);
    write_ms(&writer, "learned-limit-ms", is_learned ? evaluation.contract.warn_after_ms : NO_TIME);
    write_strings(&writer, "problems", &evidence->policy.problems);
    write_object_end(&writer);
    reply_written(arena, call, &writer);
    return NULL;
}

Error *get_policy(Arena *arena, Call *call)
{
    Relation table;
    TRY(catalog_find(arena, call->services, call->db, &call->actor, call->identifier, false,
                     &table));
    return reply_policy(arena, call, &table);
}

Error *put_policy(Arena *arena, Call *call)
{
    Relation table;
    TRY(catalog_set_policy(arena, call->services, call->db, &call->actor, call->identifier,
                           call->body, &table));
    return reply_policy(arena, call, &table);
}

Error *list_named_policies(Arena *arena, Call *call)
{
    Page page;
    TRY(query_page(arena, call, &page));
    json_t *all;
    TRY(catalog_list_named_policies(arena, call->db, &call->actor, &all));
    JsonWriter writer = page_writer(arena, "policies");
    const char *last = page.after ? page.after : "";
    size_t index = 0;
    for (int64_t written = 0; index < json_array_size(all) && written < page.size; index++) {
        json_t *policy = json_array_get(all, index);
        const char *name = field_string_or(policy, "name", "");
        if (strcmp(name, last) > 0) {
            write_value(&writer, NULL, policy);
            last = name;
            written++;
        }
    }
    reply_page(arena, call, &writer, index < json_array_size(all) ? last : NULL);
    return NULL;
}

static Error *save_named_policy(Arena *arena, Call *call, const char *name, bool may_replace)
{
    json_t *policy;
    TRY(catalog_put_named_policy(arena, call->db, &call->actor, name, call->body, may_replace,
                                 &policy));
    reply_value(arena, call, policy);
    return NULL;
}

Error *create_named_policy(Arena *arena, Call *call)
{
    const char *name;
    TRY(field_string(arena, call->body, "name", &name));
    call->subject = name;
    return save_named_policy(arena, call, name, false);
}

Error *put_named_policy(Arena *arena, Call *call)
{
    TRY(call_check_name(arena, call));
    return save_named_policy(arena, call, call->item, true);
}

Error *get_named_policy(Arena *arena, Call *call)
{
    json_t *policy;
    TRY(catalog_read_named_policy(arena, call->db, &call->actor, call->item, &policy));
    reply_value(arena, call, policy);
    return NULL;
}

Error *delete_named_policy(Arena *arena, Call *call)
{
    return catalog_delete_named_policy(arena, call->db, &call->actor, call->item);
}
