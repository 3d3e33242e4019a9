/* FRESHBERG_TEST_TABLES and FRESHBERG_TEST_FIRST_SEED choose the run. The rules were tuned on
 * the seeds below 100, so a figure for the manual must come from another. */
#include <inttypes.h>
#include <stdio.h>

#include "simulation.h"
#include "support.h"

static Score sum(Score a, Score b)
{
    return (Score){a.incidents + b.incidents, a.found + b.found, a.false_alarms + b.false_alarms};
}

static Score print_row(const char *name, int64_t tables, const Score *scores)
{
    Score all = {0};
    printf("%-14s %5" PRId64, name, tables);
    for (int i = 0; i <= INCIDENT_KIND_COUNT; i++) {
        Score score = i < INCIDENT_KIND_COUNT ? scores[i] : all;
        all = i < INCIDENT_KIND_COUNT ? sum(all, score) : all;
        printf("  %5" PRId64 " %5.1f%% %5.2f", score.incidents,
               100.0 * (double)score.found / (double)MAX(score.incidents, 1),
               (double)score.false_alarms / (double)MAX(tables, 1));
    }
    printf("\n");
    return all;
}

START_TEST(the_defaults_find_most_incidents_with_few_false_alarms)
{
    int64_t table_count = test_setting("FRESHBERG_TEST_TABLES", 40);
    int64_t seed = test_setting("FRESHBERG_TEST_FIRST_SEED", 100);
    Scores scores = {0};
    for (int64_t i = 0; i < table_count; i++) {
        simulate_table(seed, i, &scores);
    }
    printf("seed %" PRId64 ", %" PRId64 " commits. Incidents, found, false alarms for each table:\n"
           "%-14s %5s  %18s  %18s  %18s  %18s\n",
           seed, scores.commits, "", "tables", "outages", "silent regions", "short loads", "all");
    Score totals[INCIDENT_KIND_COUNT] = {0};
    for (int kind = 0; kind < TABLE_KIND_COUNT; kind++) {
        print_row(table_kind_names[kind], scores.tables[kind], scores.scores[kind]);
        for (int i = 0; i < INCIDENT_KIND_COUNT; i++) {
            totals[i] = sum(totals[i], scores.scores[kind][i]);
        }
    }
    Score all = print_row("all", table_count, totals);
    (void)fflush(stdout);
    /* A few dozen tables are a small sample. */
    ck_assert_int_ge(100 * all.found, (table_count < 1000 ? 90 : 95) * all.incidents);
    ck_assert_int_lt(all.false_alarms, table_count);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_set_timeout(tests, 0);
    tcase_add_test(tests, the_defaults_find_most_incidents_with_few_false_alarms);
}
