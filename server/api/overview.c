/* The contracts of many tables, worst first. */
#include "api/handlers.h"
#include "api/query.h"
#include "api/scan.h"
#include "base/text.h"
#include "freshness/render.h"
#include "store/ranks.h"

enum {
    MAX_SEARCH_WORDS = 32
};

typedef struct {
    unsigned statuses;
    unsigned healths;
    const char *owner;
    TextList words; /* Each must be in a table's `searched_form`. */
    Page page;
    /* Of every table that the namespace, the owner and the words pick, whatever its verdict. */
    VerdictCounts counts;
    Ranking *ranking;    /* The page and one more, as JSON. */
    const char *horizon; /* Tables past this rank have not all been seen. May be NULL. */
} Overview;

/* In lower case and without quotes, so that a name may be pasted as SQL writes it. The store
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

static Error *read_search(Arena *arena, const Call *call, TextList *out)
{
    const char *text = query_text(call, "search");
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
               ? BAD_REQUEST(arena, "parameter \"search\" may have at most %d words",
                             MAX_SEARCH_WORDS)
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

static void consider(Arena *arena, void *context, Identifier table, const Contract *contract)
{
    Overview *overview = context;
    if ((overview->owner && !text_equal_ignoring_case(overview->owner, contract->owner)) ||
        !has_words(arena, table, &overview->words)) {
        return;
    }
    overview->counts.by_status[contract->status]++;
    overview->counts.by_health[contract->health.status]++;
    const char *rank = rank_of(arena, table, contract);
    if (!(overview->statuses & 1U << contract->status) ||
        !(overview->healths & 1U << contract->health.status) ||
        (overview->page.after && strcmp(rank, overview->page.after) <= 0) ||
        (overview->horizon && strcmp(rank, overview->horizon) > 0) ||
        !ranking_wants(overview->ranking, rank)) {
        return;
    }
    JsonWriter writer = json_writer(arena);
    buffer_reserve(&writer.buffer, 2 * KIB);
    write_object_start(&writer, NULL);
    write_identifier(&writer, "identifier", table);
    contract_write(&writer, "freshness", contract);
    write_object_end(&writer);
    ranking_add(overview->ranking, rank, json_written(&writer));
}

static void write_overview(JsonWriter *writer, const Overview *overview)
{
    RankedList tables = ranking_items(overview->ranking);
    size_t count = page_count(&overview->page, tables.count);
    size_t size_bytes = 4 * KIB;
    LIST_EACH (table, &tables) {
        size_bytes += table->value.size + 1;
    }
    buffer_reserve(&writer->buffer, size_bytes);
    write_object_start(writer, NULL);
    write_array_start(writer, "tables");
    for (size_t i = 0; i < count; i++) {
        write_raw(writer, NULL, tables.items[i].value);
    }
    write_array_end(writer);
    write_object_start(writer, "counts");
    for (int status = STATUS_STALE; status >= 0; status--) {
        write_int(writer, status_name((Status)status), overview->counts.by_status[status]);
    }
    write_object_end(writer);
    write_object_start(writer, "health-counts");
    for (int health = SEVERITY_CRITICAL; health >= 0; health--) {
        write_int(writer, health_name((Severity)health), overview->counts.by_health[health]);
    }
    write_object_end(writer);
    write_page_token(writer,
                     count < tables.count ? tables.items[count - 1].rank : overview->horizon);
    write_object_end(writer);
}

/* Every contract in the answer is judged now. The others are only counted, by their verdicts. */
static Error *scan_shortlist(Arena *arena, const Catalog *catalog, const char *namespace_name,
                             Overview *overview)
{
    RankFilter filter = {.sight = access_sight(arena, catalog->access, PRIVILEGE_MONITOR),
                         .namespace_name = namespace_name,
                         .words = overview->words,
                         .after_rank = overview->page.after,
                         .limit = overview->page.size + 1};
    for (Status status = 0; status < STATUS_COUNT; status++) {
        for (Severity health = 0; health < SEVERITY_COUNT; health++) {
            if (overview->statuses & 1U << status && overview->healths & 1U << health) {
                LIST_PUSH(arena, &filter.rank_prefixes, rank_prefix(arena, status, health));
            }
        }
    }
    Shortlist shortlist;
    TRY(store_read_shortlist(arena, catalog->store, &filter, &shortlist));
    overview->counts = shortlist.other_counts;
    overview->horizon = shortlist.horizon;
    return scan_listed_contracts(arena, catalog, namespace_name, &shortlist.ids, consider,
                                 overview);
}

Error *list_contracts(Arena *arena, Call *call)
{
    const char *owner = query_text(call, "owner");
    Overview overview = {
        .statuses = ~0U, .healths = ~0U, .owner = owner && *owner ? text_trim(arena, owner) : NULL};
    TRY(query_statuses(arena, call, "status", &overview.statuses));
    TRY(query_healths(arena, call, "health", &overview.healths));
    TRY(read_search(arena, call, &overview.words));
    const char *namespace_name = NULL;
    TRY(query_namespace(arena, call, "namespace", &namespace_name));
    TRY(query_page(arena, call, &overview.page));
    overview.ranking = ranking_new(arena, (size_t)overview.page.size + 1);
    TRY(overview.owner ? scan_contracts(arena, call->catalog, namespace_name, consider, &overview)
                       : scan_shortlist(arena, call->catalog, namespace_name, &overview));
    JsonWriter writer = json_writer(arena);
    write_overview(&writer, &overview);
    reply_written(arena, call, &writer);
    return NULL;
}
