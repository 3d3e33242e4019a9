#include "alerts/summary.h"

#include <inttypes.h>
#include <stdlib.h>

#include "alerts/words.h"

enum {
    /* With more of one kind, the tables are only named. */
    MOST_TOLD_ONE_BY_ONE = 3,
    DESCRIPTION_MAX_BYTES = 450,
    OWNER_MAX_BYTES = 100,
    MOST_OWNERS = 3,
};

/* A table's last event of a type. */
typedef struct {
    const Event *event;
    int64_t unsent; /* Those before it. */
    const char *as_of;
    const char *name;
    const char *kind; /* The same for changes that can share a line. */
    int rank;
    Identifier upstream;
    bool is_told;
} Change;

typedef LIST_OF(Change) Changes;

static const char *new_state(const Event *event)
{
    return field_string_or(event->details, "to", "");
}

static bool has_type(const Event *event, const char *type)
{
    return text_equal(event->type, type);
}

static int rank_of(const Event *event)
{
    static const char *const worst_first[] = {"unreachable", "stale",   "critical", "late",
                                              "degraded",    "unknown", "warning",  "failed"};
    size_t rank = 0;
    while (rank < COUNT_OF(worst_first) && !text_equal(new_state(event), worst_first[rank])) {
        rank++;
    }
    return (int)rank;
}

static int compare_changes(const void *first, const void *second)
{
    const Change *a = first;
    const Change *b = second;
    int by_kind = a->rank != b->rank ? a->rank - b->rank : strcmp(a->kind, b->kind);
    return by_kind != 0 ? by_kind : strcmp(a->name, b->name);
}

static Change change_of(Arena *arena, const Delivery *delivery, int64_t now_ms)
{
    const Event *event = &delivery->event;
    bool has_states =
        event_is_trouble(event) || event_is_recovery(event) || has_type(event, EVENT_MAINTENANCE);
    return (Change){
        .event = event,
        .unsent = delivery->suppressed,
        .as_of = words_as_of(arena, event->at_ms, now_ms),
        .name = identifier_key(arena, event->identifier),
        .kind = arena_printf(arena, "%s %s", event->type, has_states ? new_state(event) : ""),
        .rank = rank_of(event),
        .upstream = event_stale_upstream(arena, event)};
}

static Changes last_changes(Arena *arena, const Deliveries *deliveries, int64_t now_ms)
{
    Changes changes = {0};
    json_t *positions = JSON_OBJECT_IN(arena);
    LIST_EACH (delivery, deliveries) {
        Change change = change_of(arena, delivery, now_ms);
        /* Each run of maintenance is news of its own, and replaces no other. */
        int64_t run = has_type(change.event, EVENT_MAINTENANCE) ? change.event->id : 0;
        const char *key =
            arena_printf(arena, "%s %" PRId64 " %s", change.event->type, run, change.name);
        size_t position = (size_t)field_int64_or(positions, key, (int64_t)changes.count);
        if (position < changes.count) {
            change.unsent += changes.items[position].unsent + 1;
            changes.items[position] = change;
        } else {
            json_put_int(positions, key, (int64_t)position);
            LIST_PUSH(arena, &changes, change);
        }
    }
    if (changes.count > 1) {
        qsort(changes.items, changes.count, sizeof(Change), compare_changes);
    }
    return changes;
}

static const char *describe(Arena *arena, const Change *change)
{
    Buffer text = {.arena = arena};
    buffer_add_text(&text,
                    words_line(arena, event_describe(arena, change->event), DESCRIPTION_MAX_BYTES));
    buffer_add_text(&text, change->as_of);
    const char *owner = field_string_or(change->event->details, "owner", NULL);
    if (owner) {
        buffer_printf(&text, " Owner: %s.", words_line(arena, owner, OWNER_MAX_BYTES));
    }
    if (change->unsent > 0) {
        buffer_printf(&text, " It is flapping: %" PRId64 " more of its changes went unsent.",
                      change->unsent);
    }
    return buffer_text(&text);
}

/* "a, b and 48 more. Owners: x, y." */
static const char *list_tables(Arena *arena, const Changes *changes)
{
    IdentifierList tables = {0};
    TextList owners = {0};
    LIST_EACH (change, changes) {
        LIST_PUSH(arena, &tables, change->event->identifier);
        const char *owner = field_string_or(change->event->details, "owner", NULL);
        owner = owner ? words_line(arena, owner, OWNER_MAX_BYTES) : NULL;
        if (owner && owners.count <= MOST_OWNERS && !text_list_contains(&owners, owner)) {
            LIST_PUSH(arena, &owners, owners.count < MOST_OWNERS ? owner : "others");
        }
    }
    const char *names = words_names(arena, &tables);
    return owners.count == 0
               ? arena_printf(arena, "%s.", names)
               : arena_printf(arena, "%s. Owner%s: %s.", names, owners.count > 1 ? "s" : "",
                              text_join(arena, &owners, ", "));
}

static SummaryLine tell_cause(Arena *arena, const Changes *changes, Identifier cause)
{
    const char *opening = arena_printf(
        arena, "%s is stale.", words_line(arena, identifier_display(arena, cause), NAME_MAX_BYTES));
    size_t count = 0;
    size_t stale_count = 0;
    Changes spoiled = {0};
    LIST_EACH (change, changes) {
        bool is_stale = text_equal(change->kind, EVENT_STATUS " stale");
        if (change->is_told) {
            continue;
        }
        if (change->upstream.name && identifier_equal(change->upstream, cause)) {
            LIST_PUSH(arena, &spoiled, *change);
            stale_count += is_stale;
            change->is_told = true;
        } else if (is_stale && identifier_equal(change->event->identifier, cause)) {
            opening = describe(arena, change);
            change->is_told = true;
        }
        count += change->is_told;
    }
    const char *how = stale_count == 0 ? "late"
                      : stale_count == spoiled.count
                          ? "stale"
                          : arena_printf(arena, "late or stale (%zu stale)", stale_count);
    return (SummaryLine){arena_printf(arena, "%s It spoils %s, now %s: %s", opening,
                                      words_tables(arena, spoiled.count), how,
                                      list_tables(arena, &spoiled)),
                         count, cause};
}

static const char *describe_many(Arena *arena, const Event *sample, size_t count)
{
    const char *tables = words_tables(arena, count);
    if (has_type(sample, EVENT_STATUS)) {
        return arena_printf(arena, "%s are %s", tables, new_state(sample));
    }
    if (has_type(sample, EVENT_HEALTH)) {
        return arena_printf(arena, "The health of %s is %s", tables, new_state(sample));
    }
    if (has_type(sample, EVENT_MAINTENANCE)) {
        return arena_printf(arena, "%zu runs of maintenance ended as %s", count, new_state(sample));
    }
    if (has_type(sample, EVENT_POLICY)) {
        return arena_printf(arena, "The freshness policy of %s has changed", tables);
    }
    return arena_printf(arena, "%s were %s", tables,
                        has_type(sample, EVENT_ROLLBACK) ? "rolled back" : "replaced");
}

static void tell_kind(Arena *arena, const Changes *alike, SummaryLines *summary)
{
    const Event *sample = alike->items[0].event;
    if (alike->count > MOST_TOLD_ONE_BY_ONE && !has_type(sample, EVENT_SOURCE)) {
        const char *text = arena_printf(arena, "%s: %s", describe_many(arena, sample, alike->count),
                                        list_tables(arena, alike));
        LIST_PUSH(arena, summary, (SummaryLine){.text = text, .change_count = alike->count});
        return;
    }
    LIST_EACH (change, alike) {
        LIST_PUSH(arena, summary,
                  (SummaryLine){describe(arena, change), 1, change->event->identifier});
    }
}

SummaryLines summary_lines(Arena *arena, const Deliveries *deliveries, int64_t now_ms)
{
    Changes changes = last_changes(arena, deliveries, now_ms);
    SummaryLines summary = {0};
    /* Past a few causes, their lines would leave no room for the counts. */
    LIST_EACH (change, &changes) {
        if (change->upstream.name && !change->is_told && summary.count < MOST_TOLD_ONE_BY_ONE) {
            LIST_PUSH(arena, &summary, tell_cause(arena, &changes, change->upstream));
        }
    }
    Changes alike = {0};
    LIST_EACH (change, &changes) {
        if (alike.count > 0 && !text_equal(alike.items[0].kind, change->kind)) {
            tell_kind(arena, &alike, &summary);
            alike.count = 0;
        }
        if (!change->is_told) {
            LIST_PUSH(arena, &alike, *change);
        }
    }
    if (alike.count > 0) {
        tell_kind(arena, &alike, &summary);
    }
    return summary;
}
