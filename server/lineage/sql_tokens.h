/* Cuts a query into tokens, by the rules of one engine for comments, strings and quoted names. */
#pragma once

#include "iceberg/dialect.h"

#define SQL_MAX_BYTES MIB

enum {
    SQL_MAX_DEPTH = 200
};

typedef enum {
    SQL_END,
    SQL_WORD, /* A keyword, or a name with no quotes. */
    SQL_QUOTED_NAME,
    SQL_STRING,
    SQL_NUMBER,
    SQL_OPEN, /* A round or a square bracket. */
    SQL_CLOSE,
    SQL_SYMBOL, /* Any other character. */
} SqlTokenKind;

typedef struct {
    SqlTokenKind kind;
    uint32_t line;
    Bytes text; /* Borrowed from the query, with any quotes. */
} SqlToken;

/* `out` ends with SQL_END, and its brackets match. ERROR_BAD_REQUEST gives the line and the cause.
 */
FALLIBLE Error *sql_tokenize(Arena *arena, const char *sql, Dialect dialect, const SqlToken **out);

/* Whether it is one of these words, which are in capitals with a space between. */
bool sql_is_keyword(const SqlToken *token, const char *words);
bool sql_is_symbol(const SqlToken *token, char symbol);

static inline bool sql_is_name(const SqlToken *token)
{
    return token->kind == SQL_WORD || token->kind == SQL_QUOTED_NAME;
}

/* Without its quotes. */
const char *sql_name(Arena *arena, const SqlToken *token);
