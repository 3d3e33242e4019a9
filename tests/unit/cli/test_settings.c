#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "cli/help.h"
#include "cli/places.h"
#include "support.h"

typedef struct {
    const char *source;
    TextList tables;
    const char *token;
    TextList tags;
    int64_t wait_ms;
    bool is_dry_run;
} Options;

static const Setting settings[] = {
    {.name = "source",
     .placeholder = "SOURCE",
     .help = "Where from.",
     .is_positional = true,
     .is_required = true,
     .offset = offsetof(Options, source)},
    {.name = "tables",
     .placeholder = "TABLE",
     .help = "Which ones.",
     .type = SETTING_LIST,
     .is_positional = true,
     .offset = offsetof(Options, tables)},
    {.name = "token",
     .placeholder = "TOKEN",
     .help = "A secret.",
     .is_secret = true,
     .offset = offsetof(Options, token)},
    {.name = "with-tag",
     .placeholder = "TAG",
     .help = "A tag.",
     .type = SETTING_LIST,
     .offset = offsetof(Options, tags)},
    {.name = "wait",
     .placeholder = "DURATION",
     .help = "How long.",
     .type = SETTING_DURATION,
     .fallback = "5s",
     .most = "1m",
     .offset = offsetof(Options, wait_ms)},
    {.name = "dry-run",
     .help = "Change nothing.",
     .type = SETTING_SWITCH,
     .offset = offsetof(Options, is_dry_run)},
    {0},
};

static Error *parse(const char *line, Options *out)
{
    *out = (Options){0};
    TextList arguments = text_split(arena, line, ' ');
    return settings_parse(arena, settings, &arguments, out);
}

/* Each test has a process of its own. */
static void set_variable(const char *name, const char *value)
{
    /* NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread. */
    ck_assert_int_eq(setenv(name, value, 1), 0);
}

START_TEST(flags_and_positional_arguments_mix_in_any_order)
{
    Options options;
    assert_ok(parse("--dry-run here --with-tag a t1 --with-tag=b=c -- --t2", &options));
    ck_assert_str_eq(options.source, "here");
    ck_assert_str_eq(text_join(arena, &options.tables, "|"), "t1|--t2");
    ck_assert_str_eq(text_join(arena, &options.tags, "|"), "a|b=c");
    ck_assert(options.is_dry_run);
    ck_assert_ptr_null(options.token);
}
END_TEST

START_TEST(the_last_flag_beats_the_variable_which_beats_the_default)
{
    Options options;
    assert_ok(parse("here", &options));
    ck_assert_int_eq(options.wait_ms, 5000);
    set_variable("FRESHBERG_WAIT", " 7 seconds ");
    set_variable("FRESHBERG_DRY_RUN", "Yes");
    assert_ok(parse("here", &options));
    ck_assert_int_eq(options.wait_ms, 7000);
    ck_assert(options.is_dry_run);
    assert_ok(parse("here --wait 1s --wait 2s --dry-run=false", &options));
    ck_assert_int_eq(options.wait_ms, 2000);
    ck_assert(!options.is_dry_run);
}
END_TEST

START_TEST(a_list_variable_holds_commas_and_flags_replace_it)
{
    Options options;
    set_variable("FRESHBERG_WITH_TAG", "a, b c,");
    assert_ok(parse("here", &options));
    ck_assert_str_eq(text_join(arena, &options.tags, "|"), "a|b c");
    assert_ok(parse("here --with-tag x,y", &options));
    ck_assert_str_eq(text_join(arena, &options.tags, "|"), "x,y");
}
END_TEST

START_TEST(a_secret_comes_from_a_file_or_a_value_but_not_both)
{
    const char *path = arena_printf(arena, "%s/token", test_folder());
    FILE *file = fopen(path, "w");
    ck_assert(file && fputs("\ufeffopen sesame\r\n", file) >= 0 && fclose(file) == 0);
    Options options;
    assert_ok(parse(arena_printf(arena, "here --token-file %s", path), &options));
    ck_assert_str_eq(options.token, "open sesame");
    set_variable("FRESHBERG_TOKEN_FILE", path);
    assert_ok(parse("here", &options));
    ck_assert_str_eq(options.token, "open sesame");
    set_variable("FRESHBERG_TOKEN", "other");
    assert_error(parse("here", &options), ERROR_BAD_REQUEST,
                 "FRESHBERG_TOKEN and FRESHBERG_TOKEN_FILE are both set");
}
END_TEST

static const struct {
    const char *line;
    const char *message;
} mistakes[] = {
    {"--dry-run", "SOURCE is missing"},
    {"here --source there", "unknown flag \"--source\""},
    {"here --wait-file x", "unknown flag \"--wait-file\""},
    {"here --wait 2m", "--wait: \"2m\" is above the greatest value, 1m"},
    {"here --dry-run=perhaps", "--dry-run: "},
    {"here --token-file", "--token-file needs a value: --token-file FILE"},
    {"here --token-file /dev/null", "--token-file: the file is empty"},
};

START_TEST(mistakes_name_their_flag)
{
    Options options;
    assert_error(parse(mistakes[_i].line, &options), ERROR_BAD_REQUEST, mistakes[_i].message);
}
END_TEST

START_TEST(help_shows_positional_arguments_and_switches)
{
    Command command = {.name = "copy", .summary = "Copy.", .settings = settings};
    const char *help = help_for_command(arena, &command);
    assert_contains(help, "Usage: freshberg copy [FLAGS] SOURCE [TABLE...]\n");
    assert_contains(help, "  SOURCE                      Where from.\n");
    assert_contains(help, "  --dry-run                   Change nothing.\n");
    assert_contains(help, "A tag. May be repeated.\n");
}
END_TEST

static const struct {
    const char *typed;
    const char *location;
} locations[] = {
    {"/a//b/../c/", "file:///a/c"},      {"file:/a", "file:///a"},
    {"file:///a b/", "file:///a b"},     {"~/a", "file:///home/someone/a"},
    {"s3://bucket/a/", "s3://bucket/a"}, {"s3a://bucket", "s3a://bucket"},
};

START_TEST(typed_locations_are_resolved)
{
    set_variable("HOME", "/home/someone");
    const char *location = NULL;
    assert_ok(places_resolve_location(arena, locations[_i].typed, &location));
    ck_assert_str_eq(location, locations[_i].location);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, flags_and_positional_arguments_mix_in_any_order);
    tcase_add_test(tests, the_last_flag_beats_the_variable_which_beats_the_default);
    tcase_add_test(tests, a_list_variable_holds_commas_and_flags_replace_it);
    tcase_add_test(tests, a_secret_comes_from_a_file_or_a_value_but_not_both);
    ADD_ROWS(tests, mistakes_name_their_flag, mistakes);
    tcase_add_test(tests, help_shows_positional_arguments_and_switches);
    ADD_ROWS(tests, typed_locations_are_resolved, locations);
}
