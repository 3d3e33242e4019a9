/* What the messages for people share. `site` is the server's public address, with no final slash.
 */
#pragma once

#include "alerts/webhook.h"

/* One line of at most `limit` bytes and an ellipsis, so that no name can pose as another line. */
const char *words_line(Arena *arena, const char *text, size_t limit);

/* "1 table", "2,000 tables". */
const char *words_tables(Arena *arena, size_t count);

/* The first few, in order: "a, b, c and 47 more". */
const char *words_names(Arena *arena, const IdentifierList *tables);

/* A warning has ages in it, and may be sent long after it was written. This says when that was,
 * with a space before it, or is empty if it was just now. */
const char *words_as_of(Arena *arena, int64_t written_ms, int64_t now_ms);

const char *words_test(Arena *arena, const Webhook *webhook);

/* The table's page in the dashboard. A source has none, and gets the list of tables. */
const char *words_table_link(Arena *arena, const char *site, Identifier table);
/* The list of the tables that the filter takes, worst first. */
const char *words_list_link(Arena *arena, const char *site, const Filter *filter);
