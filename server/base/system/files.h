/* Small wrappers for the file system. Those that return false leave the cause in errno. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* For AUTO: closes the descriptor unless it is negative, and keeps errno. */
void close_at(const int *descriptor);

/* Like `mkdir -p`. Each new folder's entry is made durable. */
FALLIBLE Error *files_make_folders(Arena *arena, const char *path, mode_t mode);
/* `path` with `~` expanded, made absolute, and free of `.` and `..`. It need not exist. */
FALLIBLE Error *files_absolute_path(Arena *arena, const char *path, const char **out);

bool files_write_all(int descriptor, Bytes content);
/* Reads to the end. errno is EFBIG past `limit_bytes`. A NUL follows the content. */
bool files_read_all(Arena *arena, int descriptor, size_t limit_bytes, Bytes *out);
/* For the server's own small files, such as secrets. ERROR_NO_SUCH_OBJECT if there is none. */
FALLIBLE Error *files_read_small(Arena *arena, const char *path, Bytes *out);
FALLIBLE Error *files_read_text(Arena *arena, const char *path, const char **out);

/* The variable's value, or NULL if it is unset or empty. We never change the environment. */
const char *environment_get(const char *name);
/* The same without the white space or quotes around it, or NULL if that leaves nothing. */
const char *environment_text(Arena *arena, const char *name);
