/* ListObjectsV2. */
#pragma once

#include "storage/s3/s3_request.h"

/* The driver's `list_objects`. The next page starts after a name. */
FALLIBLE Error *s3_list(Arena *arena, void *self, const StorageTarget *target,
                        const StorageQuery *query, ObjectPage *out);
