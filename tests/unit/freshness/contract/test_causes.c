#include <inttypes.h>

#include "base/text.h"
#include "shorthand.h"

#define SINK "kafka.connect.commit-id=c"
#define HEARTBEAT_COLUMN \
    ",{\"id\":4,\"name\":\"__heartbeat\",\"required\":false,\"type\":\"boolean\"}"
#define BY_AGE "stale-after=5m"
#define BY_LAG "max-watermark-lag=15m"
#define STOPPED "Not even a heartbeat has arrived"

static void create_change_table(const char *properties, bool has_heartbeat)
{
    create_table((LakeOptions){.properties = properties,
                               .time_column = "__source_ts_ms",
                               .extra_column = has_heartbeat ? HEARTBEAT_COLUMN : NULL,
                               .is_stored_as_text = true});
}

/* The newest change took `to_kafka_ms` to reach Kafka, and then waited there `in_kafka_ms`. */
static void sink_commits(int64_t rows, int64_t to_kafka_ms, int64_t in_kafka_ms)
{
    int64_t kafka_ms = lake->now_ms - in_kafka_ms;
    commit((Write){
        .added = FILES(new_file(rows, kafka_ms - to_kafka_ms)),
        .summary = arena_printf(arena, SINK ",kafka.connect.valid-through-ts=%" PRId64, kafka_ms)});
}

START_TEST(silence_rules_out_a_quiet_source_only_with_a_heartbeat)
{
    create_change_table(BY_AGE, _i);
    sink_commits(1, 0, 0);
    pass_time(6 * MINUTE_MS);
    assert_verdict("stale data-too-old");
    assert_warning(_i ? STOPPED : "Its source is quiet, or Debezium or the sink has stopped.");
}
END_TEST

START_TEST(a_copy_of_the_change_events_is_not_blamed_on_debezium)
{
    create_change_table(BY_AGE, true);
    commit((Write){.added = FILES(new_file(1, START_MS)), .summary = "freshness.writer=copier"});
    pass_time(6 * MINUTE_MS);
    assert_warning("Its writer (copier) seems to have stopped.");
}
END_TEST

START_TEST(a_sink_of_other_records_is_not_blamed_on_debezium)
{
    create_table((LakeOptions){.properties = BY_TIME});
    sink_commits(1, 0, 0);
    pass_time(2 * HOUR_MS);
    assert_warning("Its writer (kafka-connect) seems to have stopped.");
}
END_TEST

static const struct {
    int64_t to_kafka_ms;
    int64_t in_kafka_ms;
    const char *warning;
} backlogs[] = {
    {3 * HOUR_MS, MINUTE_MS, "Debezium is working through a backlog: the last took 3 h to reach"},
    {SECOND_MS, 2 * HOUR_MS, "the sink is working through a backlog: the last waited 2 h in Kafka"},
};

START_TEST(a_backlog_is_placed_where_the_changes_waited_longer)
{
    create_change_table(BY_AGE "," BY_LAG, true);
    sink_commits(100, backlogs[_i].to_kafka_ms, backlogs[_i].in_kafka_ms);
    pass_time(MINUTE_MS);
    assert_verdict("stale watermark-behind");
    assert_warning(backlogs[_i].warning);
}
END_TEST

START_TEST(a_backlog_is_not_placed_without_the_time_from_kafka)
{
    create_change_table(BY_LAG, true);
    sink_commits(100, 3 * HOUR_MS, 0);
    pass_time(MINUTE_MS);
    commit((Write){.added = FILES(new_file(100, START_MS - 2 * HOUR_MS)), .summary = SINK});
    assert_warning("the pipeline is working through a backlog");
}
END_TEST

START_TEST(a_stopped_pipeline_is_no_backlog_when_its_lag_first_passes_the_limit)
{
    create_change_table(BY_LAG, true);
    sink_commits(1, SECOND_MS, MINUTE_MS);
    pass_time(14 * MINUTE_MS + 30 * SECOND_MS);
    assert_verdict("stale watermark-behind");
    assert_warning(STOPPED);
}
END_TEST

START_TEST(a_pipeline_that_stops_within_a_backlog_has_stopped)
{
    create_change_table(BY_LAG, true);
    sink_commits(100, 3 * HOUR_MS, 0);
    pass_time(16 * MINUTE_MS);
    assert_warning(STOPPED);
}
END_TEST

START_TEST(heartbeats_after_busy_commits_are_no_volume_drop_and_not_late)
{
    create_change_table(BY_AGE, _i);
    for (int minute = 0; minute < 20; minute++) {
        sink_commits(minute < 10 ? 1000 : 6, SECOND_MS, SECOND_MS);
        pass_time(MINUTE_MS);
    }
    assert_verdict("fresh");
    assert_no_finding("late-data");
    if (_i) {
        assert_no_finding("volume-drop");
    } else {
        assert_contains(finding_message("volume-drop"), "brought 6 rows");
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, silence_rules_out_a_quiet_source_only_with_a_heartbeat, 0, 2);
    tcase_add_test(tests, a_copy_of_the_change_events_is_not_blamed_on_debezium);
    tcase_add_test(tests, a_sink_of_other_records_is_not_blamed_on_debezium);
    tcase_add_loop_test(tests, a_backlog_is_placed_where_the_changes_waited_longer, 0,
                        COUNT_OF(backlogs));
    tcase_add_test(tests, a_backlog_is_not_placed_without_the_time_from_kafka);
    tcase_add_test(tests, a_stopped_pipeline_is_no_backlog_when_its_lag_first_passes_the_limit);
    tcase_add_test(tests, a_pipeline_that_stops_within_a_backlog_has_stopped);
    tcase_add_loop_test(tests, heartbeats_after_busy_commits_are_no_volume_drop_and_not_late, 0, 2);
}
