/* Shared by every unit test program, which gets its `main` from here. */
#pragma once

#include <check.h>

#include "base/json/json.h"

/* New for each test. */
extern Arena *arena;

/* Each test file defines this, and adds its tests to the case. */
void add_tests(TCase *tests);

/* Runs `test` once for each row of the array, with the row's index in `_i`. */
#define ADD_ROWS(tests, test, rows) tcase_add_loop_test(tests, test, 0, (int)COUNT_OF(rows))

#define assert_ok(call) check_outcome(call, false, 0, NULL, __FILE__, __LINE__)
#define assert_error(call, kind, part) check_outcome(call, true, kind, part, __FILE__, __LINE__)
#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)

void check_outcome(const Error *error, bool should_fail, ErrorKind kind, const char *part,
                   const char *file, int line);
void check_contains(const char *text, const char *part, const char *file, int line);

/* Parses JSON written with single quotes, which spares C strings their backslashes. */
json_t *test_json(const char *format, ...) PRINTF_LIKE(1, 2);

/* Random numbers from 0 to below `limit`, the same for each seed. */
void seed_draws(int seed);
size_t draw(size_t limit);

/* The text with a few bytes replaced, dropped or added, mostly such as mean something in JSON. */
Bytes with_damage(const char *text);

/* An empty folder that is deleted after the test. */
const char *test_folder(void);

/* A number from the environment. */
int64_t test_setting(const char *name, int64_t fallback);
