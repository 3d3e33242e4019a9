/* Batch deletes that the catalog makes for a client.
 *
 * A signature is safe only if the store holds the client to the signed list of keys. MinIO does
 * not, and PyIceberg does not say what its list is. Such a client is sent to the catalog with a
 * ticket for the folders that it may delete in. Tickets are kept in the database, since replicas
 * need share no storage key that could sign one. */
#pragma once

#include "catalog/services.h"
#include "storage/issuer.h"

#define TICKET_HEADER "Freshberg-Ticket"

/* For a caller who is known to be allowed to write in the folders, which lie in one bucket. */
FALLIBLE Error *delete_ticket_issue(Arena *arena, Db *db, const Warehouse *warehouse,
                                    const StorageFolders *folders, const char **out);

/* Deletes what the body of a DeleteObjects lists, and gives that request's answer. ERROR_FORBIDDEN,
 * with nothing deleted, for a bad ticket or if any key lies outside its folders. */
FALLIBLE Error *catalog_delete_with_ticket(Arena *arena, const Services *services, Db *db,
                                           const char *ticket, Bytes body, Bytes *out);
