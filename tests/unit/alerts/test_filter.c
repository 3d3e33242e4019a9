#include "samples.h"

static const struct {
    const char *fields;
    const char *to;
    const char *silenced;
    bool is_announced;
    bool passes;
} cases[] = {
    {"", "late", NULL, false, true},
    {"'owner': ' CHECKOUT '", "stale", NULL, false, true},
    {"'owner': 'finance'", "stale", NULL, false, false},
    {"'owner': 'finance'", "fresh", NULL, true, true},
    {"'status': 'stale'", "late", NULL, false, false},
    {"'status': 'stale'", "fresh", NULL, false, false},
    {"'status': 'stale'", "late", NULL, true, true},
    {"'status': ['stale']", "fresh", NULL, true, true},
    {"'namespaces': 'hr, sales'", "stale", NULL, false, true},
    {"'namespaces': ['hr', ['sales']]", "stale", NULL, false, true},
    {"'namespace': ['hr', 'sales']", "stale", NULL, false, false},
    {"'namespaces': ['sale']", "fresh", NULL, true, false},
    {"'types': 'health'", "stale", NULL, false, false},
    {"", "stale", "sales", false, false},
    {"", "stale", "sales.orders", true, false},
    {"", "stale", "sales.orders2", false, true},
    {"", "fresh", "sales", false, false},
    {"", "fresh", "sales", true, true},
    {"", "late", "raw.orders", false, false},
    {"", "stale", "raw.orders", false, true},
};

START_TEST(an_event_passes_by_the_filter_the_silences_and_what_was_sent_before)
{
    Webhook webhook = sample_webhook(FORMAT_SLACK, cases[_i].fields);
    Event event = sample_event("sales.orders", cases[_i].to, "checkout", "raw.orders");
    Silences silences = cases[_i].silenced ? sample_silence(cases[_i].silenced) : (Silences){0};
    ck_assert_int_eq(
        filter_passes(arena, &webhook.filter, &silences, &event, cases[_i].is_announced),
        cases[_i].passes);
}
END_TEST

START_TEST(a_confined_webhook_names_an_upstream_only_in_its_namespaces)
{
    Webhook webhook = sample_webhook(FORMAT_SLACK, "'namespace': 'sales'");
    webhook.filter.is_confined = true;
    Event event = sample_event("sales.orders", "late", NULL, "secret.plans");
    filter_conceal_event(arena, &webhook.filter, &event);
    ck_assert_ptr_null(strstr(json_to_bytes(arena, event.details).data, "secret"));
    Trouble trouble = sample_trouble("sales.orders", "late", NULL, "secret.plans");
    filter_conceal_trouble(arena, &webhook.filter, &trouble);
    ck_assert_ptr_null(strstr(record_to_text(arena, trouble_fields, &trouble), "secret"));

    event = sample_event("sales.orders", "late", NULL, "sales.carts");
    filter_conceal_event(arena, &webhook.filter, &event);
    ck_assert_str_eq(event_stale_upstream(arena, &event).name, "carts");
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, an_event_passes_by_the_filter_the_silences_and_what_was_sent_before, cases);
    tcase_add_test(tests, a_confined_webhook_names_an_upstream_only_in_its_namespaces);
}
