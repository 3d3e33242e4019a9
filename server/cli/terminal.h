/* Output for people. */
#pragma once

#include "base/list.h"

/* Names and messages come from a server, and must not steer the terminal or forge a line. */
const char *terminal_printable(Arena *arena, const char *text);

typedef LIST_OF(TextList) TerminalRows;

#define TERMINAL_ROW(arena, rows, ...)                                \
    terminal_add_row(arena, rows, (const char *const[]){__VA_ARGS__}, \
                     COUNT_OF(((const char *const[]){__VA_ARGS__})))
/* A NULL cell is shown as a dash. */
void terminal_add_row(Arena *arena, TerminalRows *rows, const char *const *cells, size_t count);

/* In aligned columns, on standard output. The rows have the same number of cells. */
void terminal_print_rows(Arena *arena, const TerminalRows *rows);
