/* Files under the allowed roots. Any other location is ERROR_BAD_REQUEST, and is not touched.
 * driver.h gives each operation's errors. Thread-safe once the roots are added. */
#pragma once

#include "storage/driver.h"

typedef struct Storage Storage;

/* It starts with the local driver and no root, and ends with `arena`. */
Storage *storage_new(Arena *arena);
/* Nothing can be written or deleted through it. Its roots in buckets are not checked, since the
 * keys to them may come only with each read. */
Storage *storage_new_read_only(Arena *arena);
/* Every operation on it is ERROR_UNAVAILABLE, for this cause. */
Storage *storage_new_closed(Arena *arena, const char *cause);
void storage_set_driver(Storage *storage, Scheme scheme, StorageDriver driver);
/* Allows everything under `root`. A local warehouse is made if it is missing. */
FALLIBLE Error *storage_add_root(Arena *arena, Storage *storage, const char *root,
                                 bool is_warehouse);

/* The same for a root whose check has failed. */
void storage_add_unchecked_root(Storage *storage, const Location *root);
/* For a read-only one: every bucket on S3 whose name ends so is a root. */
void storage_allow_buckets(Storage *storage, const char *suffix);
/* A root of the first that contains one of the second's, or lies in one. NULL if there is none. */
const char *storage_find_overlap(const Storage *storage, const Storage *other);

/* Checks that a table may keep files under `location`, and gives its canonical form. */
FALLIBLE Error *storage_check_folder(Arena *arena, const Storage *storage, const char *location,
                                     const char **out_canonical);
/* For a client that will write beside `location` and does not make folders itself. */
FALLIBLE Error *storage_make_parent(Arena *arena, const Storage *storage, const char *location);
/* Notices a vanished file where that is as cheap as one `stat`, and succeeds elsewhere. */
FALLIBLE Error *storage_check_present(Arena *arena, const Storage *storage, const char *location);
FALLIBLE Error *storage_read(Arena *arena, const Storage *storage, const char *location,
                             size_t limit_bytes, Bytes *out);
/* Whether these properties hold keys for the store that `file` is in. */
bool storage_finds_keys(Arena *arena, const Storage *storage, const NameValues *keys,
                        const Location *file);
/* With such keys, or with NULL the driver's own. */
FALLIBLE Error *storage_read_with_keys(Arena *arena, const Storage *storage, const char *location,
                                       const NameValues *keys, size_t limit_bytes, Bytes *out);
/* True only if the store says that there is no such file. It fails in an outage alone. */
FALLIBLE Error *storage_is_missing(Arena *arena, const Storage *storage, const char *location,
                                   bool *out);
FALLIBLE Error *storage_write(Arena *arena, const Storage *storage, const char *location,
                              Bytes content);
FALLIBLE Error *storage_remove(Arena *arena, const Storage *storage, const char *location);

typedef struct {
    const char *location; /* As it was given. */
    const Error *error;   /* ERROR_FORBIDDEN lasts; ERROR_UNAVAILABLE may pass. */
} StorageFailure;

typedef LIST_OF(StorageFailure) StorageFailures;

/* Deletes any number of files, a batch at a time, and gives those that may still be there, in their
 * order. After a batch in which an outage let nothing be deleted, the rest fail with it untried.
 * A versioned bucket keeps the old versions until its own lifecycle rule expires them. */
FALLIBLE StorageFailures storage_delete_many(Arena *arena, const Storage *storage,
                                             const TextList *locations);
FALLIBLE Error *storage_list(Arena *arena, const Storage *storage, const char *folder,
                             StorageQuery query, StoragePage *out);
FALLIBLE Error *storage_remove_empty_folders(Arena *arena, const Storage *storage,
                                             const char *folder, bool *out_is_empty);
