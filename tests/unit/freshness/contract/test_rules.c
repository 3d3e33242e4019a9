#include "base/text.h"
#include "shorthand.h"

START_TEST(an_unread_commit_leaves_the_last_proven_as_of)
{
    create_table((LakeOptions){.properties = BY_TIME});
    int64_t loaded_ms = load();
    int64_t next_ms = commit_unread((Write){.added = FILES(new_file(2, lake->now_ms))});
    ck_assert(lake->awaited_manifests && lake_contract(lake).is_pending);
    assert_as_of(loaded_ms, "event-time");
    assert_verdict("fresh");
    lake_read(lake);
    ck_assert(!lake_contract(lake).is_pending);
    assert_as_of(next_ms, "event-time");
}
END_TEST

START_TEST(a_limit_that_passes_while_a_commit_is_unread_is_not_known_to_be_broken)
{
    create_table((LakeOptions){.properties = BY_TIME});
    load();
    pass_time(59 * MINUTE_MS);
    commit_unread((Write){.added = FILES(new_file(2, lake->now_ms))});
    pass_time(2 * MINUTE_MS);
    assert_verdict("unknown evidence-pending");
    pass_time(HOUR_MS);
    assert_verdict("stale data-too-old");
}
END_TEST

START_TEST(an_unread_commit_does_not_end_an_alarm)
{
    create_table((LakeOptions){.properties = BY_TIME});
    load();
    pass_time(2 * HOUR_MS);
    commit_unread((Write){.added = FILES(new_file(2, lake->now_ms))});
    assert_verdict("stale data-too-old");
}
END_TEST

START_TEST(a_head_with_a_missing_file_is_unknown_unless_it_is_worse)
{
    create_table((LakeOptions){.properties = BY_TIME});
    load();
    commit_unread((Write){.added = FILES(new_file(2, lake->now_ms)),
                          .manifest_fault = _i ? "missing" : NULL});
    lake_snapshot(lake, 2)->manifests.items[1]->is_missing = true;
    lake_read(lake);
    assert_verdict("unknown head-unreadable");
    ck_assert(!lake_contract(lake).is_pending);
    pass_time(2 * HOUR_MS);
    assert_verdict("stale data-too-old head-unreadable");
}
END_TEST

START_TEST(rows_of_an_unreadable_commit_are_as_old_as_that_commit)
{
    create_table((LakeOptions){.properties = BY_TIME});
    load();
    const File *file = new_file(2, lake->now_ms);
    int64_t unreadable_ms = commit((Write){.added = FILES(file), .manifest_fault = "missing"});
    pass_time(2 * HOUR_MS);
    overwrite(file, same_file(file));
    assert_as_of(unreadable_ms, "event-time");
}
END_TEST

static const char *const limits[] = {BY_TIME, "warn-after=1h", "deadline=0 * * * *",
                                     "max-watermark-lag=1h,event-time-column=ts"};

START_TEST(the_warning_names_a_branch_while_it_exists)
{
    create_table((LakeOptions){.properties = limits[_i]});
    load();
    pass_time(3 * HOUR_MS);
    commit((Write){.added = FILES(new_file(2, lake->now_ms)), .branch = "audit"});
    assert_warning("branch \"audit\"");
    Lake *first = lake;
    lake = lake_register(first);
    lake_read(lake);
    assert_warning("branch \"audit\"");
    lake = first;
    lake_drop_branch(lake, "audit");
    commit_request();
    ck_assert_ptr_null(strstr(lake_contract(lake).warning, "branch"));
}
END_TEST

START_TEST(published_rows_are_as_old_as_their_own_commit)
{
    create_table((LakeOptions){.properties = BY_TIME});
    load();
    const File *file = new_file(2, lake->now_ms);
    int64_t written_ms = commit((Write){.added = FILES(file), .branch = _i ? "audit" : ""});
    pass_time(30 * MINUTE_MS);
    if (_i) {
        lake_set_branch(lake, "main", 2);
    } else {
        lake_write(lake, (Write){.added = FILES(file), .summary = "source-snapshot-id=2"});
    }
    commit_request();
    assert_as_of(written_ms, "event-time");
}
END_TEST

static void step_clock_back(int64_t duration_ms, int64_t jump_ms)
{
    LIST_PUSH(arena, &lake->clock_steps.list,
              (ClockStep){clock_steps_count(&lake->clock_steps) + 1, lake->now_ms,
                          lake->now_ms - duration_ms, jump_ms});
    pass_time(-duration_ms);
}

START_TEST(a_step_back_leaves_a_stale_table_stale)
{
    create_table((LakeOptions){.properties = limits[_i]});
    load();
    pass_time(3 * HOUR_MS);
    Status before = lake_contract(lake).status;
    step_clock_back(3 * HOUR_MS + 30 * SECOND_MS, NO_TIME);
    ck_assert_int_ge(before, STATUS_LATE);
    ck_assert_int_eq(lake_contract(lake).status, before);
    assert_contains(verdict(), "clock-stepped-back");
}
END_TEST

START_TEST(after_a_step_back_a_fresh_table_is_unknown_until_its_next_data)
{
    create_table((LakeOptions){.properties = BY_FILES});
    load();
    step_clock_back(30 * SECOND_MS, NO_TIME);
    assert_verdict("unknown clock-stepped-back");
    int64_t loaded_ms = load();
    assert_as_of(loaded_ms, "files");
    assert_verdict("fresh");
}
END_TEST

START_TEST(a_commit_dated_tomorrow_vouches_for_nothing)
{
    create_table((LakeOptions){.properties = BY_FILES});
    load();
    pass_time(DAY_MS);
    load();
    /* No server saw the clock come back. */
    pass_time(-DAY_MS + MINUTE_MS);
    assert_verdict("unknown clock-stepped-back");
    assert_as_of(NO_TIME, NULL);
}
END_TEST

START_TEST(a_deadline_in_an_unreadable_zone_is_not_moved_to_utc)
{
    create_table((LakeOptions){.properties = "deadline=0 12 * * *"});
    load();
    Evidence evidence = lake_evidence(lake);
    evidence.policy.zone_problem = "its file cannot be read";
    Contract contract =
        contract_evaluate(arena, &evidence, &(EvidenceList){0}, START_MS + 3 * DAY_MS);
    ck_assert_str_eq(text_join(arena, &contract.reasons, " "), "time-zone-unknown");
    ck_assert_int_eq(contract.stale_at_ms, NO_TIME);
}
END_TEST

#define OFFICE ",active-hours=Mon-Fri 08:00-18:00"

/* The load is on Friday 2026-12-25 at 10:00. */
static const char *const calendars[][2] = {
    {"stale-after=9h" OFFICE, "2026-12-28T09:00"},
    {"stale-after=9h,time-zone=Asia/Tokyo" OFFICE, "2026-12-28T08:00"},
    {"stale-after=9h,holidays=2026-12-28" OFFICE, "2026-12-29T09:00"},
    {"stale-after=1h,holidays=2026-12-25", "2026-12-26T01:00"},
    {"max-watermark-lag=9h,event-time-column=ts" OFFICE, "2026-12-28T09:00"},
    {"deadline=0 6 * * *,holidays=2026-12-26 2026-12-27", "2026-12-28T06:00"},
    {"deadline=* * * * *,holidays=2026-12-25", "2026-12-26T00:00"},
    {"deadline=0 6 * * *" OFFICE, "2026-12-28T08:00"},
    {"deadline=0 18 L * *,deadline-window=1d", "2026-12-31T18:00"},
    {"deadline=0 18 L * *,deadline-window=1d,holidays=2026-12-31", "2027-01-31T18:00"},
};

START_TEST(hours_and_holidays_stop_the_clock_of_every_limit)
{
    create_table((LakeOptions){.properties = calendars[_i][0]});
    load();
    int64_t stale_at_ms = lake_contract(lake).stale_at_ms;
    assert_contains(timestamp_format(arena, stale_at_ms), calendars[_i][1]);
    lake->now_ms = stale_at_ms;
    assert_verdict("fresh");
    pass_time(1);
    ck_assert_int_eq(lake_contract(lake).status, STATUS_STALE);
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, hours_and_holidays_stop_the_clock_of_every_limit, calendars);
    tcase_add_test(tests, an_unread_commit_leaves_the_last_proven_as_of);
    tcase_add_test(tests, a_limit_that_passes_while_a_commit_is_unread_is_not_known_to_be_broken);
    tcase_add_test(tests, an_unread_commit_does_not_end_an_alarm);
    tcase_add_loop_test(tests, a_head_with_a_missing_file_is_unknown_unless_it_is_worse, 0, 2);
    tcase_add_test(tests, rows_of_an_unreadable_commit_are_as_old_as_that_commit);
    ADD_ROWS(tests, the_warning_names_a_branch_while_it_exists, limits);
    tcase_add_loop_test(tests, published_rows_are_as_old_as_their_own_commit, 0, 2);
    ADD_ROWS(tests, a_step_back_leaves_a_stale_table_stale, limits);
    tcase_add_test(tests, after_a_step_back_a_fresh_table_is_unknown_until_its_next_data);
    tcase_add_test(tests, a_commit_dated_tomorrow_vouches_for_nothing);
    tcase_add_test(tests, a_deadline_in_an_unreadable_zone_is_not_moved_to_utc);
}
