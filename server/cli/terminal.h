/* Output for people. A page is gathered in a buffer, so that it is shown whole or not at all. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/list.h"

/* Names and messages come from a server, and must not steer the terminal or forge a line. Every
 * function here that takes text passes it through this one. */
const char *terminal_printable(Arena *arena, const char *text);
/* The same JSON value, with such characters as escapes. */
const char *terminal_printable_json(Arena *arena, const char *json);

typedef struct {
    size_t rows;
    size_t columns;
} TerminalSize;

/* False unless standard output is a terminal that understands escape sequences. */
bool terminal_size(TerminalSize *out);

/* A status or a health, in its colour if standard output is to have any. */
const char *terminal_tint(Arena *arena, const char *verdict);

typedef LIST_OF(TextList) TerminalRows;

#define TERMINAL_ROW(arena, rows, ...)                                \
    terminal_add_row(arena, rows, (const char *const[]){__VA_ARGS__}, \
                     COUNT_OF(((const char *const[]){__VA_ARGS__})))
/* A NULL cell is shown as a dash. */
void terminal_add_row(Arena *arena, TerminalRows *rows, const char *const *cells, size_t count);
/* Colours the verdict in that cell of the last row. */
void terminal_tint_cell(Arena *arena, TerminalRows *rows, size_t column);

/* In aligned columns. The rows have the same number of cells. */
void terminal_write_rows(Buffer *page, const TerminalRows *rows);
/* The same, straight to standard output. */
void terminal_print_rows(Arena *arena, const TerminalRows *rows);

void terminal_write_line(Buffer *page, const char *format, ...) PRINTF_LIKE(2, 3);
/* A label, and beside it a coloured verdict and a text that wraps. Either may be NULL. */
void terminal_write_fact(Buffer *page, const char *label, const char *verdict, const char *text);

/* A line on standard error. */
void terminal_note(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

FALLIBLE Error *terminal_show(Buffer *page);
/* For text that a program will read, where a stand-in for a character could name something else.
 * Each item is followed by `ending`. A terminal gets an error in place of what is not printable. */
FALLIBLE Error *terminal_show_exactly(Arena *arena, const TextList *items, const char *ending);
/* On a terminal, as much of the page as fits takes the place of what was there. */
FALLIBLE Error *terminal_redraw(Buffer *page);
