/* The tickets of catalog/operations/delete_tickets.h. */
#pragma once

#include "base/list.h"
#include "db/db.h"

typedef struct {
    const char *warehouse; /* NULL for the default one. */
    TextList folders;
} DeleteTicket;

FALLIBLE Error *db_add_delete_ticket(Arena *arena, Db *db, const char *hash,
                                     const DeleteTicket *ticket, int64_t lifetime_ms);

/* It has no folders if there is no such ticket, or it has expired. */
FALLIBLE Error *db_read_delete_ticket(Arena *arena, Db *db, const char *hash, DeleteTicket *out);
