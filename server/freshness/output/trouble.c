#include "freshness/output/trouble.h"

#include "base/digest.h"
#include "base/text.h"

const RecordField trouble_fields[] = {
    RECORD_FIELD(Trouble, status, "status", RECORD_TEXT),
    RECORD_FIELD(Trouble, owner, "owner", RECORD_TEXT),
    RECORD_FIELD(Trouble, reasons, "reasons", RECORD_TEXT),
    RECORD_FIELD(Trouble, warning, "warning", RECORD_TEXT),
    RECORD_NESTED_FIELD(Trouble, upstream, "upstream", identifier_fields),
    RECORD_FIELD(Trouble, at_ms, "at", RECORD_NUMBER),
    {0},
};

Trouble trouble_of(Arena *arena, const Contract *contract)
{
    if (contract->status == STATUS_FRESH) {
        return (Trouble){0};
    }
    return (Trouble){.status = status_name(contract->status),
                     .owner = arena_strdup(arena, contract->owner),
                     .reasons = text_join(arena, &contract->reasons, ","),
                     .warning = arena_strdup(arena, contract->warning),
                     .upstream = {arena_strdup(arena, contract->stale_upstream.namespace_name),
                                  arena_strdup(arena, contract->stale_upstream.name)},
                     .at_ms = contract->evaluated_at_ms};
}

static int64_t add_text(int64_t digest, const char *text)
{
    text = text ? text : "";
    return digest_key(digest, (Bytes){text, strlen(text) + 1});
}

int64_t trouble_digest(const Contract *contract)
{
    if (contract->status == STATUS_FRESH) {
        return 0;
    }
    const char *parts[] = {status_name(contract->status), contract->name, contract->owner,
                           contract->stale_upstream.namespace_name, contract->stale_upstream.name};
    int64_t digest = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        digest = add_text(digest, parts[i]);
    }
    LIST_EACH (reason, &contract->reasons) {
        digest = add_text(digest, *reason);
    }
    return digest;
}
