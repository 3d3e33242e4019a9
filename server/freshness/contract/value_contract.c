#include "freshness/contract/value_contract.h"

#include <string.h>

#include "base/text.h"

const Evidence *evidence_of_value(Arena *arena, const Evidence *table, const char *label,
                                  const ValueState *value, bool is_silent)
{
    Evidence *part = ARENA_NEW(arena, Evidence);
    *part = *table;
    SnapshotEvidence *read = &part->head_stats.evidence;
    const char *field = read->values.field;
    read->values = NO_WORST_VALUES;
    read->values.field = field;
    if (!value || value->is_empty) {
        /* It has no as-of, and turns stale when it would have anyway. */
        part->name = arena_printf(arena, "%s (%s)", table->name, label);
        read->is_empty = true;
        read->newer_events = value ? value->as_of : NO_ARRIVAL;
        read->changed_rows = read->newer_events;
        read->overwrite = NO_ARRIVAL;
        read->newest_event_ms = NO_TIME;
        read->vouched_at_ms = table->state.progress.data.at_ms;
        part->state.progress.watermarks.count = 0;
        return part;
    }
    worst_values_add(&read->values, value);
    if (is_silent) {
        read->values.silent = label;
        read->values.silent_since_ms = value->as_of.at_ms;
    }
    /* A value that is catching up has had data since the table's newest event came. */
    Arrival *as_of = table->policy.counts_changed_rows ? &read->changed_rows : &read->newer_events;
    if (arrival_is_before(*as_of, value->as_of) &&
        value->as_of.at_ms <= table->state.changed_at_ms) {
        as_of->at_ms = value->as_of.at_ms;
        as_of->clock_steps = value->as_of.clock_steps;
    }
    return part;
}

Error *value_label_parse(Arena *arena, const char *text, const char **out_field,
                         const char **out_label)
{
    const char *pair = text_unquote(arena, text);
    const char *sign = strchr(pair, '=');
    if (!sign || sign == pair) {
        return BAD_REQUEST(arena,
                           "\"%s\" must be a partition field and its value, such as region=eu",
                           text_shorten(arena, pair, 100));
    }
    *out_field = text_unquote(arena, arena_text(arena, (Bytes){pair, (size_t)(sign - pair)}));
    *out_label = arena_printf(arena, "%s=%s", *out_field, text_unquote(arena, sign + 1));
    return NULL;
}
