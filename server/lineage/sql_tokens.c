#include "lineage/sql_tokens.h"

#include <inttypes.h>
#include <strings.h>

#include "base/text.h"

typedef struct {
    Arena *arena;
    Dialect dialect;
    const char *at;
    uint32_t line;
    char closers[SQL_MAX_DEPTH]; /* Of the brackets that are open. */
    size_t depth;
} Lexer;

static Error *fault(const Lexer *lexer, const char *what)
{
    return BAD_REQUEST(lexer->arena, "line %" PRIu32 " has %s", lexer->line, what);
}

static void advance(Lexer *lexer, const char *to)
{
    for (; lexer->at < to; lexer->at++) {
        lexer->line += *lexer->at == '\n';
    }
}

/* Spark takes all of Unicode's spaces. Their blocks hold no letters, so each counts as a whole. */
static const char *after_space(const char *text)
{
    if (text_after(text, "\xe2\x80") || text_after(text, "\xe2\x81") ||
        text_after(text, "\xe3\x80") || text_after(text, "\xe1\x9a\x80")) {
        return text + (text[2] ? 3 : 2);
    }
    return *text == '\f' || *text == '\v' ? text + 1 : text_after_space(text);
}

/* In Spark, a backslash carries it on to the next line. */
static const char *after_line_comment(const char *text, Dialect dialect)
{
    while (*text && *text != '\n' && *text != '\r') {
        text += dialect == DIALECT_SPARK && text_after(text, "\\\n") ? 2 : 1;
    }
    return text;
}

/* In Spark they nest, though a hint opens none. NULL if it does not end. */
static const char *after_block_comment(const char *text, Dialect dialect)
{
    size_t depth = 1;
    for (text += 2; *text && depth > 0;) {
        bool opens = dialect == DIALECT_SPARK && text_after(text, "/*") && text[2] != '+';
        bool closes = text_after(text, "*/");
        depth = depth + opens - closes;
        text += opens || closes ? 2 : 1;
    }
    return depth == 0 ? text : NULL;
}

static Error *skip_blanks(Lexer *lexer)
{
    for (;;) {
        const char *next = after_space(lexer->at);
        if (text_after(lexer->at, "--")) {
            next = after_line_comment(lexer->at, lexer->dialect);
        } else if (text_after(lexer->at, "/*")) {
            next = after_block_comment(lexer->at, lexer->dialect);
            TRY(next ? NULL : fault(lexer, "a comment that does not end"));
        }
        if (!next) {
            return NULL;
        }
        advance(lexer, next);
    }
}

/* `text` is at the opening quote, which is doubled to stand for itself. NULL if it does not end. */
static const char *after_quoted(const char *text, bool has_escapes)
{
    char quote = *text++;
    while (*text && (*text != quote || text[1] == quote)) {
        text += *text == quote || (has_escapes && *text == '\\' && text[1]) ? 2 : 1;
    }
    return *text ? text + 1 : NULL;
}

static const char *after_word(const char *text)
{
    while (is_letter(*text) || is_digit(*text) || *text == '_' ||
           ((unsigned char)*text >= 0x80 && !after_space(text))) {
        text++;
    }
    return text;
}

/* Spark's names may start with digits. A number keeps its point, or `1. FROM` would be a field. */
static const char *after_number_or_word(const char *text, SqlTokenKind *out_kind)
{
    static const char digits[] = "0123456789";
    const char *after_digits = text + strspn(text, digits);
    const char *end = after_word(text);
    *out_kind = end == after_digits ? SQL_NUMBER : SQL_WORD;
    return end == after_digits && *end == '.' ? end + 1 + strspn(end + 1, digits) : end;
}

static Error *match_bracket(Lexer *lexer, SqlTokenKind *out_kind)
{
    char bracket = *lexer->at;
    if (bracket == '(' || bracket == '[') {
        if (lexer->depth == SQL_MAX_DEPTH) {
            return fault(lexer, arena_printf(lexer->arena, "brackets past the limit of %d levels",
                                             SQL_MAX_DEPTH));
        }
        lexer->closers[lexer->depth++] = bracket == '(' ? ')' : ']';
        *out_kind = SQL_OPEN;
        return NULL;
    }
    if (lexer->depth == 0 || lexer->closers[lexer->depth - 1] != bracket) {
        return fault(lexer, "a closing bracket that matches none");
    }
    lexer->depth--;
    *out_kind = SQL_CLOSE;
    return NULL;
}

static Error *read_token(Lexer *lexer, SqlToken *out)
{
    const char *start = lexer->at;
    const char *end = start + 1;
    bool is_spark = lexer->dialect == DIALECT_SPARK;
    SqlTokenKind kind = SQL_SYMBOL;
    if (*start == (is_spark ? '`' : '"')) {
        kind = SQL_QUOTED_NAME;
        end = after_quoted(start, false);
    } else if (*start == '\'' || *start == '"') {
        kind = SQL_STRING;
        end = after_quoted(start, is_spark);
    } else if (is_spark && (*start == 'r' || *start == 'R') && (*end == '\'' || *end == '"')) {
        kind = SQL_STRING;
        end = strchr(end + 1, *end);
        end = end ? end + 1 : NULL;
    } else if (after_word(start) > start) {
        end = after_number_or_word(start, &kind);
    } else if (strchr("([])", *start)) {
        TRY(match_bracket(lexer, &kind));
    } else if (*start == '`') {
        return fault(lexer, "a backquote, which Trino does not take");
    } else if (text_after(start, "${") || text_after(start, "{{") || text_after(start, "$$")) {
        return fault(lexer, "a variable or a template");
    } else if (text_after(start, "|>")) {
        return fault(lexer, "a pipe operator");
    }
    if (!end) {
        return fault(lexer, "a quote that is not closed");
    }
    *out = (SqlToken){kind, lexer->line, {start, (size_t)(end - start)}};
    advance(lexer, end);
    return NULL;
}

Error *sql_tokenize(Arena *arena, const char *sql, Dialect dialect, const SqlToken **out)
{
    if (strlen(sql) > SQL_MAX_BYTES) {
        return BAD_REQUEST(arena, "it is longer than the limit of %s",
                           text_from_size(arena, SQL_MAX_BYTES));
    }
    Lexer lexer = {arena, dialect, sql, .line = 1};
    LIST_OF(SqlToken) tokens = {0};
    TRY(skip_blanks(&lexer));
    while (*lexer.at) {
        SqlToken token;
        TRY(read_token(&lexer, &token));
        LIST_PUSH(arena, &tokens, token);
        TRY(skip_blanks(&lexer));
    }
    LIST_PUSH(arena, &tokens, (SqlToken){SQL_END, lexer.line, {lexer.at, 0}});
    *out = tokens.items;
    return lexer.depth == 0 ? NULL : BAD_REQUEST(arena, "a bracket is not closed");
}

bool sql_is_keyword(const SqlToken *token, const char *words)
{
    while (token->kind == SQL_WORD && *words) {
        size_t size = strcspn(words, " ");
        if (size == token->text.size && strncasecmp(words, token->text.data, size) == 0) {
            return true;
        }
        words += size + (words[size] != '\0');
    }
    return false;
}

bool sql_is_symbol(const SqlToken *token, char symbol)
{
    return token->text.size == 1 && *token->text.data == symbol;
}

const char *sql_name(Arena *arena, const SqlToken *token)
{
    Bytes text = token->text;
    if (token->kind != SQL_QUOTED_NAME) {
        return arena_text(arena, text);
    }
    Buffer name = {.arena = arena};
    for (size_t i = 1; i + 1 < text.size; i += text.data[i] == *text.data ? 2 : 1) {
        buffer_add_char(&name, text.data[i]);
    }
    return buffer_text(&name);
}
