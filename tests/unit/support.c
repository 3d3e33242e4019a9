/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): for nftw. */
#define _XOPEN_SOURCE 700
#include "support.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/system/files.h"
#include "base/text.h"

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

static uint64_t random_state;

void seed_draws(int seed)
{
    random_state = (uint64_t)seed;
}

size_t draw(size_t limit)
{
    random_state = random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (size_t)(random_state >> 33) % limit;
}

Bytes with_damage(const char *text)
{
    static const char *const pieces[] = {"",
                                         "\"",
                                         "\\",
                                         ",",
                                         ":",
                                         "{",
                                         "}",
                                         "[",
                                         "]",
                                         " ",
                                         "\n",
                                         "0",
                                         "9",
                                         "-",
                                         ".5",
                                         "e1",
                                         "null",
                                         "true",
                                         "\\u0000",
                                         "\\ud800",
                                         "\\n",
                                         "\x7f",
                                         "%",
                                         "é",
                                         "\t",
                                         "\xc3",
                                         "\xff",
                                         "\":",
                                         "\\u00e9",
                                         "{\"a\":\"b\"}",
                                         "99999999999999999999"};
    for (size_t left = draw(3); left > 0; left--) {
        size_t size = strlen(text);
        size_t at = draw(size + 1);
        size_t dropped = draw(MIN(3, size - at + 1));
        text = arena_printf(arena, "%.*s%s%s", (int)at, text, pieces[draw(COUNT_OF(pieces))],
                            text + at + dropped);
    }
    /* With nothing after its end, so that a read past it is seen. */
    size_t size = strlen(text);
    return (Bytes){memcpy(arena_alloc_raw(arena, size), text, size), size};
}

int64_t test_setting(const char *name, int64_t fallback)
{
    const char *text = environment_get(name);
    int64_t number = fallback;
    ck_assert_msg(!text || text_to_int64(text, &number), "%s must be a number", name);
    return number;
}
