/* Lets one request at a time work on a table within this process, in order of arrival. The swap in
 * the database is what makes commits safe; a queue only spares them from racing to it. */
#pragma once

#include "iceberg/identifier.h"

typedef struct TableQueue TableQueue;
typedef struct Turn Turn;

/* Nobody waits for longer than `patience_ms`. */
TableQueue *queue_new(Arena *arena, int64_t patience_ms);

/* Declares a turn that ends with the scope. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is a name being declared. */
#define TURN(name) AUTO(queue_leave_at) Turn *name = NULL
void queue_leave_at(Turn **turn);

/* Waits for all the tables at once, so it cannot deadlock. ERROR_OVERLOADED if that takes long. */
FALLIBLE Error *queue_enter(Arena *arena, TableQueue *queue, const Identifier *tables, size_t count,
                            Turn **out);
