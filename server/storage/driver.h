/* What a kind of store implements. Every function is thread-safe. `place` lies under `root`, an
 * allowed root. A failure of the store itself is ERROR_UNAVAILABLE. */
#pragma once

#include "base/list.h"
#include "storage/location.h"

typedef struct {
    const Location *root;
    Location place;
} StorageTarget;

typedef struct {
    void *self;
    /* At start: makes sure that the root can be used, and says what to mend if not. */
    Error *(*open_root)(Arena *arena, void *self, const Location *root, bool is_warehouse);
    /* Refuses, with ERROR_BAD_REQUEST, a folder that would lead out of the root. May be NULL. */
    Error *(*check_folder)(Arena *arena, void *self, const StorageTarget *target);
    /* ERROR_NO_SUCH_OBJECT if the file is gone. NULL where asking costs a round trip. */
    Error *(*check_present)(Arena *arena, void *self, const StorageTarget *target);
    /* The whole file. ERROR_NO_SUCH_OBJECT if absent; ERROR_TOO_LARGE past `limit_bytes`;
     * ERROR_FORBIDDEN if the store denies the server this file. */
    Error *(*read)(Arena *arena, void *self, const StorageTarget *target, size_t limit_bytes,
                   Bytes *out);
    /* Durable on return. After an error the file may exist, whole or in part. */
    Error *(*write)(Arena *arena, void *self, const StorageTarget *target, Bytes content);
    /* An absent file is no error. */
    Error *(*remove)(Arena *arena, void *self, const StorageTarget *target);
} StorageDriver;
