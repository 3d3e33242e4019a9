/* Batch deletes that the catalog makes for a client.
 *
 * A signature is safe only if the store holds the client to the signed list of keys. MinIO does
 * not, and PyIceberg does not say what its list is. Such a client is sent to the catalog with a
 * ticket, which names the folders that it may delete in. Like a signature, a ticket is made from
 * the server's secret key, and holds for some minutes on any replica that has that key. */
#pragma once

#include "storage/s3/s3_signer.h"

#define TICKET_HEADER "Freshberg-Ticket"

/* For those of the folders that are writable and in that bucket. ERROR_FORBIDDEN if none is. */
FALLIBLE Error *s3_ticket_write(Arena *arena, const S3Signer *signer, const char *bucket,
                                const StorageFolders *folders, const char **out);

/* Deletes what the body of a DeleteObjects lists, and gives that request's answer. ERROR_FORBIDDEN,
 * with nothing deleted, for a bad ticket or if any key lies outside its folders. */
FALLIBLE Error *s3_ticket_delete(Arena *arena, const S3Signer *signer, const char *ticket,
                                 Bytes body, Bytes *out);
