#include "base/system/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/text.h"

void close_at(const int *descriptor)
{
    int cause = errno;
    if (*descriptor >= 0) {
        close(*descriptor);
    }
    errno = cause;
}

Error *files_make_folders(Arena *arena, const char *path, mode_t mode)
{
    struct stat status;
    if (stat(path, &status) == 0) {
        return S_ISDIR(status.st_mode)
                   ? NULL
                   : error_new(arena, ERROR_UNAVAILABLE, "\"%s\" is not a folder", path);
    }
    const char *slash = strrchr(path, '/');
    const char *parent =
        slash ? arena_text(arena, (Bytes){path, MAX((size_t)(slash - path), 1)}) : ".";
    if (!text_equal(parent, path)) {
        TRY(files_make_folders(arena, parent, 0777));
    }
    if (mkdir(path, mode) != 0 && errno != EEXIST) {
        return error_new(arena, ERROR_UNAVAILABLE, "cannot make folder \"%s\": %s", path,
                         errno_text(arena, errno));
    }
    AUTO(close_at) int folder = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
    }
    return NULL;
}

Error *files_absolute_path(Arena *arena, const char *path, const char **out)
{
    const char *home = environment_get("HOME");
    if (home && (text_equal(path, "~") || text_after(path, "~/"))) {
        path = arena_printf(arena, "%s%s", home, path + 1);
    }
    if (path[0] != '/') {
        char *current = getcwd(NULL, 0);
        if (!current) {
            return error_new(arena, ERROR_UNAVAILABLE, "cannot find the current folder: %s",
                             errno_text(arena, errno));
        }
        arena_defer(arena, free, current);
        path = arena_printf(arena, "%s/%s", current, path);
    }
    TextList segments = text_split(arena, path, '/');
    TextList kept = {0};
    LIST_EACH (segment, &segments) {
        if (text_equal(*segment, "..")) {
            kept.count -= kept.count > 0;
        } else if (**segment && !text_equal(*segment, ".")) {
            LIST_PUSH(arena, &kept, *segment);
        }
    }
    *out = arena_printf(arena, "/%s", text_join(arena, &kept, "/"));
    return NULL;
}

bool files_write_all(int descriptor, Bytes content)
{
    for (size_t written = 0; written < content.size;) {
        ssize_t count = write(descriptor, content.data + written, content.size - written);
        if (count < 0 && errno != EINTR) {
            return false;
        }
        written += (size_t)MAX(count, 0);
    }
    return true;
}

bool files_read_all(Arena *arena, int descriptor, size_t limit_bytes, Bytes *out)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0) {
        return false;
    }
    Buffer content = {.arena = arena};
    size_t expected = (size_t)status.st_size;
    while (MAX(expected, content.size) <= limit_bytes) {
        /* One byte more than expected, to see the end without growing the buffer. */
        size_t room = expected >= content.size ? expected - content.size + 1 : 4 * KIB;
        ssize_t count = read(descriptor, buffer_reserve(&content, room), room);
        if (count == 0) {
            *out = buffer_bytes(&content);
            return true;
        }
        if (count < 0 && errno != EINTR) {
            return false;
        }
        content.size += (size_t)MAX(count, 0);
    }
    errno = EFBIG;
    return false;
}

Error *files_read_small(Arena *arena, const char *path, Bytes *out)
{
    AUTO(close_at) int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0 || !files_read_all(arena, file, MIB, out)) {
        int cause = errno;
        return error_new(arena, cause == ENOENT ? ERROR_NO_SUCH_OBJECT : ERROR_UNAVAILABLE,
                         "cannot read \"%s\": %s", path, errno_text(arena, cause));
    }
    return NULL;
}

Error *files_read_text(Arena *arena, const char *path, const char **out)
{
    Bytes content = {0};
    TRY(files_read_small(arena, path, &content));
    *out = content.data;
    return NULL;
}

const char *environment_get(const char *name)
{
    /* NOLINTNEXTLINE(concurrency-mt-unsafe): nothing in the program sets a variable. */
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

const char *environment_text(Arena *arena, const char *name)
{
    const char *value = environment_get(name);
    value = value ? text_unquote(arena, value) : "";
    return *value ? value : NULL;
}
