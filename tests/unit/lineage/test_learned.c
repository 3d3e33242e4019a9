#include "base/text.h"
#include "base/time/timestamp.h"
#include "lineage/learned.h"
#include "names.h"
#include "support.h"

static const Identifier own = {"n", "own"};

static LearnedJob reading(const char *name, const char *table, int64_t at_ms)
{
    LearnedJob job = {ORIGIN_OPENLINEAGE, name, .at_ms = at_ms};
    LIST_PUSH(arena, &job.upstreams, (Identifier){"n", table});
    return job;
}

static const char *upstreams_of(const Learned *learned)
{
    Learned stored;
    assert_ok(record_parse(arena, record_to_text(arena, learned_fields, learned), learned_fields,
                           &stored));
    IdentifierList upstreams = learned_upstreams(arena, &stored, own);
    return names_shown(&upstreams);
}

/* One run a day, each by a job that reads the table of its own name. */
static const char *const histories[][2] = {
    {"a", "n/a"},
    {"ab", "n/b"},
    {"aba", "n/a"},
    {"abab", "n/b n/a"},
    {"ababaaaaaaaa", "n/a n/b"},
    {"ababaaaaaaaaa", "n/a"},
    {"abaaaaaaaaaac", "n/c"},
};

START_TEST(a_run_replaces_the_upstreams_of_jobs_that_do_not_take_turns)
{
    Learned learned = {0};
    for (int64_t day = 0; histories[_i][0][day]; day++) {
        const char *name = arena_printf(arena, "%c", histories[_i][0][day]);
        ck_assert(learned_add_run(arena, &learned, reading(name, name, day * DAY_MS)));
    }
    ck_assert_str_eq(upstreams_of(&learned), histories[_i][1]);
}
END_TEST

START_TEST(a_repeat_or_an_older_run_changes_nothing)
{
    Learned learned = {0};
    ck_assert(learned_add_run(arena, &learned, reading("j", "a", HOUR_MS)));
    ck_assert(!learned_add_run(arena, &learned, reading("j", "a", 2 * HOUR_MS)));
    ck_assert(!learned_add_run(arena, &learned, reading("j", "b", 0)));
    ck_assert(learned_add_run(arena, &learned, reading("j", "c", 3 * HOUR_MS)));
    ck_assert_str_eq(upstreams_of(&learned), "n/c");
}
END_TEST

START_TEST(a_declaration_replaces_every_job)
{
    Learned learned = {0};
    for (int64_t turn = 0; turn < 4; turn++) {
        const char *name = turn % 2 ? "a" : "b";
        ck_assert(learned_add_run(arena, &learned, reading(name, name, turn)));
    }
    ck_assert(learned_declare(arena, &learned, reading("model", "c", 4)));
    ck_assert(!learned_declare(arena, &learned, reading("model", "c", 5)));
    ck_assert_str_eq(upstreams_of(&learned), "n/c");
}
END_TEST

START_TEST(a_successor_that_was_made_from_its_predecessor_takes_that_ones_upstreams)
{
    Learned before = {0};
    ck_assert(learned_add_run(arena, &before, reading("load", "a", 0)));
    learned_add_source(arena, &before, (ReportedSource){10, 5});
    const char *const cases[][2] = {{"own", "n/a"}, {"b", "n/b"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Learned after = {0};
        ck_assert(learned_add_run(arena, &after, reading("copy", cases[i][0], 1)));
        learned_add_source(arena, &after, (ReportedSource){20, 15});
        learned_take_over(arena, &after, &before, own);
        ck_assert_str_eq(upstreams_of(&after), cases[i][1]);
        ck_assert_int_eq(learned_source_as_of_ms(&after, 10, NO_TIME), 5);
        ck_assert_int_eq(learned_source_as_of_ms(&after, 20, NO_TIME), 15);
        ck_assert_int_eq(learned_source_as_of_ms(&after, 30, 29), 29);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, a_run_replaces_the_upstreams_of_jobs_that_do_not_take_turns, histories);
    tcase_add_test(tests, a_repeat_or_an_older_run_changes_nothing);
    tcase_add_test(tests, a_declaration_replaces_every_job);
    tcase_add_test(tests, a_successor_that_was_made_from_its_predecessor_takes_that_ones_upstreams);
}
