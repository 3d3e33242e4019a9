/* A client's DeleteObjects, checked and then made with our own keys. */
#pragma once

#include "storage/s3/s3_signer.h"

/* `folders` are one or more, in one bucket. It gives the request's answer, or ERROR_FORBIDDEN, with
 * nothing deleted, if any key lies outside them. */
FALLIBLE Error *s3_client_delete(Arena *arena, const S3Client *client,
                                 const StorageFolders *folders, Bytes body, Bytes *out);
