/* DeleteObject and DeleteObjects, as driver.h describes `remove` and `remove_many`. Neither names
 * a version, so a versioned bucket keeps what it was set up to keep. */
#pragma once

#include "storage/s3/s3_request.h"

FALLIBLE Error *s3_delete(Arena *arena, const S3Client *client, const StorageTarget *target);
void s3_delete_many(Arena *arena, const S3Client *client, const StorageRemovals *removals);
