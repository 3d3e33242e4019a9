#include "alerts/silence.h"

#include "alerts/filter.h"
#include "base/text.h"
#include "base/time/duration.h"

enum {
    REASON_MAX_BYTES = 500,
    LONGEST_DAYS = 30,
};

static Error *read_duration(Arena *arena, const json_t *request, int64_t *out_ms)
{
    const char *typed;
    TRY(field_string(arena, request, "for", &typed));
    TRY_IN(arena, duration_parse(arena, typed, out_ms), "field \"for\"");
    if (*out_ms < SECOND_MS || *out_ms > LONGEST_DAYS * DAY_MS) {
        return BAD_REQUEST(arena, "field \"for\": a silence lasts from 1 second to %d days",
                           LONGEST_DAYS);
    }
    return NULL;
}

Error *silence_read(Arena *arena, json_t *request, Silence *out, int64_t *out_duration_ms)
{
    static const char *const fields[] = {"namespace", "table", "for", "reason"};
    TRY(fields_check_known(arena, request, fields, COUNT_OF(fields)));
    *out = (Silence){0};
    TRY(field_typed_namespace(arena, request, "namespace", &out->target.namespace_name));
    TRY(OPTIONAL(field_string, arena, request, "table", &out->target.name));
    TRY(out->target.name ? name_check(arena, "table", out->target.name) : NULL);
    TRY(read_duration(arena, request, out_duration_ms));
    TRY(field_string(arena, request, "reason", &out->reason));
    out->reason = text_trim(arena, out->reason);
    if (!*out->reason || strlen(out->reason) > REASON_MAX_BYTES) {
        return BAD_REQUEST(arena, "field \"reason\" must say why, in at most %d bytes",
                           REASON_MAX_BYTES);
    }
    return NULL;
}

static bool covers(const Silence *silence, Identifier table)
{
    return silence->target.name
               ? identifier_equal(silence->target, table)
               : namespace_contains(silence->target.namespace_name, table.namespace_name);
}

bool silences_mute(const Silences *silences, Identifier table, const char *status,
                   Identifier upstream)
{
    bool follows_upstream = upstream.name && text_equal(status, "late");
    LIST_EACH (silence, silences) {
        if (covers(silence, table) || (follows_upstream && covers(silence, upstream))) {
            return true;
        }
    }
    return false;
}
