#include "alerts/alertmanager.h"
#include "alerts/pagerduty.h"
#include "samples.h"

typedef struct {
    Webhook webhook;
    Situation situation;
    const char *stored;
    bool is_down; /* The receiver. */
    json_t *sent; /* In the last `pass`. */
} Pager;

static Pager pager_for(const char *format, const char *fields)
{
    return (Pager){.webhook = sample_webhook(format, fields)};
}

static void turns(Pager *pager, const char *table, const char *status, const char *owner,
                  const char *upstream)
{
    LIST_PUSH(arena, &pager->situation.troubles, sample_trouble(table, status, owner, upstream));
}

static void all_recover(Pager *pager)
{
    pager->situation.troubles.count = 0;
}

static bool send_next(Pager *pager)
{
    AlertState state;
    assert_ok(record_parse(arena, pager->stored, alert_state_fields, &state));
    Paging paging = paging_plan(arena, &pager->webhook, &pager->situation, &state);
    bool is_sent = paging.to_send.count > 0 && !pager->is_down;
    if (is_sent) {
        Bytes body = text_equal(pager->webhook.destination.format, FORMAT_PAGERDUTY)
                         ? pagerduty_message(arena, &paging, paging.to_send.items[0], SITE)
                         : alertmanager_message(arena, &paging, SITE, pager->webhook.now_ms);
        json_t *message;
        assert_ok(json_parse(arena, body, &message));
        json_push(pager->sent, message);
    }
    paging_record(&paging, is_sent);
    pager->stored = record_to_text(arena, alert_state_fields, &state);
    return is_sent;
}

/* Lets that many seconds go by, and gives PagerDuty's actions. */
static const char *pass(Pager *pager, int seconds)
{
    pager->sent = JSON_ARRAY_IN(arena);
    for (int i = 0; i < seconds; i++, pager->webhook.now_ms += SECOND_MS) {
        while (send_next(pager)) {
        }
    }
    TextList actions = {0};
    for (size_t i = 0; i < json_array_size(pager->sent); i++) {
        LIST_PUSH(arena, &actions,
                  field_string_or(json_array_get(pager->sent, i), "event_action", "post"));
    }
    return text_join(arena, &actions, " ");
}

static const char *key_of(const Pager *pager, size_t index)
{
    return field_string_or(json_array_get(pager->sent, index), "dedup_key", NULL);
}

static const char *summary_of(const Pager *pager, size_t index)
{
    return field_string_or(field_get(json_array_get(pager->sent, index), "payload"), "summary", "");
}

START_TEST(a_table_pages_once_and_resolves_under_the_same_key_each_time)
{
    Pager pager = pager_for(FORMAT_PAGERDUTY, "'owner': 'ingest'");
    turns(&pager, "raw.orders", "stale", "ingest", NULL);
    turns(&pager, "marts.late", "late", "ingest", "raw.orders");
    turns(&pager, "marts.other", "stale", "finance", NULL);
    ck_assert_str_eq(pass(&pager, 2), "");
    ck_assert_str_eq(pass(&pager, 100), "trigger");
    ck_assert_str_eq(summary_of(&pager, 0), "raw.orders is stale. It is old.");
    const char *key = key_of(&pager, 0);
    all_recover(&pager);
    ck_assert_str_eq(pass(&pager, 1), "resolve");
    ck_assert_str_eq(key_of(&pager, 0), key);
    turns(&pager, "raw.orders", "stale", "ingest", NULL);
    ck_assert_str_eq(pass(&pager, 3), "trigger");
    ck_assert_str_eq(key_of(&pager, 0), key);
}
END_TEST

START_TEST(stale_tables_with_one_cause_are_one_alert_until_all_recover)
{
    Pager pager = pager_for(FORMAT_PAGERDUTY, "");
    turns(&pager, "marts.a", "stale", NULL, "raw.orders");
    turns(&pager, "marts.b", "stale", NULL, "raw.orders");
    turns(&pager, "raw.orders", "stale", NULL, NULL);
    ck_assert_str_eq(pass(&pager, 3), "trigger");
    ck_assert_str_eq(summary_of(&pager, 0),
                     "raw.orders is stale, and spoils 2 tables: marts.a, marts.b");
    pager.situation.troubles.count = 1;
    ck_assert_str_eq(pass(&pager, 3), "");
    all_recover(&pager);
    ck_assert_str_eq(pass(&pager, 3), "resolve");
}
END_TEST

START_TEST(a_storm_that_trickles_in_is_six_alerts_and_a_later_table_pages_by_itself)
{
    Pager pager = pager_for(FORMAT_PAGERDUTY, "");
    json_t *keys = JSON_OBJECT_IN(arena);
    for (int i = 0; i < 40; i++) {
        turns(&pager, arena_printf(arena, "a.t%d", i), "stale", NULL, NULL);
        ck_assert_str_eq(pass(&pager, 3), "trigger");
        json_put_bool(keys, key_of(&pager, 0), true);
    }
    ck_assert_uint_eq(json_object_size(keys), 6);
    ck_assert_str_eq(pass(&pager, 60), "");
    turns(&pager, "b.later", "stale", NULL, NULL);
    ck_assert_str_eq(pass(&pager, 3), "trigger");
    ck_assert_ptr_null(field_get(keys, key_of(&pager, 0)));
}
END_TEST

START_TEST(a_late_table_that_turns_stale_pages_anew_but_not_the_reverse)
{
    Pager pager = pager_for(FORMAT_PAGERDUTY, "'status': 'late stale'");
    turns(&pager, "a.t", "late", NULL, NULL);
    ck_assert_str_eq(pass(&pager, 3), "trigger");
    pager.situation.troubles.items[0].status = "stale";
    ck_assert_str_eq(pass(&pager, 3), "resolve trigger");
    ck_assert_str_ne(key_of(&pager, 0), key_of(&pager, 1));
    pager.situation.troubles.items[0].status = "late";
    ck_assert_str_eq(pass(&pager, 3), "");
}
END_TEST

START_TEST(a_resolve_that_could_not_be_sent_does_not_close_the_next_page)
{
    Pager pager = pager_for(FORMAT_PAGERDUTY, "");
    turns(&pager, "a.t", "stale", NULL, NULL);
    pass(&pager, 3);
    pager.is_down = true;
    all_recover(&pager);
    pass(&pager, 3);
    turns(&pager, "a.t", "stale", NULL, NULL);
    pass(&pager, 3);
    pager.is_down = false;
    ck_assert_str_eq(pass(&pager, 3), "trigger");
}
END_TEST

START_TEST(a_flapping_table_is_kept_open_until_the_window_allows)
{
    Pager pager = pager_for(FORMAT_PAGERDUTY, "");
    static const char *const expected[][2] = {{"trigger", "resolve"},
                                              {"trigger", "resolve"},
                                              {"trigger", "resolve"},
                                              {"trigger", ""},
                                              {"", ""}};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        turns(&pager, "a.t", "stale", NULL, NULL);
        ck_assert_str_eq(pass(&pager, 3), expected[i][0]);
        all_recover(&pager);
        ck_assert_str_eq(pass(&pager, 3), expected[i][1]);
    }
    ck_assert_str_eq(pass(&pager, 300), "resolve");
}
END_TEST

START_TEST(an_alert_waits_while_its_name_changes_hands)
{
    Pager pager = pager_for(FORMAT_PAGERDUTY, "");
    turns(&pager, "a.t", "stale", NULL, NULL);
    pass(&pager, 3);
    all_recover(&pager);
    LIST_PUSH(arena, &pager.situation.changing_names, sample_name("a.t"));
    ck_assert_str_eq(pass(&pager, 3), "");
    pager.situation.changing_names.count = 0;
    ck_assert_str_eq(pass(&pager, 1), "resolve");
}
END_TEST

START_TEST(alertmanager_gets_each_table_again_and_again_and_anew_for_a_new_owner)
{
    Pager pager = pager_for(FORMAT_ALERTMANAGER, "");
    turns(&pager, "a.t", "stale", "old", NULL);
    ck_assert_str_eq(pass(&pager, 40), "post post");
    pager.situation.troubles.items[0].owner = "new";
    ck_assert_str_eq(pass(&pager, 3), "post post");
    const char *now = timestamp_format(arena, pager.webhook.now_ms);
    for (size_t i = 0; i < 2; i++) {
        const json_t *alert = json_array_get(json_array_get(pager.sent, i), 0);
        ck_assert_str_eq(field_string_or(field_get(alert, "labels"), "owner", ""),
                         i == 0 ? "old" : "new");
        ck_assert_int_eq(strcmp(field_string_or(alert, "endsAt", ""), now) < 0, i == 0);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_table_pages_once_and_resolves_under_the_same_key_each_time);
    tcase_add_test(tests, stale_tables_with_one_cause_are_one_alert_until_all_recover);
    tcase_add_test(tests, a_storm_that_trickles_in_is_six_alerts_and_a_later_table_pages_by_itself);
    tcase_add_test(tests, a_late_table_that_turns_stale_pages_anew_but_not_the_reverse);
    tcase_add_test(tests, a_resolve_that_could_not_be_sent_does_not_close_the_next_page);
    tcase_add_test(tests, a_flapping_table_is_kept_open_until_the_window_allows);
    tcase_add_test(tests, an_alert_waits_while_its_name_changes_hands);
    tcase_add_test(tests, alertmanager_gets_each_table_again_and_again_and_anew_for_a_new_owner);
}
