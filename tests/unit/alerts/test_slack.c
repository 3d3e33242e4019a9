#include "alerts/slack.h"
#include "samples.h"

static void add(Deliveries *deliveries, Event event)
{
    LIST_PUSH(arena, deliveries, (Delivery){.event = event});
}

static const char *text_of(const Deliveries *deliveries)
{
    Webhook webhook = sample_webhook(FORMAT_SLACK, "");
    json_t *message;
    assert_ok(json_parse(arena, slack_message(arena, &webhook, SITE, deliveries), &message));
    const char *text = field_string_or(message, "text", "");
    ck_assert_uint_le(strlen(text), SLACK_TEXT_MAX_BYTES);
    ck_assert_ptr_null(strpbrk(text, "<>"));
    return text;
}

START_TEST(a_stale_table_shares_one_line_with_those_that_it_spoils)
{
    Deliveries deliveries = {0};
    add(&deliveries, sample_event("marts.b", "late", "finance", "raw.orders"));
    add(&deliveries, sample_event("raw.orders", "stale", "ingest", NULL));
    add(&deliveries, sample_event("marts.a", "late", "finance", "raw.orders"));
    ck_assert_str_eq(text_of(&deliveries),
                     "raw.orders is stale (was fresh). It is old. Owner: ingest. It spoils 2 "
                     "tables, now late: marts.a, marts.b. Owner: finance.\n" SITE
                     "/#/tables/raw/orders");
}
END_TEST

START_TEST(many_tables_are_counted_and_the_worst_come_first)
{
    Deliveries deliveries = {0};
    for (int i = 0; i < 2000; i++) {
        add(&deliveries, sample_event(arena_printf(arena, "a.t%04d", i), "fresh", NULL, NULL));
    }
    add(&deliveries, sample_event("a.t0000", "stale", NULL, NULL));
    const char *text = text_of(&deliveries);
    ck_assert_ptr_nonnull(text_after(text, "a.t0000 is stale"));
    assert_contains(text, "1 more of its changes went unsent.\n1,999 tables are fresh: a.t0001, ");
    assert_contains(text, " and 1,989 more.\n" SITE "/#/");
}
END_TEST

START_TEST(long_and_hostile_names_stay_text_within_the_limit)
{
    Buffer name = {.arena = arena};
    for (int i = 0; i < 60; i++) {
        buffer_add_text(&name, "<&\n>");
    }
    static const char *const statuses[] = {"stale", "late", "unknown", "fresh"};
    Deliveries deliveries = {0};
    for (int i = 0; i < 12; i++) {
        const char *table = arena_printf(arena, "a.%d%s", i, buffer_text(&name));
        add(&deliveries, sample_event(table, statuses[i % 4], buffer_text(&name), NULL));
    }
    const char *text = text_of(&deliveries);
    assert_contains(text, "a.0&lt;&amp; &gt;");
    assert_contains(text, "\nOther changes: ");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_stale_table_shares_one_line_with_those_that_it_spoils);
    tcase_add_test(tests, many_tables_are_counted_and_the_worst_come_first);
    tcase_add_test(tests, long_and_hostile_names_stay_text_within_the_limit);
}
