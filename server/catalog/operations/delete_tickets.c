#include "catalog/operations/delete_tickets.h"

#include "auth/secret.h"
#include "base/time/timestamp.h"
#include "db/auth/delete_tickets.h"
#include "storage/s3/s3_client_delete.h"

#define LIFE_MS (5 * MINUTE_MS)

Error *delete_ticket_issue(Arena *arena, Db *db, const Warehouse *warehouse,
                           const StorageFolders *folders, const char **out)
{
    DeleteTicket ticket = {.warehouse = warehouse->name};
    LIST_EACH (folder, folders) {
        LIST_PUSH(arena, &ticket.folders, folder->place.canonical);
    }
    *out = secret_new(arena, TOKEN_PREFIX);
    return db_add_delete_ticket(arena, db, secret_hash(arena, *out), &ticket, LIFE_MS);
}

Error *catalog_delete_with_ticket(Arena *arena, const Services *services, Db *db,
                                  const char *ticket, Bytes body, Bytes *out)
{
    DeleteTicket stored;
    TRY(db_read_delete_ticket(arena, db, secret_hash(arena, ticket), &stored));
    const Warehouse *warehouse = stored.warehouse
                                     ? named_warehouses_find(services->warehouses, stored.warehouse)
                                     : &services->default_warehouse;
    if (stored.folders.count == 0 || !warehouse || !warehouse->signer) {
        return error_new(arena, ERROR_FORBIDDEN,
                         "its ticket is unknown, or has expired; have the request signed again");
    }
    StorageFolders folders = {0};
    LIST_EACH (location, &stored.folders) {
        StorageFolder folder = {.is_writable = true};
        TRY(location_parse(arena, *location, &folder.place));
        LIST_PUSH(arena, &folders, folder);
    }
    return s3_client_delete(arena, warehouse->signer->client, &folders, body, out);
}
