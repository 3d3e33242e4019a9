#include "cli/terminal.h"

#include <stdio.h>

const char *terminal_printable(Arena *arena, const char *text)
{
    char *copy = arena_text(arena, bytes_of(text));
    for (unsigned char *at = (unsigned char *)copy; *at; at++) {
        if (*at == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0) {
            at[0] = at[1] = '?';
        } else if (*at < ' ' || *at == 0x7F) {
            *at = '?';
        }
    }
    return copy;
}

void terminal_add_row(Arena *arena, TerminalRows *rows, const char *const *cells, size_t count)
{
    TextList row = {0};
    for (size_t i = 0; i < count; i++) {
        LIST_PUSH(arena, &row, cells[i] ? terminal_printable(arena, cells[i]) : "-");
    }
    LIST_PUSH(arena, rows, row);
}

static size_t character_count(const char *text)
{
    size_t count = 0;
    for (; *text; text++) {
        count += ((unsigned char)*text & 0xC0) != 0x80;
    }
    return count;
}

void terminal_print_rows(Arena *arena, const TerminalRows *rows)
{
    size_t columns = rows->count > 0 ? rows->items[0].count : 0;
    size_t *widths = ARENA_ARRAY(arena, size_t, columns + 1);
    LIST_EACH (row, rows) {
        for (size_t i = 0; i < columns; i++) {
            widths[i] = MAX(widths[i], character_count(row->items[i]));
        }
    }
    LIST_EACH (row, rows) {
        for (size_t i = 0; i < columns; i++) {
            size_t gap = i + 1 < columns ? widths[i] - character_count(row->items[i]) + 2 : 0;
            printf("%s%*s", row->items[i], (int)gap, "");
        }
        printf("\n");
    }
}
