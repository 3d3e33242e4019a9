#include "db/auth/delete_tickets.h"

#include "db/sql.h"

Error *db_add_delete_ticket(Arena *arena, Db *db, const char *hash, const DeleteTicket *ticket,
                            int64_t lifetime_ms)
{
    static const char sql[] = "INSERT INTO delete_tickets (hash, warehouse, folders, expires_at_ms)"
                              " VALUES ($1, $2, $3, now_ms() + $4) ON CONFLICT DO NOTHING";
    /* Run as a read, because doing it twice is harmless. */
    return SQL_READ(arena, db, NULL, sql, hash, ticket->warehouse,
                    sql_texts(arena, &ticket->folders), sql_int(arena, lifetime_ms));
}

Error *db_read_delete_ticket(Arena *arena, Db *db, const char *hash, DeleteTicket *out)
{
    static const char sql[] = "SELECT warehouse, unnest(folders) AS folder FROM delete_tickets"
                              " WHERE hash = $1 AND expires_at_ms > now_ms()";
    Rows rows;
    TRY(SQL_READ(arena, db, &rows, sql, hash));
    *out = (DeleteTicket){rows.count > 0 ? row_text(rows, 0, "warehouse") : NULL,
                          rows_texts(arena, rows, "folder")};
    return NULL;
}
