#include <stdalign.h>

#include "support.h"

static const char *released = "";

static void note_release(void *name)
{
    released = arena_printf(arena, "%s%s", released, (char *)name);
}

static void defer_note(Arena *owner, const char *name)
{
    arena_defer(owner, note_release, arena_strdup(owner, name));
}

START_TEST(allocations_are_zeroed_aligned_and_apart)
{
    char *blocks[300];
    size_t size_before = arena_size(arena);
    size_t total = 0;
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = ARENA_ARRAY(arena, char, i *i + 1);
        ck_assert((uintptr_t)blocks[i] % alignof(max_align_t) == 0 && blocks[i][i * i] == 0);
        memset(blocks[i], (int)i, i * i + 1);
        total += i * i + 1;
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        ck_assert(blocks[i][0] == (char)i && blocks[i][i * i] == (char)i);
    }
    ck_assert_uint_ge(arena_size(arena) - size_before, total);
}
END_TEST

START_TEST(deferred_calls_run_newest_first_while_the_memory_lasts)
{
    released = "";
    {
        SCRATCH_ARENA(parent);
        defer_note(parent, "a");
        defer_note(arena_new_child(parent), "b");
        defer_note(parent, "c");
        ck_assert_str_eq(released, "");
    }
    ck_assert_str_eq(released, "cba");
}
END_TEST

START_TEST(kept_child_outlives_its_parent)
{
    released = "";
    Arena *parent = arena_new();
    Arena *keeper = arena_new();
    Arena *child = arena_new_child(parent);
    defer_note(child, "child");
    arena_keep(keeper, child);
    arena_release(parent);
    ck_assert_str_eq(released, "");
    arena_release(keeper);
    ck_assert_str_eq(released, "child");
}
END_TEST

START_TEST(formatted_text_is_never_cut)
{
    for (int width = 254; width <= 258; width++) {
        const char *text = arena_printf(arena, "%*s", width, "end");
        ck_assert_uint_eq(strlen(text), (size_t)width);
        ck_assert_str_eq(text + width - 3, "end");
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, allocations_are_zeroed_aligned_and_apart);
    tcase_add_test(tests, deferred_calls_run_newest_first_while_the_memory_lasts);
    tcase_add_test(tests, kept_child_outlives_its_parent);
    tcase_add_test(tests, formatted_text_is_never_cut);
}
