#include "base/url.h"
#include "support.h"

static const char *decoded(const char *text)
{
    const char *result = NULL;
    assert_ok(url_decode(arena, text, &result));
    return result;
}

START_TEST(decoding_happens_once_and_plus_is_a_space)
{
    ck_assert_str_eq(decoded("a+b%20c%2Bd%2fe"), "a b c+d/e");
    ck_assert_str_eq(decoded("%251F%1F"), "%1F\x1f");
    ck_assert_str_eq(decoded("%C3%A9\u00e9"), "\u00e9\u00e9");
}
END_TEST

static const char *const undecodable[][2] = {
    {"%", "two hexadecimal digits"},   {"a%4", "two hexadecimal digits"},
    {"%g0", "two hexadecimal digits"}, {"a%00b", "NUL"},
    {"%C3", "not valid UTF-8"},        {"%C0%AF", "not valid UTF-8"},
};

START_TEST(bad_escape_is_refused)
{
    const char *text;
    assert_error(url_decode(arena, undecodable[_i][0], &text), ERROR_BAD_REQUEST,
                 undecodable[_i][1]);
}
END_TEST

START_TEST(encoding_spares_only_unreserved_and_kept_characters)
{
    ck_assert_str_eq(url_encode(arena, "aZ9-._~/ +\u00e9", "/"), "aZ9-._~/%20%2B%C3%A9");
    for (int byte = 1; byte < 0x80; byte++) {
        const char *text = arena_printf(arena, "%c41", byte);
        ck_assert_str_eq(decoded(url_encode(arena, text, "")), text);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, decoding_happens_once_and_plus_is_a_space);
    ADD_ROWS(tests, bad_escape_is_refused, undecodable);
    tcase_add_test(tests, encoding_spares_only_unreserved_and_kept_characters);
}
