#include "iceberg/dialect.h"

const char *dialect_name(Dialect dialect)
{
    return dialect == DIALECT_SPARK ? "spark" : "trino";
}

/* NULL for a character that stands for itself. */
static const char *escape_of(Dialect dialect, char character)
{
    if (dialect == DIALECT_TRINO) {
        return character == '\'' ? "''" : NULL;
    }
    switch (character) {
    case '\'':
        return "\\'";
    case '\\':
        return "\\\\";
    /* Spark replaces `${env:NAME}` and its kin before it parses, even inside quotes. */
    case '$':
        return "\\u0024";
    default:
        return NULL;
    }
}

void dialect_add_string(Buffer *sql, Dialect dialect, const char *text)
{
    if (!text) {
        buffer_add_text(sql, "NULL");
        return;
    }
    buffer_add_char(sql, '\'');
    for (; *text; text++) {
        const char *escape = escape_of(dialect, *text);
        buffer_add(sql, escape ? bytes_of(escape) : (Bytes){text, 1});
    }
    buffer_add_char(sql, '\'');
}
