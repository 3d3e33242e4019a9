/* The local driver, through the guard of storage.c. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "storage/storage.h"
#include "support.h"

static const char *folder;
static Storage *storage;

static const char *at(const char *path)
{
    return arena_printf(arena, "%s/%s", folder, path);
}

static void make_file(const char *path)
{
    AUTO(close_at) int file = open(at(path), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    ck_assert(file >= 0 && files_write_all(file, bytes_of("private")));
}

/* The warehouse is `lake`. Its neighbour `lake2` holds a file, and links in `lake` lead to both. */
static void start(void)
{
    folder = test_folder();
    storage = storage_new(arena);
    assert_ok(storage_add_root(arena, storage, at("lake"), true));
    ck_assert_int_eq(mkdir(at("lake2"), 0700), 0);
    make_file("lake2/file");
    ck_assert_int_eq(symlink("../lake2", at("lake/link")), 0);
    ck_assert_int_eq(symlink("../lake2/file", at("lake/file-link")), 0);
}

static Error *try_write(const char *path, const char *content)
{
    return storage_write(arena, storage, at(path), bytes_of(content));
}

static Error *try_read(const char *path, size_t limit_bytes)
{
    Bytes content;
    return storage_read(arena, storage, at(path), limit_bytes, &content);
}

static const char *content_of(const char *path)
{
    Bytes content = {0};
    assert_ok(storage_read(arena, storage, at(path), KIB, &content));
    return content.data;
}

static void check_neighbour_is_untouched(void)
{
    const char *content = NULL;
    assert_ok(files_read_text(arena, at("lake2/file"), &content));
    ck_assert_str_eq(content, "private");
    ck_assert_int_ne(access(at("lake2/new"), F_OK), 0);
}

START_TEST(file_is_written_once_read_and_removed)
{
    start();
    assert_ok(try_write("lake/a b/\u00e9/f", "first"));
    assert_error(try_write("lake/a b/\u00e9/f", "second"), ERROR_UNAVAILABLE, "File exists");
    ck_assert_str_eq(content_of("lake//a b/\u00e9/f"), "first");
    assert_ok(storage_check_present(arena, storage, at("lake/a b/\u00e9/f")));
    for (int i = 0; i < 2; i++) {
        assert_ok(storage_remove(arena, storage, at("lake/a b/\u00e9/f")));
    }
    assert_error(try_read("lake/a b/\u00e9/f", KIB), ERROR_NO_SUCH_OBJECT, "lake/a b/\u00e9/f");
    assert_error(storage_check_present(arena, storage, at("lake/a b/\u00e9/f")),
                 ERROR_NO_SUCH_OBJECT, "could not find");
}
END_TEST

static const char *const ways_out[][2] = {
    {"lake2", "outside the warehouse"},  {"", "outside the warehouse"},
    {"lake/../lake2", "\"..\" segment"}, {"lake/link", "symbolic link"},
    {"lake/link/new", "symbolic link"},  {"lake/file-link", "symbolic link"},
};

START_TEST(no_operation_leaves_the_root)
{
    start();
    const char *way = ways_out[_i][0];
    const char *cause = ways_out[_i][1];
    const char *file = arena_printf(arena, "%s/file", way);
    const char *canonical;
    assert_error(storage_check_folder(arena, storage, at(way), &canonical), ERROR_BAD_REQUEST,
                 cause);
    assert_error(try_read(file, KIB), ERROR_BAD_REQUEST, cause);
    assert_error(try_write(arena_printf(arena, "%s/new", way), "x"), ERROR_BAD_REQUEST, cause);
    assert_error(storage_remove(arena, storage, at(file)), ERROR_BAD_REQUEST, cause);
    check_neighbour_is_untouched();
}
END_TEST

START_TEST(link_to_a_file_is_not_followed)
{
    start();
    ck_assert_int_eq(symlink("../lake2/new", at("lake/dangling")), 0);
    assert_error(try_read("lake/file-link", KIB), ERROR_BAD_REQUEST, "symbolic link");
    assert_error(try_write("lake/dangling", "x"), ERROR_UNAVAILABLE, "File exists");
    assert_ok(storage_remove(arena, storage, at("lake/file-link")));
    check_neighbour_is_untouched();
}
END_TEST

START_TEST(linked_folder_is_usable_once_it_is_allowed_by_name)
{
    start();
    assert_ok(storage_add_root(arena, storage, at("lake/link"), false));
    assert_ok(storage_add_root(arena, storage, at("lake"), false));
    ck_assert_str_eq(content_of("lake/link/file"), "private");
    assert_error(try_read("lake2/file", KIB), ERROR_BAD_REQUEST, "--allow-location");
}
END_TEST

START_TEST(folders_are_made_by_a_write_and_not_by_a_check)
{
    start();
    const char *canonical = NULL;
    assert_ok(storage_add_root(arena, storage, at("other/root"), false));
    assert_ok(storage_check_folder(arena, storage, at("other/root//t/"), &canonical));
    ck_assert_str_eq(canonical, arena_printf(arena, "file://%s", at("other/root/t")));
    ck_assert_int_ne(access(at("other"), F_OK), 0);
    assert_ok(try_write("other/root/t/f", ""));
    ck_assert_str_eq(content_of("other/root/t/f"), "");
}
END_TEST

START_TEST(only_a_plain_file_within_the_limit_is_read)
{
    start();
    assert_ok(try_write("lake/t/f", "12345"));
    ck_assert_int_eq(mkfifo(at("lake/pipe"), 0600), 0);
    assert_ok(try_read("lake/t/f", 5));
    assert_error(try_read("lake/t/f", 4), ERROR_TOO_LARGE, "limit of 4 bytes");
    assert_error(try_read("lake/pipe", KIB), ERROR_BAD_REQUEST, "not a file");
    assert_error(try_read("lake/t", KIB), ERROR_BAD_REQUEST, "not a file");
    assert_error(try_read("lake", KIB), ERROR_BAD_REQUEST, "Is a directory");
    assert_error(try_write("lake/t/f/g", "x"), ERROR_BAD_REQUEST, "Not a directory");
}
END_TEST

START_TEST(denied_read_is_forbidden)
{
    const uid_t nobody = 65534;
    start();
    assert_ok(try_write("lake/f", "x"));
    ck_assert_int_eq(chmod(at("lake/f"), 0), 0);
    /* No mode keeps root out. */
    uid_t user = geteuid();
    ck_assert_int_eq(seteuid(user == 0 ? nobody : user), 0);
    Error *error = try_read("lake/f", KIB);
    ck_assert_int_eq(seteuid(user), 0);
    assert_error(error, ERROR_FORBIDDEN, "Permission denied");
}
END_TEST

START_TEST(unusable_root_is_refused_at_the_start)
{
    start();
    assert_error(storage_add_root(arena, storage, at("lake2/file"), true), ERROR_UNAVAILABLE,
                 "is not a folder");
    assert_error(storage_add_root(arena, storage, "s3://lake", false), ERROR_BAD_REQUEST,
                 "not set up");
    assert_error(try_read("lake2/file", KIB), ERROR_BAD_REQUEST, "outside the warehouse");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, file_is_written_once_read_and_removed);
    ADD_ROWS(tests, no_operation_leaves_the_root, ways_out);
    tcase_add_test(tests, link_to_a_file_is_not_followed);
    tcase_add_test(tests, linked_folder_is_usable_once_it_is_allowed_by_name);
    tcase_add_test(tests, folders_are_made_by_a_write_and_not_by_a_check);
    tcase_add_test(tests, only_a_plain_file_within_the_limit_is_read);
    tcase_add_test(tests, denied_read_is_forbidden);
    tcase_add_test(tests, unusable_root_is_refused_at_the_start);
}
