#include "shorthand.h"

/* A minute on, appends an event of now and one that is so far behind the last newest. */
static int64_t load_with_late_row(int64_t lateness_ms)
{
    int64_t newest_ms = lake_contract(lake).watermark.newest_event_ms;
    pass_time(MINUTE_MS);
    int64_t event_ms = lake->now_ms;
    commit((Write){.added = FILES(new_file(1, event_ms), new_file(1, newest_ms - lateness_ms))});
    return event_ms;
}

static int64_t load_on_time(int count, int64_t every_ms)
{
    int64_t event_ms = NO_TIME;
    for (int i = 0; i < count; i++) {
        pass_time(every_ms);
        event_ms = lake->now_ms;
        append(new_file(1, event_ms));
    }
    return event_ms;
}

START_TEST(rows_behind_the_watermark_are_a_finding_for_a_day)
{
    create_table((LakeOptions){.properties = BY_TIME ",allowed-lateness=10m"});
    load();
    load_with_late_row(9 * MINUTE_MS);
    assert_no_finding("late-data");
    int64_t event_ms = load_with_late_row(11 * MINUTE_MS);
    assert_contains(finding_message("late-data"), "when the watermark had reached");
    ck_assert_int_eq(lake_contract(lake).health.status, SEVERITY_WARNING);
    assert_watermark(event_ms - 10 * MINUTE_MS);
    ck_assert(!lake_contract(lake).watermark.is_lateness_learned);
    pass_time(DAY_MS + 1);
    assert_no_finding("late-data");
}
END_TEST

START_TEST(the_watermark_allows_for_lateness_that_recurs_and_never_goes_back)
{
    create_table((LakeOptions){.properties = "event-time-column=ts,max-watermark-lag=10m"});
    load_on_time(20, MINUTE_MS);
    int64_t given_ms = load_with_late_row(20 * MINUTE_MS);
    assert_watermark(given_ms);
    int64_t event_ms = NO_TIME;
    for (int i = 0; i < 30; i++) {
        event_ms = load_with_late_row(20 * MINUTE_MS);
        ck_assert_int_ge(lake_contract(lake).watermark.time_ms, given_ms);
        given_ms = lake_contract(lake).watermark.time_ms;
    }
    assert_watermark(event_ms - 25 * MINUTE_MS);
    ck_assert(lake_contract(lake).watermark.is_lateness_learned);
    assert_warning("it allows 25 min for rows that have been arriving late");

    event_ms = load_on_time(30, HOUR_MS);
    assert_watermark(event_ms);
    assert_verdict("fresh");
}
END_TEST

START_TEST(a_backfill_is_late_data_but_holds_no_watermark_back)
{
    create_table((LakeOptions){.properties = BY_TIME});
    load_on_time(_i ? 20 : 2, MINUTE_MS);
    for (int day = 1; day <= 5; day++) {
        append(new_file(1, lake->now_ms - day * DAY_MS));
        int64_t event_ms = load_on_time(1, MINUTE_MS);
        assert_watermark(event_ms);
    }
    ck_assert_int_eq(lake_contract(lake).health.status, SEVERITY_WARNING);
}
END_TEST

START_TEST(old_rows_that_a_rewrite_copies_are_not_late)
{
    create_table((LakeOptions){.properties = BY_TIME});
    const File *old = new_file(2, lake->now_ms - DAY_MS);
    append(old);
    load();
    commit((Write){
        .operation = "overwrite", FILES(corrected(old), new_file(1, lake->now_ms)), FILES(old)});
    assert_no_finding("late-data");
}
END_TEST

START_TEST(a_stream_that_is_seconds_out_of_order_stays_healthy)
{
    create_table((LakeOptions){.properties = BY_TIME});
    load();
    seed_draws(1);
    for (int i = 0; i < 60; i++) {
        load_with_late_row((int64_t)draw(30 * SECOND_MS));
        ck_assert_int_eq(lake_contract(lake).health.status, SEVERITY_INFO);
    }
    ck_assert_int_gt(lake_contract(lake).watermark.lateness_ms, 30 * SECOND_MS);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, rows_behind_the_watermark_are_a_finding_for_a_day);
    tcase_add_test(tests, the_watermark_allows_for_lateness_that_recurs_and_never_goes_back);
    tcase_add_loop_test(tests, a_backfill_is_late_data_but_holds_no_watermark_back, 0, 2);
    tcase_add_test(tests, old_rows_that_a_rewrite_copies_are_not_late);
    tcase_add_test(tests, a_stream_that_is_seconds_out_of_order_stays_healthy);
}
