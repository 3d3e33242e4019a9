#include "cli/commands/check_namespaces.h"

#include "base/text.h"
#include "cli/remote.h"
#include "freshness/contract/successor.h"

static bool covers(Arena *arena, const json_t *grant, const char *namespace_name)
{
    TextList levels = {0};
    return !field_get(grant, "table") &&
           !OPTIONAL(field_strings, arena, grant, "namespace", &levels) &&
           (levels.count == 0 ||
            namespace_contains(text_join(arena, &levels, NAMESPACE_SEPARATOR), namespace_name));
}

/* A stale table that is hidden from the caller must not let the namespace pass. */
static Error *check_sees_all(Arena *arena, RestClient *client, Name name)
{
    json_t *caller;
    TRY(remote_get(arena, client, "/access/me", &caller));
    const json_t *grants = field_get(caller, "grants");
    bool sees_all = !field_get(caller, "principal");
    for (size_t i = 0; i < json_array_size(grants); i++) {
        sees_all |= covers(arena, json_array_get(grants, i), name.key);
    }
    return sees_all ? NULL
                    : error_new(arena, ERROR_FORBIDDEN,
                                "checking %s needs the privilege \"monitor\" on all of it",
                                name_described(arena, name));
}

Error *namespaces_read_contracts(Arena *arena, RestClient *client, const Names *namespaces,
                                 json_t **out)
{
    *out = JSON_OBJECT_IN(arena);
    LIST_EACH (name, namespaces) {
        json_t *overview;
        TRY(remote_list(
            arena, client,
            remote_with_parameter(arena, "/freshness?order=name", "namespace", name->key), "tables",
            INT64_MAX, &overview));
        const json_t *tables = field_get(overview, "tables");
        for (size_t i = 0; i < json_array_size(tables); i++) {
            const json_t *entry = json_array_get(tables, i);
            if (field_get(entry, "freshness")) {
                json_put(*out, name_key_in(arena, entry), field_get(entry, "freshness"));
            }
        }
    }
    return NULL;
}

Error *namespace_list_tables(Arena *arena, RestClient *client, Name name, Names *out)
{
    TRY(check_sees_all(arena, client, name));
    json_t *contracts;
    TRY(namespaces_read_contracts(arena, client, &(Names){&name, 1, 1}, &contracts));
    size_t count = out->count;
    const char *key;
    json_t *contract;
    json_object_foreach (contracts, key, contract) {
        if (!name_is_temporary(key)) {
            LIST_PUSH(arena, out, (Name){NAME_TABLE, key});
        }
    }
    return out->count > count ? NULL
                              : BAD_REQUEST(arena, "%s has no tables", name_described(arena, name));
}
