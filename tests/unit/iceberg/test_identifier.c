#include "base/text.h"
#include "iceberg/identifier.h"
#include "support.h"

#define S NAMESPACE_SEPARATOR

START_TEST(namespaces_nest_by_whole_levels)
{
    ck_assert_str_eq(namespace_parent(arena, "a" S "b.c" S "d"), "a" S "b.c");
    ck_assert_ptr_null(namespace_parent(arena, "a.b"));
    ck_assert(namespace_contains("a", "a") && namespace_contains("a", "a" S "b"));
    ck_assert(!namespace_contains("a", "ab") && !namespace_contains("a", "a.b") &&
              !namespace_contains("a" S "b", "a"));
}
END_TEST

START_TEST(identifiers_that_look_alike_have_different_keys)
{
    Identifier first = {"a" S "b", "c"};
    Identifier second = {"a", "b.c"};
    Identifier again;
    ck_assert_str_eq(identifier_display(arena, first), "a.b.c");
    ck_assert_str_eq(identifier_display(arena, second), "a.b.c");
    ck_assert_str_eq(identifier_display(arena, (Identifier){"", "t"}), "t");
    ck_assert(identifier_from_key(arena, identifier_key(arena, first), &again));
    ck_assert(identifier_equal(again, first) && !identifier_equal(again, second));
    ck_assert(!identifier_from_key(arena, "t", &again));
}
END_TEST

static const char *const bad_names[][2] = {
    {"", "it is empty"},    {".", "part of a path"},       {"..", "part of a path"},
    {"a+b", "holds \"+\""}, {"a\nb", "control character"}, {"a\x7f", "control character"},
};

START_TEST(bad_name_is_refused_at_any_level)
{
    const char *name = bad_names[_i][0];
    assert_error(name_check(arena, "table", name), ERROR_BAD_REQUEST, bad_names[_i][1]);
    assert_error(namespace_check(arena, arena_printf(arena, "a" S "%s" S "b", name)),
                 ERROR_BAD_REQUEST, bad_names[_i][1]);
}
END_TEST

static const char *levels(int count, int width)
{
    TextList list = {0};
    for (int i = 0; i < count; i++) {
        LIST_PUSH(arena, &list, arena_printf(arena, "%0*d", width, 0));
    }
    return text_join(arena, &list, S);
}

START_TEST(names_may_be_odd_and_long_up_to_the_limits)
{
    assert_ok(name_check(arena, "table", "a b/c.%2F\"\U0001F9CA"));
    assert_ok(name_check(arena, "table", levels(1, NAME_MAX_BYTES)));
    assert_error(name_check(arena, "view", levels(1, NAME_MAX_BYTES + 1)), ERROR_BAD_REQUEST,
                 "view name: it is longer than the limit of 255 bytes");
    assert_error(name_check(arena, "table", levels(2, 1)), ERROR_BAD_REQUEST, "control character");
    assert_ok(namespace_check(arena, levels(NAMESPACE_MAX_DEPTH, 1)));
    assert_error(namespace_check(arena, levels(NAMESPACE_MAX_DEPTH + 1, 1)), ERROR_BAD_REQUEST,
                 "16 levels");
    assert_ok(namespace_check(arena, levels(5, 204)));
    assert_error(namespace_check(arena, levels(5, 205)), ERROR_BAD_REQUEST, "1024 bytes");
}
END_TEST

static Error *try_identifier(const char *json, Identifier *out)
{
    return field_identifier(arena, test_json("{'source':%s}", json), "source", out);
}

START_TEST(identifier_is_written_as_it_was_read)
{
    static const char json[] = "{\"namespace\":[\"a.b\",\"c\"],\"name\":\"t\"}";
    Identifier identifier = {0};
    assert_ok(try_identifier(json, &identifier));
    ck_assert(identifier_equal(identifier, (Identifier){"a.b" S "c", "t"}));
    JsonWriter writer = json_writer(arena);
    write_identifier(&writer, NULL, identifier);
    ck_assert_str_eq(json_written(&writer).data, json);
}
END_TEST

static const char *const bad_identifiers[][2] = {
    {"'a.t'", "\"source\" must be an object"},
    {"{'namespace':'a','name':'t'}", "source: field \"namespace\" must be an array"},
    {"{'namespace':['a']}", "source: field \"name\" is missing"},
    {"{'namespace':['a\\u001fb'],'name':'t'}", "\"namespace\" holds the control character"},
    /* Its key would be that of table `t` in namespace `a.b`. */
    {"{'namespace':['a'],'name':'b\\u001ft'}", "\"name\" holds the control character"},
};

START_TEST(bad_identifier_names_its_field)
{
    Identifier identifier;
    assert_error(try_identifier(bad_identifiers[_i][0], &identifier), ERROR_BAD_REQUEST,
                 bad_identifiers[_i][1]);
}
END_TEST

/* As typed, and the names with `|` between them. */
static const char *const typed_names[][2] = {
    {" , ", ""},
    {"raw.orders,raw . items; t,", "raw" S "orders|raw" S "items|t"},
    {"raw.orders\r\nraw.items\n", "raw" S "orders|raw" S "items"},
    {"raw.\"eu.rates\", `x,y`.`z``s`", "raw" S "eu.rates|x,y" S "z`s"},
    {"\ufeff\"n\"\u00a0.\u00a0\"t\"\u200b,\u00a0,\u00a0m.t", "n" S "t|m" S "t"},
    {"my db.\" 10\u00a0km \"", "my db" S " 10\u00a0km "},
};

START_TEST(dotted_names_are_read_as_people_type_them)
{
    TextList names = {0};
    assert_ok(dotted_names_parse(arena, typed_names[_i][0], &names));
    ck_assert_str_eq(text_join(arena, &names, "|"), typed_names[_i][1]);
}
END_TEST

static const char *const mistyped_names[][2] = {
    {"a..b", "empty part"},        {"a.", "empty part"},
    {"a.\"\"", "empty part"},      {"a.\"b", "a \" is never closed"},
    {"a.`b``", "is never closed"}, {"\"a\"b", "must follow \"a\""},
};

START_TEST(mistyped_dotted_name_is_refused)
{
    TextList names;
    assert_error(dotted_names_parse(arena, mistyped_names[_i][0], &names), ERROR_BAD_REQUEST,
                 mistyped_names[_i][1]);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, namespaces_nest_by_whole_levels);
    tcase_add_test(tests, identifiers_that_look_alike_have_different_keys);
    ADD_ROWS(tests, bad_name_is_refused_at_any_level, bad_names);
    tcase_add_test(tests, names_may_be_odd_and_long_up_to_the_limits);
    tcase_add_test(tests, identifier_is_written_as_it_was_read);
    ADD_ROWS(tests, bad_identifier_names_its_field, bad_identifiers);
    ADD_ROWS(tests, dotted_names_are_read_as_people_type_them, typed_names);
    ADD_ROWS(tests, mistyped_dotted_name_is_refused, mistyped_names);
}
