/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): for nftw. */
#define _XOPEN_SOURCE 700
#include "support.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

Arena *arena;

void check_contains(const char *text, const char *part, const char *file, int line)
{
    ck_assert_msg(text && strstr(text, part), "%s:%d: expected <%s> in <%.1500s>", file, line, part,
                  text ? text : "(null)");
}

void check_outcome(const Error *error, bool should_fail, ErrorKind kind, const char *part,
                   const char *file, int line)
{
    if (!should_fail) {
        ck_assert_msg(!error, "%s:%d: failed: %.1500s", file, line, error->message);
        return;
    }
    ck_assert_msg(error, "%s:%d: succeeded, but should fail with <%s>", file, line, part);
    check_contains(error->message, part, file, line);
    ck_assert_msg(error->kind == kind, "%s:%d: kind %d, not %d: %.1500s", file, line, error->kind,
                  kind, error->message);
}

json_t *test_json(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    for (char *quote = strchr(text, '\''); quote; quote = strchr(quote, '\'')) {
        *quote = '"';
    }
    json_t *value = NULL;
    assert_ok(json_parse(arena, bytes_of(text), &value));
    return value;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    return remove(path);
}

static void remove_folder(void *path)
{
    /* NOLINTNEXTLINE(concurrency-mt-unsafe): it changes no directory without FTW_CHDIR. */
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *test_folder(void)
{
    char *path = arena_strdup(arena, "/tmp/freshberg-unit-XXXXXX");
    ck_assert_ptr_nonnull(mkdtemp(path));
    arena_defer(arena, remove_folder, path);
    return path;
}

static void open_arena(void)
{
    arena = arena_new();
}

static void close_arena(void)
{
    arena_release(arena);
    arena = NULL;
}

int main(int argc, char **argv)
{
    (void)argc;
    json_setup();
    TCase *tests = tcase_create("tests");
    tcase_add_checked_fixture(tests, open_arena, close_arena);
    tcase_set_timeout(tests, 120);
    add_tests(tests);
    const char *slash = strrchr(argv[0], '/');
    Suite *suite = suite_create(slash ? slash + 1 : argv[0]);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
