#include "shorthand.h"

static void load_rows(int count, int64_t every_ms, int64_t rows, const char *summary)
{
    for (int i = 0; i < count; i++) {
        pass_time(every_ms);
        commit((Write){.added = FILES(new_file(rows, lake->now_ms)), .summary = summary});
    }
}

static void rebuild(int64_t rows)
{
    commit((Write){.added = FILES(new_file(rows, lake->now_ms)), .replaces = true});
}

START_TEST(one_row_after_many_full_loads_is_a_drop_until_a_full_one_comes)
{
    create_table((LakeOptions){.properties = BY_FILES});
    load_rows(25, 0, 2000, NULL);
    assert_no_finding("volume-drop");
    int64_t before = lake_head(lake, "main");
    load_rows(8, 0, 1, NULL);
    assert_contains(finding_message("volume-drop"),
                    "brought 1 row, where those at that time usually bring about 2,000");
    assert_verdict("fresh");
    if (_i) {
        lake_set_branch(lake, "main", before);
        commit_request();
    } else {
        load_rows(1, 0, 2000, NULL);
    }
    assert_no_finding("volume-drop");
}
END_TEST

START_TEST(a_rebuild_that_loses_most_rows_is_a_drop_the_first_time)
{
    create_table((LakeOptions){.properties = _i % 2 ? BY_FILES : BY_TIME});
    const File *file = new_file(20000, lake->now_ms);
    append(file);
    if (_i < 2) {
        overwrite(file, part_of(file, 0, 1));
    } else {
        commit((Write){"delete", .removed = FILES(file)});
        append(part_of(file, 0, 1));
    }
    assert_contains(finding_message("volume-drop"), "left 1 row, where the table had 20,000");
    rebuild(1);
    assert_contains(finding_message("volume-drop"), "the table had 20,000");
    rebuild(19000);
    assert_no_finding("volume-drop");
}
END_TEST

START_TEST(a_quiet_weekend_is_no_drop_but_a_monday_of_that_size_is)
{
    create_table((LakeOptions){0});
    /* The first is a Saturday. */
    for (int day = 0; day < 23; day++) {
        load_rows(1, DAY_MS, day % 7 < 2 ? 100 : 1000, NULL);
        assert_no_finding("volume-drop");
    }
    load_rows(1, DAY_MS, 100, NULL);
    assert_contains(finding_message("volume-drop"), "about 1,000");
    pass_time(8 * DAY_MS);
    assert_no_finding("volume-drop");
}
END_TEST

START_TEST(a_stream_must_fall_short_three_times_in_a_row)
{
    create_table((LakeOptions){0});
    load_rows(25, MINUTE_MS, 500, FLINK);
    load_rows(2, MINUTE_MS, 1, FLINK);
    assert_no_finding("volume-drop");
    load_rows(1, MINUTE_MS, 1, FLINK);
    ck_assert_ptr_nonnull(finding_message("volume-drop"));
}
END_TEST

START_TEST(a_correction_or_a_compaction_is_no_load)
{
    create_table((LakeOptions){.properties = BY_TIME ",min-rows=500"});
    const File *small = new_file(1, lake->now_ms);
    append(small);
    load_rows(10, HOUR_MS / 2, 2000, NULL);
    const File *mended = corrected(small);
    overwrite(small, mended);
    commit((Write){.operation = "replace", FILES(same_file(mended)), FILES(mended)});
    assert_no_finding("volume-drop");
    assert_verdict("fresh");
}
END_TEST

START_TEST(min_rows_makes_a_short_load_stale)
{
    create_table((LakeOptions){.properties = BY_FILES ",min-rows=100"});
    load_rows(1, 0, 100, NULL);
    assert_verdict("fresh");
    if (_i) {
        rebuild(99);
    } else {
        load_rows(1, 0, 99, NULL);
    }
    assert_verdict("stale too-few-rows");
    assert_warning("had 99 rows; it must have at least 100.");
    ck_assert_int_eq(lake_contract(lake).stale_at_ms, lake->now_ms);
    load_rows(1, 0, 100, NULL);
    assert_verdict("fresh");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, one_row_after_many_full_loads_is_a_drop_until_a_full_one_comes, 0,
                        2);
    tcase_add_loop_test(tests, a_rebuild_that_loses_most_rows_is_a_drop_the_first_time, 0, 4);
    tcase_add_test(tests, a_quiet_weekend_is_no_drop_but_a_monday_of_that_size_is);
    tcase_add_test(tests, a_stream_must_fall_short_three_times_in_a_row);
    tcase_add_test(tests, a_correction_or_a_compaction_is_no_load);
    tcase_add_loop_test(tests, min_rows_makes_a_short_load_stale, 0, 2);
}
