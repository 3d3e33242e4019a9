#include "alerts/words.h"

#include "base/time/duration.h"
#include "base/url.h"

enum {
    MOST_NAMES = 10,
    NAMES_MAX_BYTES = 400,
    ONE_NAME_MAX_BYTES = 150,
    /* A link with more would crowd out the message. */
    LINK_MAX_BYTES = 600,
};

const char *words_line(Arena *arena, const char *text, size_t limit)
{
    char *line = arena_strdup(arena, text_shorten(arena, text_trim(arena, text), limit));
    for (char *character = line; *character; character++) {
        if ((unsigned char)*character < ' ') {
            *character = ' ';
        }
    }
    return line;
}

const char *words_tables(Arena *arena, size_t count)
{
    return arena_printf(arena, "%s table%s", text_from_count(arena, (int64_t)count),
                        count == 1 ? "" : "s");
}

const char *words_names(Arena *arena, const IdentifierList *tables)
{
    Buffer text = {.arena = arena};
    size_t named = 0;
    while (named < MIN(tables->count, MOST_NAMES) && text.size < NAMES_MAX_BYTES) {
        const char *name = identifier_display(arena, tables->items[named]);
        buffer_printf(&text, "%s%s", named > 0 ? ", " : "",
                      words_line(arena, name, ONE_NAME_MAX_BYTES));
        named++;
    }
    if (named < tables->count) {
        buffer_printf(&text, " and %s more",
                      text_from_count(arena, (int64_t)(tables->count - named)));
    }
    return buffer_text(&text);
}

const char *words_as_of(Arena *arena, int64_t written_ms, int64_t now_ms)
{
    int64_t minutes = (now_ms - written_ms) / MINUTE_MS;
    return minutes > 0 ? arena_printf(arena, " (As of %s ago.)",
                                      duration_format(arena, minutes * MINUTE_MS))
                       : "";
}

const char *words_test(Arena *arena, const Webhook *webhook)
{
    return arena_printf(arena, "This is a test of Freshberg's webhook \"%s\".", webhook->name);
}

static const char *dashboard_link(Arena *arena, const char *site, const char *place)
{
    return arena_printf(arena, "%s/#/%s", site, strlen(place) <= LINK_MAX_BYTES ? place : "");
}

const char *words_table_link(Arena *arena, const char *site, Identifier table)
{
    if (!*table.name) {
        return dashboard_link(arena, site, "");
    }
    Buffer place = {.arena = arena};
    buffer_add_text(&place, "tables");
    TextList parts = namespace_levels(arena, table.namespace_name);
    LIST_PUSH(arena, &parts, table.name);
    LIST_EACH (part, &parts) {
        buffer_printf(&place, "/%s", url_encode(arena, *part, ""));
    }
    return dashboard_link(arena, site, buffer_text(&place));
}

const char *words_list_link(Arena *arena, const char *site, const Filter *filter)
{
    const char *place = "";
    if (filter->namespaces.count == 1) {
        const char *name = dotted_name_format(arena, filter->namespaces.items[0]);
        place = arena_printf(arena, "?namespace=%s", url_encode(arena, name, ""));
    }
    return dashboard_link(arena, site, place);
}
