#include "catalog/operations/selection.h"

#include "base/text.h"
#include "db/maintenance/runs.h"

enum {
    MAX_SEARCH_WORDS = 32
};

typedef struct {
    const Selection *selection;
    TextList words; /* Each must be in a table's `searched_form`. */
    ContractRenderer *render;
    StatusCounts counts;
    TopN *top;            /* The page and one more. */
    const char *last_key; /* Tables past this sort key have not all been seen. May be NULL. */
    bool goes_by_name;
    int64_t pending_count;
    json_t *orphan_runs; /* When each table's last succeeded, by its key. */
} Scan;

/* In lower case and without quotes, so that a name may be pasted as SQL writes it. The database
 * searches the same form. */
static const char *searched_form(Arena *arena, const char *text)
{
    Buffer form = {.arena = arena};
    for (const char *at = text_lower(arena, text); *at; at++) {
        if (!strchr(SEARCH_IGNORED, *at)) {
            buffer_add_char(&form, *at);
        }
    }
    return buffer_text(&form);
}

Error *search_words(Arena *arena, const char *text, TextList *out)
{
    if (!text) {
        return NULL;
    }
    TextList words = text_split(arena, searched_form(arena, text_trim(arena, text)), ' ');
    LIST_EACH (word, &words) {
        if (**word) {
            LIST_PUSH(arena, out, namespace_display(arena, *word));
        }
    }
    return out->count > MAX_SEARCH_WORDS
               ? BAD_REQUEST(arena, "a search may have at most %d words", MAX_SEARCH_WORDS)
               : NULL;
}

static bool has_words(Arena *arena, Identifier table, const TextList *words)
{
    const char *name =
        words->count > 0 ? searched_form(arena, identifier_display(arena, table)) : "";
    LIST_EACH (word, words) {
        if (!strstr(name, *word)) {
            return false;
        }
    }
    return true;
}

static bool has_orphans_due(Arena *arena, const Scan *scan, Identifier table,
                            const Contract *contract)
{
    return scan->orphan_runs && contract->orphan_interval_ms != NO_TIME &&
           field_int64_or(scan->orphan_runs, identifier_key(arena, table), 0) <=
               contract->evaluated_at_ms - contract->orphan_interval_ms;
}

static void consider(Arena *arena, void *context, Identifier table, const Contract *contract)
{
    Scan *scan = context;
    const Selection *selection = scan->selection;
    if ((selection->owner && !text_equal_ignoring_case(selection->owner, contract->owner)) ||
        !has_words(arena, table, &scan->words)) {
        return;
    }
    scan->counts.tables[contract->status][contract->health.status]++;
    const char *prefix = scan->goes_by_name
                             ? BY_NAME_PREFIX
                             : sort_key_prefix(arena, contract->status, contract->health.status);
    const char *sort_key = arena_printf(arena, "%s%s", prefix, identifier_key(arena, table));
    if (!(selection->statuses & 1U << contract->status) ||
        !(selection->healths & 1U << contract->health.status ||
          has_orphans_due(arena, scan, table, contract)) ||
        (selection->page.after && strcmp(sort_key, selection->page.after) <= 0) ||
        (scan->last_key && strcmp(sort_key, scan->last_key) > 0) ||
        !top_n_wants(scan->top, sort_key)) {
        return;
    }
    top_n_add(scan->top, sort_key, scan->render(arena, table, contract));
}

/* Every contract in the answer is evaluated now. The others are only counted, by their stored
 * statuses. */
static Error *scan_candidates(Arena *arena, const Services *services, Db *db, const Actor *actor,
                              Scan *scan)
{
    const Selection *selection = scan->selection;
    CandidateFilter filter = {.visibility = access_visibility(arena, actor, PRIVILEGE_MONITOR),
                              .namespace_name = selection->namespace_name,
                              .words = scan->words,
                              .after_key = selection->page.after,
                              .limit = selection->page.size + 1,
                              .backlog_order = selection->backlog_order};
    for (Status status = 0; status < STATUS_COUNT; status++) {
        for (Severity health = 0; health < SEVERITY_COUNT; health++) {
            if (selection->statuses & 1U << status && selection->healths & 1U << health) {
                LIST_PUSH(arena, &filter.key_prefixes, sort_key_prefix(arena, status, health));
            }
        }
    }
    OverviewCandidates candidates;
    TRY(db_read_candidates(arena, db, &filter, &candidates));
    scan->counts = candidates.other_counts;
    scan->last_key = candidates.last_key;
    scan->pending_count = candidates.pending_count;
    scan->goes_by_name = candidates.is_backlog && selection->backlog_order == BACKLOG_BY_NAME;
    return scan_listed_contracts(arena, services, db, actor, selection->namespace_name,
                                 &candidates.ids, consider, scan);
}

static Error *scan_selected(Arena *arena, const Services *services, Db *db, const Actor *actor,
                            Scan *scan)
{
    const Selection *selection = scan->selection;
    const char *within = selection->namespace_name;
    if (selection->at_ms != NO_TIME) {
        return scan_past_contracts(arena, services, db, actor, within, selection->at_ms, consider,
                                   scan);
    }
    TRY(selection->takes_orphans
            ? db_read_last_successes(arena, db, OPERATION_REMOVE_ORPHANS, &scan->orphan_runs)
            : NULL);
    /* The stored statuses tell none of these. */
    return selection->owner || selection->takes_orphans || selection->goes_by_name
               ? scan_contracts(arena, services, db, actor, within, consider, scan)
               : scan_candidates(arena, services, db, actor, scan);
}

Error *selection_run(Arena *arena, const Services *services, Db *db, const Actor *actor,
                     const Selection *selection, ContractRenderer *render, Selected *out)
{
    AUTO(share_release) Share place = {0};
    TRY(scan_take_place(arena, services, &place));
    Scan scan = {.selection = selection,
                 .render = render,
                 .top = top_n_new(arena, (size_t)selection->page.size + 1),
                 .goes_by_name = selection->goes_by_name};
    TRY(search_words(arena, selection->search, &scan.words));
    TRY(scan_selected(arena, services, db, actor, &scan));
    *out = (Selected){top_n_items(scan.top), scan.last_key, scan.counts, scan.pending_count};
    size_t count = (size_t)selection->page.size;
    if (count < out->tables.count) {
        out->tables.count = count;
        out->next_after = count > 0 ? out->tables.items[count - 1].sort_key : NULL;
    }
    return NULL;
}
