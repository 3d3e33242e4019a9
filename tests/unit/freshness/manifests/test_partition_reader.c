#include <inttypes.h>

#include "base/text.h"
#include "shorthand.h"

#define BY_REGION ",partition-by=region"

enum {
    EU = 1,
    APAC = 2,
    US = 3,
    HISTORIES = 40,
};

static void create_regions(const char *properties)
{
    create_table((LakeOptions){.properties = properties, .partition_field = "region"});
}

/* Two new rows, whose events are of that time. */
static const File *rows_at(int64_t region, int64_t event_ms)
{
    File file = *new_file(2, event_ms);
    LIST_EACH (row, &file.rows) {
        row->value = region;
        row->written_ms = lake->now_ms + SECOND_MS;
    }
    return lake_file(lake, file);
}

static const File *rows_in(int64_t region)
{
    return rows_at(region, lake->now_ms);
}

static Files live_files(void)
{
    return lake_files(lake, lake_head(lake, "main"));
}

static Files copies_of(Files files)
{
    Files copies = {0};
    LIST_EACH (file, &files) {
        LIST_PUSH(arena, &copies, same_file(*file));
    }
    return copies;
}

static const ValueState *value_of(int64_t region)
{
    LIST_EACH (value, &lake->values) {
        if (text_equal(value->label, arena_printf(arena, "region=%" PRId64, region))) {
            return value;
        }
    }
    return NULL;
}

/* Both regions get rows, and two hours later only one. Gives the first commit's time. */
static int64_t stall_apac(const char *properties)
{
    create_regions(properties);
    int64_t loaded_ms = commit((Write){.added = FILES(rows_in(EU), rows_in(APAC))});
    pass_time(2 * HOUR_MS);
    append(rows_in(EU));
    return loaded_ms;
}

static const char *const policies[] = {BY_TIME BY_REGION, BY_FILES BY_REGION};

START_TEST(the_table_takes_its_worst_value_and_names_it)
{
    int64_t loaded_ms = stall_apac(policies[_i]);
    assert_verdict("stale data-too-old");
    assert_warning("sales.orders (region=2) last received data 2 h");
    ck_assert_int_eq(lake_contract(lake).as_of.at_ms, loaded_ms);
    ck_assert_int_eq(lake_contract(lake).stale_at_ms, loaded_ms + HOUR_MS);
    append(rows_in(APAC));
    assert_verdict("fresh");
}
END_TEST

START_TEST(a_rebuild_or_a_compaction_does_not_revive_a_value)
{
    create_regions(policies[_i]);
    const File *apac = rows_in(APAC);
    int64_t loaded_ms = commit((Write){.added = FILES(rows_in(EU), apac)});
    pass_time(2 * HOUR_MS);
    commit((Write){.operation = "overwrite", FILES(rows_in(EU), same_file(apac)), live_files()});
    ck_assert_int_eq(lake_contract(lake).as_of.at_ms, loaded_ms);
    commit((Write){.operation = "replace", copies_of(live_files()), live_files()});
    ck_assert_int_eq(lake_contract(lake).as_of.at_ms, loaded_ms);
    commit((Write){.added = FILES(rows_in(EU), same_file(apac)), .replaces = true});
    ck_assert_int_eq(lake_contract(lake).as_of.at_ms, loaded_ms);
    assert_verdict("stale data-too-old");
}
END_TEST

START_TEST(a_rollback_or_a_delete_takes_a_values_data_back)
{
    int64_t loaded_ms = stall_apac(policies[_i % 2]);
    int64_t before = lake_head(lake, "main");
    const File *file = rows_in(APAC);
    int64_t again_ms = append(file);
    int64_t after = lake_head(lake, "main");
    if (_i < 2) {
        lake_set_branch(lake, "main", before);
        commit_request();
    } else if (_i < 4) {
        commit((Write){"delete", .removed = FILES(file)});
    } else {
        commit((Write){.operation = "delete", FILES(position_deletes(file, 0, 2))});
    }
    ck_assert_int_eq(lake_contract(lake).as_of.at_ms, loaded_ms);
    lake_set_branch(lake, "main", after);
    commit_request();
    ck_assert_int_eq(value_of(APAC)->as_of.at_ms, again_ms);
}
END_TEST

START_TEST(the_watermark_is_that_of_the_value_furthest_behind)
{
    create_regions("max-watermark-lag=1h,event-time-column=ts" BY_REGION);
    int64_t behind_ms = lake->now_ms - 2 * DAY_MS;
    commit((Write){.added = FILES(rows_in(EU), rows_at(APAC, behind_ms))});
    assert_watermark(behind_ms);
    assert_verdict("stale watermark-behind");
    assert_warning("The watermark of sales.orders (region=2) is 2 d");
    /* It is catching up: that is new data, and no late data. */
    int64_t loaded_ms = append(rows_at(APAC, behind_ms + HOUR_MS));
    ck_assert_int_eq(value_of(APAC)->as_of.at_ms, loaded_ms);
    assert_watermark(behind_ms + HOUR_MS);
    assert_no_finding("late-data");
}
END_TEST

START_TEST(the_setting_takes_effect_with_no_new_data)
{
    int64_t loaded_ms = stall_apac(_i ? BY_FILES : BY_TIME);
    assert_verdict("fresh");
    set_properties("partition-by=REGION");
    ck_assert_int_eq(lake_contract(lake).as_of.at_ms, loaded_ms);
    set_properties("partition-by=off");
    assert_verdict("fresh");
}
END_TEST

START_TEST(a_value_that_was_never_watched_is_not_dated_by_its_compaction)
{
    create_table(
        (LakeOptions){.properties = _i ? BY_FILES : BY_TIME, .partition_field = "shop_id"});
    commit((Write){.added = FILES(rows_in(EU), rows_in(APAC))});
    pass_time(2 * HOUR_MS);
    commit((Write){.operation = "replace", copies_of(live_files()), live_files()});
    append(rows_in(EU));
    ck_assert_uint_eq(lake->values.count, 0);
    set_properties("partition-by=shop_id");
    assert_verdict(_i ? "unknown history-unknown" : "stale data-too-old");
    assert_warning("shop_id=2");
}
END_TEST

START_TEST(a_value_that_a_rebuild_has_lost_is_missed)
{
    create_regions(BY_TIME BY_REGION);
    commit((Write){.added = FILES(rows_in(EU), rows_in(APAC))});
    commit((Write){.added = FILES(rows_in(EU)), .replaces = true});
    assert_verdict("unknown no-data");
    assert_warning("(region=2) has no rows");
    assert_watermark(NO_TIME);
    pass_time(2 * HOUR_MS);
    append(rows_in(EU));
    assert_verdict("stale data-too-old no-data");
}
END_TEST

START_TEST(a_value_whose_only_load_is_rolled_back_is_forgotten)
{
    create_regions(BY_TIME BY_REGION);
    append(rows_in(EU));
    int64_t before = lake_head(lake, "main");
    append(rows_in(US));
    lake_set_branch(lake, "main", before);
    commit_request();
    assert_verdict("fresh");
    ck_assert_ptr_null(value_of(US));
}
END_TEST

START_TEST(a_successor_keeps_the_age_of_each_value)
{
    int64_t loaded_ms = stall_apac(policies[_i]);
    Lake *predecessor = lake;
    Files files = live_files();
    create_regions(NULL);
    lake->now_ms = predecessor->now_ms + MINUTE_MS;
    lake->serial = predecessor->serial;
    files = copies_of(files);
    LIST_PUSH(arena, &files, rows_in(EU));
    commit((Write){.added = files});
    lake_succeed(lake, predecessor);
    lake_read(lake);
    ck_assert_int_eq(lake_contract(lake).as_of.at_ms, loaded_ms);
    assert_warning("region=2");
}
END_TEST

START_TEST(a_field_that_cannot_be_used_is_never_fresh)
{
    create_table(
        (LakeOptions){.layout.is_partitioned = true,
                      .properties = _i ? BY_FILES ",partition-by=day" : BY_FILES BY_REGION});
    load();
    assert_verdict("unknown partitions-unknown");
    assert_warning(_i ? "each value is meant to stop" : "it is partitioned by day");
    ck_assert_ptr_nonnull(finding_message("invalid-policy"));
}
END_TEST

START_TEST(a_commit_touches_only_its_own_values_up_to_the_limit)
{
    create_regions(BY_TIME BY_REGION);
    Files files = {0};
    for (int64_t region = 1; region <= 300; region++) {
        LIST_PUSH(arena, &files, rows_in(region));
    }
    commit((Write){.added = files});
    const File *file = rows_in(EU);
    append(file);
    int64_t fetch_count = lake->fetch_count;
    commit((Write){.operation = "overwrite", FILES(rows_in(EU)), FILES(file)});
    ck_assert_uint_eq(lake->values_read, 1);
    ck_assert_int_eq(lake->fetch_count, fetch_count + 1);

    files.count = 0;
    for (int64_t region = 301; region <= MAX_PROMISED_VALUES + 1; region++) {
        LIST_PUSH(arena, &files, rows_in(region));
    }
    commit((Write){.added = files});
    assert_verdict("unknown partitions-unknown");
    assert_warning("more than the limit of 10,000 values");
    ck_assert_uint_eq(lake->values.count, 0);
}
END_TEST

static void load_regions(int count, int64_t every_ms, bool has_apac)
{
    for (int i = 0; i < count; i++) {
        pass_time(every_ms);
        commit((Write){.added = has_apac ? FILES(rows_in(EU), rows_in(APAC)) : FILES(rows_in(EU))});
    }
}

START_TEST(a_value_that_kept_pace_and_stops_is_a_finding_with_no_setting)
{
    static const int64_t cases[][3] = {{30, HOUR_MS, 4}, {3, DAY_MS, 2}, {12, 0, 5}};
    create_regions(_i == 1 ? "event-time-column=ts" : NULL);
    load_regions((int)cases[_i][0], cases[_i][1], true);
    load_regions(1, cases[_i][1], false);
    assert_no_finding("partition-silent");
    load_regions((int)cases[_i][2] - 1, cases[_i][1], false);
    assert_contains(finding_message("partition-silent"),
                    "partition region=2 has had no data since");
    load_regions(1, cases[_i][1], true);
    assert_no_finding("partition-silent");
}
END_TEST

START_TEST(a_table_that_stops_as_a_whole_has_no_silent_value)
{
    create_regions(NULL);
    for (int i = 0; i < 40; i++) {
        pass_time(i == 35 ? 2 * DAY_MS : HOUR_MS);
        for (int64_t region = EU; region <= US; region++) {
            append(rows_in(region));
            assert_no_finding("partition-silent");
        }
    }
}
END_TEST

/* Each value gets rows for two days, and a new one starts every day. */
START_TEST(values_that_are_meant_to_stop_raise_nothing)
{
    static const char *const names[] = {"tenantId", "event_date", "slice", "slice"};
    create_table((LakeOptions){.partition_field = names[_i]});
    int64_t first = _i == 3 ? 20261201 : 1;
    for (int64_t hour = 0; hour < 120; hour++) {
        pass_time(HOUR_MS);
        commit((Write){.added = FILES(rows_in(first + hour / 24), rows_in(first + hour / 24 + 1))});
        assert_no_finding("partition-silent");
    }
    ck_assert_uint_eq(lake->values.count, _i == 2 ? 6 : 0);
}
END_TEST

START_TEST(with_no_limit_a_silent_value_makes_the_table_late)
{
    create_regions("partition-by=region");
    load_regions(30, HOUR_MS, true);
    load_regions(2, HOUR_MS, false);
    assert_verdict("fresh");
    load_regions(2, HOUR_MS, false);
    assert_verdict("late cadence-broken");
    assert_warning("(region=2)");
}
END_TEST

/* The newest live row of the region, or NULL. */
static const Row *newest_row(int64_t region)
{
    Files files = live_files();
    const Row *newest = NULL;
    LIST_EACH (file, &files) {
        RowList rows = file_live_rows(arena, *file, &files);
        LIST_EACH (row, &rows) {
            if (row->value == region && (!newest || row->time_ms > newest->time_ms)) {
                newest = row;
            }
        }
    }
    return newest;
}

/* True if it may have taken rows away. */
static bool write_at_random(void)
{
    Files live = live_files();
    Files some = {0};
    LIST_EACH (file, &live) {
        if (draw(2) == 0) {
            LIST_PUSH(arena, &some, *file);
        }
    }
    Write write = {.merges_manifests = draw(4) == 0};
    size_t choice = live.count == 0 ? 0 : draw(10);
    if (choice == 9) {
        lake_set_branch(lake, "main", 1 + (int64_t)draw(lake->snapshots.count));
        pass_time(SECOND_MS);
        lake_commit(lake);
        return true;
    }
    if (choice >= 4) {
        write.operation = choice == 4 ? "replace" : choice == 8 ? "delete" : "overwrite";
        write.replaces = choice == 7;
        write.removed = write.replaces ? (Files){0} : some;
        write.added = choice == 8 ? (Files){0} : copies_of(write.replaces ? live : some);
    }
    if (choice != 4 && choice != 5 && choice != 8) {
        LIST_PUSH(arena, &write.added, rows_in(1 + (int64_t)draw(3)));
    }
    commit_unread(write);
    return choice == 8;
}

START_TEST(no_value_is_ever_fresher_than_its_rows)
{
    seed_draws(_i);
    create_regions(BY_TIME BY_REGION);
    bool is_exact = true;
    for (int step = 0; step < 25; step++) {
        pass_time((int64_t)draw(HOUR_MS));
        is_exact &= !write_at_random();
        if (draw(5) == 0) {
            is_exact = false;
            continue;
        }
        lake_read(lake);
        for (int64_t region = EU; region <= US; region++) {
            const Row *row = newest_row(region);
            const ValueState *value = value_of(region);
            ck_assert_msg(row ? value && !value->is_empty : !value || value->is_empty, "step %d",
                          step);
            if (row) {
                ck_assert_int_eq(value->newest_event_ms, row->time_ms);
                ck_assert_msg(is_exact ? value->as_of.at_ms == row->written_ms
                                       : value->as_of.at_ms <= row->written_ms,
                              "step %d: region %" PRId64 " is off by %" PRId64 " ms", step, region,
                              value->as_of.at_ms - row->written_ms);
            }
        }
    }
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, the_table_takes_its_worst_value_and_names_it, policies);
    ADD_ROWS(tests, a_rebuild_or_a_compaction_does_not_revive_a_value, policies);
    tcase_add_loop_test(tests, a_rollback_or_a_delete_takes_a_values_data_back, 0, 5);
    tcase_add_test(tests, the_watermark_is_that_of_the_value_furthest_behind);
    tcase_add_loop_test(tests, the_setting_takes_effect_with_no_new_data, 0, 2);
    tcase_add_loop_test(tests, a_value_that_was_never_watched_is_not_dated_by_its_compaction, 0, 2);
    tcase_add_test(tests, a_value_that_a_rebuild_has_lost_is_missed);
    tcase_add_test(tests, a_value_whose_only_load_is_rolled_back_is_forgotten);
    ADD_ROWS(tests, a_successor_keeps_the_age_of_each_value, policies);
    tcase_add_loop_test(tests, a_field_that_cannot_be_used_is_never_fresh, 0, 2);
    tcase_add_test(tests, a_commit_touches_only_its_own_values_up_to_the_limit);
    tcase_add_loop_test(tests, a_value_that_kept_pace_and_stops_is_a_finding_with_no_setting, 0, 3);
    tcase_add_test(tests, a_table_that_stops_as_a_whole_has_no_silent_value);
    tcase_add_loop_test(tests, values_that_are_meant_to_stop_raise_nothing, 0, 4);
    tcase_add_test(tests, with_no_limit_a_silent_value_makes_the_table_late);
    tcase_add_loop_test(tests, no_value_is_ever_fresher_than_its_rows, 0, HISTORIES);
}
