#include "storage/s3/sts.h"

#include "base/text.h"
#include "support.h"

static const S3PolicyForm own_db = {.partition = "aws"};

static void add_folder(StorageFolders *folders, const char *location, bool is_writable)
{
    StorageFolder folder = {.is_writable = is_writable};
    assert_ok(location_parse(arena, location, &folder.place));
    LIST_PUSH(arena, folders, folder);
}

static const char *policy_for(S3PolicyForm form, const char *location)
{
    StorageFolders folders = {0};
    add_folder(&folders, location, false);
    const char *policy;
    assert_ok(s3_policy_write(arena, form, &folders, &policy));
    return policy;
}

START_TEST(a_policy_names_each_folder_once_for_objects_and_once_for_listing)
{
    json_t *policy;
    assert_ok(json_parse(arena, bytes_of(policy_for(own_db, "s3://b/t")), &policy));
    ck_assert(json_equal(
        policy,
        test_json("{'Version':'2012-10-17','Statement':["
                  "{'Effect':'Allow','Action':['s3:GetObject'],'Resource':['arn:aws:s3:::b/t/*']},"
                  "{'Effect':'Allow','Action':['s3:ListBucket'],'Resource':['arn:aws:s3:::b'],"
                  "'Condition':{'StringLike':{'s3:prefix':['t/*']}}}]}")));
}
END_TEST

static const struct {
    const char *partition;
    const char *location;
    const char *expected;
} amazon_rows[] = {
    {"aws", "s3://b/t", "\"kms:ViaService\":[\"s3.*\"]"},
    {"aws", "s3://b", "\"arn:aws:s3:::b/*\""},
    {"aws", "s3://b/\"\xe5\x90\x8d", "b/\\\"\\u540D/*"},
    {"aws-us-gov", "s3://b/t", "arn:aws-us-gov:s3:::b/t/*"},
};

START_TEST(a_policy_for_amazon_suits_the_partition_and_is_ascii)
{
    S3PolicyForm amazon = {amazon_rows[_i].partition, .allows_kms = true};
    assert_contains(policy_for(amazon, amazon_rows[_i].location), amazon_rows[_i].expected);
}
END_TEST

START_TEST(a_writable_folder_outlives_a_read_only_one_around_it)
{
    StorageFolders folders = {0};
    add_folder(&folders, "s3://b/t", false);
    add_folder(&folders, "s3://b/t/data", true);
    add_folder(&folders, "s3://b/t/data/old", true);
    add_folder(&folders, "s3://b/t/metadata", false);
    StorageFolders kept = folders_outermost(arena, &folders);
    ck_assert_uint_eq(kept.count, 2);
    ck_assert_str_eq(kept.items[1].place.path, "t/data");
}
END_TEST

START_TEST(session_names_are_valid_and_tell_principals_apart)
{
    ck_assert_str_eq(sts_session_name(arena, "etl.daily"), "freshberg-etl.daily");
    const char *name = sts_session_name(arena, "user:a@b");
    ck_assert_ptr_nonnull(text_after(name, "freshberg-user_a@b-"));
    ck_assert_str_ne(name, sts_session_name(arena, "user/a@b"));
    name = sts_session_name(arena, arena_printf(arena, "%0100d", 1));
    ck_assert_uint_eq(strlen(name), 64);
    ck_assert_str_ne(name, sts_session_name(arena, arena_printf(arena, "%0100d", 2)));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_policy_names_each_folder_once_for_objects_and_once_for_listing);
    ADD_ROWS(tests, a_policy_for_amazon_suits_the_partition_and_is_ascii, amazon_rows);
    tcase_add_test(tests, a_writable_folder_outlives_a_read_only_one_around_it);
    tcase_add_test(tests, session_names_are_valid_and_tell_principals_apart);
}
