/* What all object stores share. They have only keys, so a folder is a prefix, or an empty object
 * that some client has left to mark one. */
#pragma once

#include "storage/driver.h"

/* The key of `name` in `folder`. The slash keeps `test2/` out of a listing of `test`. */
const char *object_key_in(Arena *arena, const Location *folder, const char *name);
/* ERROR_BAD_REQUEST for a bucket, on which the same request would act. */
FALLIBLE Error *object_check_named(Arena *arena, const Location *place);

/* These do for a driver with `list_objects` what driver.h says of its other members. */
FALLIBLE Error *objects_list(Arena *arena, const StorageDriver *driver, const StorageTarget *target,
                             const StorageQuery *query, StoragePage *out);
FALLIBLE Error *objects_remove_empty_folders(Arena *arena, const StorageDriver *driver,
                                             const StorageTarget *target, bool *out_is_empty);
/* A write whose answer was lost finds its own file when it is repeated. That is a success. */
FALLIBLE Error *objects_write(Arena *arena, const StorageDriver *driver,
                              const StorageTarget *target, Bytes content);
/* With the driver's `remove_many`, or else with many requests at once. */
void objects_remove_many(Arena *arena, const StorageDriver *driver,
                         const StorageRemovals *removals);
