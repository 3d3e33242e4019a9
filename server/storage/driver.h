/* What a kind of store implements. Every function is thread-safe. `place` lies under `root`, an
 * allowed root. A failure of the store itself is ERROR_UNAVAILABLE. */
#pragma once

#include <jansson.h>

#include "base/name_values.h"
#include "storage/location.h"

typedef struct {
    const Location *root;
    Location place;
    /* Vended ones, as Iceberg's properties, in place of the driver's own. May be NULL. */
    const NameValues *keys;
} StorageTarget;

enum {
    /* The most that S3 lists or deletes in one request. */
    STORAGE_BATCH_SIZE = 1000
};

/* A file's name is its path below the listed folder, such as `metadata/00007-a.metadata.json`. */
typedef struct {
    const char *prefix; /* Only names that start so. NULL for all. */
    const char *after;  /* The `next` of the page before. NULL for the first. */
    size_t page_size;   /* At most STORAGE_BATCH_SIZE, which is also what 0 means. */
} StorageQuery;

typedef struct {
    const char *location; /* Canonical. */
    int64_t modified_ms;  /* By the store's clock. Amazon's is in whole seconds. */
} StorageFile;

typedef struct {
    /* In the order of their names, except that some stores put `a/b` before `a-b`. */
    LIST_OF(StorageFile) files;
    /* The `after` of the next page, or NULL on the last. Any page may be short or empty. */
    const char *next;
} StoragePage;

typedef struct {
    const char *name; /* Its key, less the folder's path and the slash after that. */
    int64_t modified_ms;
    bool is_folder; /* A directory, or an empty object that marks a folder. */
} StoredObject;

typedef struct {
    LIST_OF(StoredObject) objects;
    const char *next; /* As in StoragePage. */
} ObjectPage;

typedef struct {
    StorageTarget target;
    Error *error; /* The driver's answer for this file. */
} StorageRemoval;

typedef LIST_OF(StorageRemoval *) StorageRemovals;

typedef struct {
    void *self;
    /* The whole file. ERROR_NO_SUCH_OBJECT if absent; ERROR_TOO_LARGE past `limit_bytes`;
     * ERROR_FORBIDDEN if the store denies the server this file. */
    Error *(*read)(Arena *arena, void *self, const StorageTarget *target, size_t limit_bytes,
                   Bytes *out);
    /* Durable on return. After an error the file may exist, whole or in part. An object store may
     * answer ERROR_ALREADY_EXISTS, and to vended keys ERROR_FORBIDDEN. */
    Error *(*write)(Arena *arena, void *self, const StorageTarget *target, Bytes content);
    /* An absent file is no error. ERROR_FORBIDDEN if the store denies the server this file;
     * ERROR_BAD_REQUEST for a directory that is not empty. */
    Error *(*remove)(Arena *arena, void *self, const StorageTarget *target);
    /* Refuses, with ERROR_BAD_REQUEST, a folder that would lead elsewhere. May be NULL. */
    Error *(*check_folder)(Arena *arena, void *self, const StorageTarget *target);

    /* A file system has these, and an object store none of them. */

    /* At start: makes sure that the root can be used, and says what to mend if not. */
    Error *(*open_root)(Arena *arena, void *self, const Location *root, bool is_warehouse);
    /* Makes the folders that a file would lie in. */
    Error *(*make_parent)(Arena *arena, void *self, const StorageTarget *target);
    /* ERROR_NO_SUCH_OBJECT if the file is gone. */
    Error *(*check_present)(Arena *arena, void *self, const StorageTarget *target);
    /* One page of the files under a folder, at any depth. A missing folder is empty. It leaves out
     * symbolic links, folder markers and what no location can name. ERROR_FORBIDDEN if denied.
     * No field of `query` is NULL or 0. */
    Error *(*list)(Arena *arena, void *self, const StorageTarget *target, const StorageQuery *query,
                   StoragePage *out);
    /* Removes the empty folders under a folder, and then that one if it is empty and not a root.
     * It deletes no file. `out_is_empty` is false if anything is left in it, listed or not. */
    Error *(*remove_empty_folders)(Arena *arena, void *self, const StorageTarget *target,
                                   bool *out_is_empty);

    /* An object store has these, from which objects.c and checks.c make the rest. */

    /* As `list`, but of every object. `out` starts empty. */
    Error *(*list_objects)(Arena *arena, void *self, const StorageTarget *target,
                           const StorageQuery *query, ObjectPage *out);
    /* Whether the server has a source of keys of its own, working or not. */
    bool (*has_own_keys)(void *self);
    /* Whether these properties hold keys of this store's kind, for that place. */
    bool (*finds_keys)(Arena *arena, const NameValues *keys, const Location *place);
    /* Sets what clients need to reach a root, other than keys. */
    void (*offer_settings)(Arena *arena, void *self, const Location *root, json_t *defaults);
    /* `remove` for up to STORAGE_BATCH_SIZE files under one root. NULL if no request does that. */
    void (*remove_many)(Arena *arena, void *self, const StorageRemovals *removals);
    /* Removes the place if it is an empty directory. NULL where a folder's own listing shows that.
     */
    Error *(*remove_directory)(Arena *arena, void *self, const StorageTarget *target);
    /* For the checks at start. NULL where a copy needs keys to its source as well. */
    Error *(*copy)(Arena *arena, void *self, const Location *source, const StorageTarget *target);
} StorageDriver;
