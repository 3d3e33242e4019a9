#include "alerts/slack.h"

#include "alerts/summary.h"
#include "alerts/words.h"

enum {
    /* For the line that counts what is left out. */
    ENDING_BYTES = 50,
    /* Escaped, a line may be five times as long. */
    SHORT_LINE_BYTES = 500,
};

/* Unescaped, a table's name could mention a channel or hide a link. */
static const char *escape(Arena *arena, const char *text)
{
    Buffer escaped = {.arena = arena};
    for (; *text; text++) {
        if (*text == '&') {
            buffer_add_text(&escaped, "&amp;");
        } else if (*text == '<' || *text == '>') {
            buffer_add_text(&escaped, *text == '<' ? "&lt;" : "&gt;");
        } else {
            buffer_add_char(&escaped, *text);
        }
    }
    return buffer_text(&escaped);
}

static Bytes message_of(Arena *arena, const char *text)
{
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_string(&writer, "text", text);
    write_bool(&writer, "mrkdwn", false);
    write_bool(&writer, "unfurl_links", false);
    write_object_end(&writer);
    return json_written(&writer);
}

Bytes slack_message(Arena *arena, const Webhook *webhook, const char *site,
                    const Deliveries *deliveries)
{
    SummaryLines summary = summary_lines(arena, deliveries, webhook->now_ms);
    bool has_one_subject = summary.count == 1 && summary.items[0].subject.name;
    const char *link =
        escape(arena, has_one_subject ? words_table_link(arena, site, summary.items[0].subject)
                                      : words_list_link(arena, site, &webhook->filter));
    Buffer text = {.arena = arena};
    size_t left_out = 0;
    LIST_EACH (line, &summary) {
        const char *escaped = escape(arena, line->text);
        size_t taken = text.size + strlen(link) + ENDING_BYTES;
        if (taken + strlen(escaped) > SLACK_TEXT_MAX_BYTES) {
            escaped = escape(arena, text_shorten(arena, line->text, SHORT_LINE_BYTES));
        }
        if (left_out == 0 && taken + strlen(escaped) <= SLACK_TEXT_MAX_BYTES) {
            buffer_printf(&text, "%s\n", escaped);
        } else {
            left_out += line->change_count;
        }
    }
    if (left_out > 0) {
        buffer_printf(&text, "Other changes: %s.\n", text_from_count(arena, (int64_t)left_out));
    }
    buffer_add_text(&text, link);
    return message_of(arena, buffer_text(&text));
}

Bytes slack_test(Arena *arena, const Webhook *webhook, const char *site)
{
    const char *text = arena_printf(arena, "%s\n%s", words_test(arena, webhook),
                                    words_list_link(arena, site, &webhook->filter));
    return message_of(arena, escape(arena, text));
}
